"""History, counts and reloading, through a real service."""

import csv
import io
import json
import re
import signal
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from streamact import Engine, load_site
from streamact.analytics.history.query import Query
from streamact.analytics.history.reader import History
from streamact.simulation import simulate
from tests.servers import eventually
from tests.service.scenes import PATIENT, RULE, huddle, streamact
from tests.serving import serving

LOBBY = """
[[zones]]
name = "middle"
polygon = [[4, 2], [16, 2], [16, 10], [4, 10]]

[[lines]]
name = "across"
points = [[10, -5], [10, 25]]
"""
SUMS = {
    "left-to-right": ("line_crossings_total", {"line": "across", "direction": "left-to-right"}),
    "right-to-left": ("line_crossings_total", {"line": "across", "direction": "right-to-left"}),
    "entries": ("zone_entries_total", {"zone": "middle"}),
}


@pytest.fixture(scope="module")
def service():
    with serving(config=PATIENT + LOBBY + RULE) as service:
        yield service
        assert service.stop() == 0
        assert "Traceback" not in service.log()


def history(service, **parameters):
    return service.get("/history", params=parameters).json()["events"]


def reload(service, config):
    before = len(re.findall("reloaded", service.log()))
    (service.folder / "site.toml").write_text(config)
    service.process.send_signal(signal.SIGHUP)
    eventually(lambda: len(re.findall("reloaded", service.log())) > before)


def test_counts_agree_between_serve_replay_and_history_across_a_restart(service):
    # The service stops in the middle of a minute, while nobody is in view.
    start, visits = 1_800_000_000, []
    for seed in (1, 2):
        frames = list(simulate("lobby", seed=seed, fps=5, seconds=70).frames())
        visits.append([replace(frame, t=start + frame.t) for frame in frames])
        visits[-1] += [replace(frames[0], t=start + 70 + i / 5, ids=[], xy=[]) for i in range(75)]
        start += 85
    engine = Engine(config=load_site(service.folder / "site.toml"), feed="shop", interval=60)
    for frame in visits[0] + visits[1]:
        engine.push(frame)
    engine.close()
    replayed = {row[:5]: row[5] for tally in engine.take_counts() for row in tally.rows()}

    scraped, shown = Counter(), Counter()
    for frames in visits:
        service.send(frames, feed="shop")
        counts = service.get("/state?feed=shop").json()["feeds"]["shop"]["counts"]
        for measure, (name, labels) in SUMS.items():
            scraped[measure] += service.metric(f"streamact_{name}", feed="shop", **labels)
            shown[measure] += (counts["lines"]["across"] | counts["zones"]["middle"])[measure]
        assert service.stop() == 0
        service.start()

    rows, page = [], ""
    while page is not None:
        answer = service.get("/history/counts", params={"feed": "shop", "limit": 1, "page": page})
        rows, page = rows + answer.json()["counts"], answer.json()["next"]
    kept = {tuple(row.values())[:5]: row["value"] for row in rows}
    assert len(rows) == len(kept) and kept == pytest.approx(replayed, rel=0.01)

    printed = streamact(
        *("history", "--config", service.folder / "site.toml", "--feed", "shop"),
        *("--counts", "--interval", 3600),
        env=service.env,
    )
    hourly = [
        row for row in csv.DictReader(io.StringIO(printed)) if row["place"] in LOBBY.split('"')
    ]
    totals = Counter({r["measure"]: float(r["value"]) for r in hourly if r["measure"] in SUMS})
    assert scraped == shown == totals and min(totals.values()) > 0

    (folder,) = (service.folder / "state").glob("streamact/*")
    with History(folder) as store:
        persons = [visit.person for visit in store.visits(Query(feed="shop"))]
        seconds = sum(
            walking + standing for *_, walking, standing in store.heat(Query(feed="shop"))
        )
    assert len(set(persons)) == len(persons) > 10
    assert seconds == pytest.approx(sum(len(f.ids) for v in visits for f in v) / 5, rel=0.1)


def test_an_alert_is_kept_as_it_last_stood_with_its_clip_and_outlasts_a_kill(service):
    began = time.time()
    service.send(huddle(0, 13), feed="kept")
    (alert,) = eventually(lambda: [e for e in history(service, feed="kept") if e["clip"]])
    (published,) = service.events(feed="kept", type="alert")
    assert alert.items() >= published.items() and alert["ended"] is None
    assert began - 2 < alert["began"] < time.time()
    assert {event["label"] for event in history(service, feed="kept")} == {"crowd", "MEET"}
    key = {name: alert[name] for name in ("run", "feed", "id")}
    tracks = service.get("/history/clip", params=key).json()["tracks"]
    assert [(track["id"], track["x"][-1], track["member"]) for track in tracks] == [
        (1, 0, True),
        (2, 0.8, True),
        (3, 0.4, True),
    ]

    service.kill()
    (folder,) = (service.folder / "state").glob("streamact/*")
    assert (
        json.loads(streamact("history", "--state-dir", folder, "--feed=kept", "--type=alert"))
        == alert
    )
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.glob("history*"))} == {0}
    service.start()
    (ended,) = eventually(lambda: [e for e in history(service, **key) if e["change"] == "end"])
    assert (ended["reason"], ended["members"]) == ("restarted", [1, 2, 3])


@pytest.mark.parametrize("query", ["since=noon", "limit=0", "page=x", "until=nan", "lable=crowd"])
def test_a_bad_parameter_is_refused_by_name(service, query):
    answer = service.get(f"/history?{query}")
    assert answer.status_code == 400 and query.partition("=")[0] in answer.text


def test_sighup_reloads_the_site_file_and_a_bad_one_changes_nothing(service):
    now = datetime.now(UTC)
    hours = {
        name: f"{now + timedelta(hours=ahead - 1):%H:%M}-{now + timedelta(hours=ahead + 1):%H:%M}"
        for name, ahead in (("open", 0), ("closed", 6))
    }
    rule = '[[rules]]\nname = "{}"\nzone = "bay"\nmin_people = 3\n{}\n'.format
    base = 'timezone = "UTC"\n' + PATIENT + LOBBY + RULE
    patient = rule("patient", "for_seconds = 9")
    reload(service, base + patient + rule("doomed", ""))
    service.send(huddle(), feed="reloaded")

    for bad in ("[[rules", rule("lost", "").replace("bay", "moon"), '[[plans]]\nimage = "no.png"'):
        reload(service, base + bad)
    assert service.log().count("nothing changed") == 3
    assert service.get("/state").json()["site"] == 2

    plan = '[[plans]]\nimage = "floor.svg"\nbounds = [0, 0, 9, 9]\n'
    (service.folder / "floor.svg").write_text("<svg/>")
    timed = "".join(rule(name, f'hours = "{span}"') for name, span in hours.items())
    reload(service, base + patient + timed + plan + "[service]\nbind = true\n")
    service.send(huddle(6), feed="reloaded")

    alerts = service.events(feed="reloaded", type="alert")
    assert [(e["label"], e["change"], round(e["since"]), e.get("reason")) for e in alerts] == [
        ("doomed", "start", 0, None),
        ("crowd", "start", 0, None),
        ("doomed", "end", 0, "reloaded"),
        ("open", "start", 6, None),  # the feed's clock began at zero, so the hour is the service's
        ("patient", "start", 0, None),
    ]
    (shown,) = service.get("/site").json()["plans"]
    assert service.get(shown["url"]).text == "<svg/>"
    assert service.get("/plans/1").status_code == 404
    assert "bind will change only with a restart" in service.log()
