"""The history store, against lists that are searched the slow way."""

import random
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import batched, product
from pathlib import Path

import numpy as np
import orjson
import pytest

from streamact import Engine, Site
from streamact.analytics.history.clips import MAX_TRACKS, ClipCutter
from streamact.analytics.history.query import Query
from streamact.analytics.history.reader import History
from streamact.analytics.history.schema import FILE_NAME
from streamact.analytics.history.store import Records, Store
from streamact.analytics.history.writer import HistoryWriter
from streamact.analytics.tally import Tally
from streamact.core.errors import Refusal
from tests.engine.feeds import alerts, film, site
from tests.servers import eventually

NOON = 1_800_000_000
DAY = 86_400
SAMPLE = Path(__file__).with_name("history-v1.sqlite")


def event(id, since=NOON, until=None, **more):
    fields = {"run": "r", "feed": "hall", "id": str(id), "type": "alert", "label": "crowd"}
    fields |= {"change": "start", "since": since, "t": until or since, "time": NOON}
    return fields | ({} if until is None else {"change": "end", "until": until}) | more


def ids(path, **query):
    with History(path) as history:
        return [entry["id"] for entry in history.events(Query(**query))]


def writer(folder, now=NOON, **settings):
    return HistoryWriter(folder, Site.model_validate({"service": settings}), "r", lambda: now)


def keep(folder, events, **settings):
    history = writer(folder, **settings)
    history.add_events(events)
    history.close(60)


def test_pages_of_any_query_add_up_to_a_search_of_every_event(tmp_path):
    rng, latest = random.Random(0), []
    with closing(Store(tmp_path / FILE_NAME)) as store:
        for id in range(300):
            since = NOON + 500 * rng.randrange(100)  # so that many begin together
            kind = {"feed": rng.choice("ab"), "label": rng.choice(["crowd", "it's \"; --"])}
            until = rng.choice([None, since, since + 9, since + 3600, since + 20_000])
            latest.append(event(id, since, until, **kind))
            store.write("r", [event(id, since, **kind), latest[-1]], [], NOON)
    latest = sorted(latest, key=lambda e: e["since"])[::-1]

    with History(tmp_path) as history:
        for _ in range(60):
            since, until = sorted(NOON + 250 * rng.randrange(240) for _ in range(2))
            like = rng.choice(latest)
            given = {"since": since, "until": until, "feed": like["feed"], "label": like["label"]}
            given = {key: value for key, value in given.items() if rng.random() < 0.6}
            expected = [
                e | {"began": e["since"], "ended": e.get("until"), "clip": False}
                for e in latest
                if e["since"] <= given.get("until", np.inf)
                if e.get("until", np.inf) >= given.get("since", 0)
                if all(e[key] == given.get(key, e[key]) for key in ("feed", "label"))
            ]
            answer = history.page_of_events(Query(**given, limit=17))
            found = answer["events"]
            while answer["next"]:
                answer = history.page_of_events(Query(**given, limit=17, page=answer["next"]))
                found += answer["events"]
            assert found == expected


def test_hours_and_days_are_the_sums_of_their_minutes(tmp_path):
    rng, minutes = random.Random(0), []
    for start, kind in product(range(NOON + 7, NOON + 9000, 60), ("zone", "line")):
        sums = Counter({"entries": rng.randrange(9), "left-to-right": rng.randrange(9)})
        minutes.append(Tally(start, start + 60, "hall", "bay", kind, sums, 60, 90, sums.total()))
        minutes[-1].dwell.add(rng.expovariate(0.1))
    with closing(Store(tmp_path / FILE_NAME)) as store:
        for some in batched(minutes, 7, strict=False):
            store.write("r", [], [("hall", Records(tallies=list(some)))], NOON)
    for length, intervals in ((1800, 5), (3600, 3), (7200, 2), (DAY, 1)):
        with History(tmp_path) as history:
            found = list(history.tallies(Query(interval=length)))
        assert len(found) == 2 * intervals
        for tally in found:
            own = [
                m for m in minutes if m.kind == tally.kind and tally.start <= m.start < tally.end
            ]
            assert tally.measures() == pytest.approx(sum(own[1:], own[0]).measures())


def test_plain_walking_is_not_kept(tmp_path):
    labels = ["WALK", "MOVE_TO", "MEET", "QUEUE", "CROWD"]
    keep(tmp_path, [event(label, type="activity", label=label) for label in labels])
    assert ids(tmp_path) == ["CROWD", "QUEUE", "MEET"]


def test_entries_expire_by_when_they_were_stored_and_leave_no_trace(tmp_path):
    keep(tmp_path, [event("first-secret", since=NOON - 900 * DAY)])
    keep(tmp_path, [event("second")], now=NOON + 6.9 * DAY)
    assert ids(tmp_path) == ["second", "first-secret"]
    keep(tmp_path, [], now=NOON + 7.1 * DAY)
    assert ids(tmp_path) == ["second"]
    assert not any(b"first-secret" in path.read_bytes() for path in tmp_path.iterdir())
    keep(tmp_path, [event("third")], history_days=0)
    assert not any(tmp_path.iterdir())


def test_past_its_size_the_oldest_goes(tmp_path):
    with closing(Store(tmp_path / FILE_NAME)) as store:
        for id in range(600):
            clip = {"noise": random.Random(id).randbytes(5000).hex()}
            store.write(
                "r", [event(id, NOON + id)], [("hall", Records({str(id): clip}))], NOON + id
            )
            store.trim(1e6)
    assert 0.3e6 < (tmp_path / FILE_NAME).stat().st_size <= 1e6
    kept = [*map(int, ids(tmp_path))]
    assert kept == list(range(599, kept[-1] - 1, -1))


def test_a_full_disk_stops_only_the_writing_and_only_while_it_lasts(tmp_path, monkeypatch, caplog):
    keep(tmp_path, [event("before")])

    def connect(*arguments, connect=sqlite3.connect):
        db = connect(*arguments)
        db.execute("PRAGMA max_page_count = 1")  # so the file cannot grow
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect)
        history = writer(tmp_path)
        history.add_events([event("lost", detail="x" * 100_000)])
        eventually(lambda: history.is_failing)
    assert "disk is full" in caplog.text
    history.add_events([event("after", NOON + 1)])
    history.close(60)
    assert ids(tmp_path) == ["after", "before"] and not history.is_failing


@pytest.mark.parametrize("fault, cause", [("newer", "upgrade"), ("noise", "not a database")])
def test_a_file_that_cannot_be_read_is_refused_with_the_cause_and_left_alone(
    fault, cause, tmp_path
):
    path = tmp_path / FILE_NAME
    if fault == "newer":
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 2")
    else:
        path.write_bytes(b"noise" * 1000)
    before = path.read_bytes()
    keep(tmp_path, [event(1)])
    with pytest.raises(Refusal, match=cause):
        ids(tmp_path)
    assert path.read_bytes() == before


def test_the_first_version_opens_whole_and_takes_more(tmp_path):
    shutil.copy(SAMPLE, tmp_path / FILE_NAME)
    keep(tmp_path, [event("new")], history_days=1e6)
    with History(tmp_path) as history:
        new, alert = history.events(Query(type="alert", label="CROWD", feed="Hall"))
        clip = orjson.loads(history.clip(Query(**{k: alert[k] for k in ("run", "feed", "id")})))
        counts = {row["measure"]: row["value"] for row in history.counts(Query(place="bay"))}
        (hour,) = history.tallies(Query(interval=3600))
        visits, heat = list(history.visits(Query())), list(history.heat(Query()))
    assert (new["id"], alert["members"], alert["reason"]) == ("new", [1, 2, 3], "shutdown")
    assert [track["id"] for track in clip["tracks"]] == [1, 2, 3]
    assert (counts["occupancy-peak"], [visit.size for visit in visits]) == (3, [3, 3, 3])
    assert hour.measures() == counts
    assert sum(walking + standing for *_, walking, standing in heat) == pytest.approx(18, rel=0.1)


def test_a_clip_has_the_true_places_of_the_members_and_the_nearest_others():
    def where(t):
        people = {1: (0.0, 1.2 * (t - 15)), 2: (90.0, 0.0)}
        people |= {3: (1.0, 1.0)} if t < 8 else {4: (-1.0, 1.0)} if t > 20 else {}  # one slot
        return people | {100 + k: (3 + k % 10, k // 10) for k in range(80)}

    engine, cutter, clips = Engine(config=site({"line": "door"})), ClipCutter(), {}
    for frame in film(where, 28):
        started = alerts(engine.push(frame))
        clips |= cutter.observe(engine.sighting, started)
    (clip,) = clips.values()
    tracks = {track["id"]: track for track in clip["tracks"]}
    assert len(tracks) == MAX_TRACKS and {1, 3, 4, 100} <= tracks.keys() and 2 not in tracks
    assert [id for id in tracks if tracks[id]["member"]] == [1]
    assert tracks[1]["t"][[0, -1]] == pytest.approx([clip["t"] - 10, clip["t"] + 10], abs=0.21)
    for id, track in tracks.items():
        true = [where(t)[id] for t in track["t"]]
        assert np.column_stack([track["x"], track["y"]]) == pytest.approx(np.array(true), abs=0.01)
