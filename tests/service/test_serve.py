"""One service, shared by the tests, each of which has feeds of its own."""

import json
import subprocess

import httpx
import msgpack
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamact import Engine, Frame
from streamact.config.site import load_site
from streamact.core.limits import MAX_MESSAGE_BYTES, MAX_PEOPLE
from streamact.service.receiver import HANG_UP_BYTES
from tests.servers import eventually
from tests.service.scenes import PATIENT, RULE, huddle
from tests.serving import STREAMACT, check_life_cycles, serving, without_run


@pytest.fixture(scope="module")
def service():
    with serving(config=PATIENT + RULE) as service:
        yield service
        assert service.stop() == 0
        check_life_cycles(service.events())
        assert "Traceback" not in service.log()


def test_interleaved_feeds_each_get_the_events_that_they_would_alone(service):
    feeds = {"east": huddle(0), "west": huddle(1.7e9), "late": huddle(30)[::-1]}
    moments = zip(*([f | {"feed": name} for f in feeds[name]] for name in feeds), strict=True)
    service.send(frame for moment in moments for frame in moment)

    for name, frames in feeds.items():
        engine = Engine(config=load_site(service.folder / "site.toml"), feed=name)
        alone = [
            event.as_dict()
            for f in frames
            for event in engine.push(
                Frame(f["t"], f["ids"], list(zip(f["x"], f["y"], strict=True)))
            )
        ]
        assert without_run(service.events(feed=name)) == alone
    assert service.events(feed="west", type="alert", change="start")


def test_state_shows_what_the_events_left_open_and_their_seq(service):
    service.send(huddle(), feed="state")
    events = service.events(feed="state")
    latest = {event["id"]: event for event in events}

    answer = service.get("/state?feed=state").json()
    (feed,) = answer["feeds"].values()
    assert feed["open"] == answer["open"] == [e for e in latest.values() if e["change"] != "end"]
    assert (answer["run"], feed["seq"]) == (events[-1]["run"], events[-1]["seq"])
    assert [person["id"] for person in feed["people"]] == [1, 2, 3]
    assert (feed["health"]["status"], feed["health"]["frames"]) == ("live", 60)
    assert "people" not in service.get("/state?brief=1").json()["feeds"]["state"]
    overview = service.get("/state?brief=alerts").json()["feeds"]["state"]
    assert ([e["label"] for e in overview["open"]], overview["health"]["people"]) == (["crowd"], 3)
    assert service.get("/state?feed=unknown").json()["feeds"] == {}


def test_browsers_get_the_same_events_as_subscribers(service):
    with httpx.stream("GET", f"{service.url}/events?feed=page", trust_env=False) as stream:
        assert stream.headers["x-accel-buffering"] == "no"
        lines = stream.iter_lines()
        next(lines)
        service.send(huddle(), feed="elsewhere")
        service.send(huddle(), feed="page")
        expected = service.events(feed="page")
        data = (json.loads(line[5:]) for line in lines if line.startswith("data:"))
        assert expected and [next(data) for _ in expected] == expected


def test_the_page_and_the_site_are_served(service):
    assert "text/html" in service.get("/").headers["content-type"]
    assert service.get("/site").json()["zones"][0]["name"] == "bay"
    assert service.get("/healthz").status_code == 200


def test_gaps_in_seq_are_lost_frames_but_a_late_join_or_a_restart_is_not(service):
    seqs = [310, 311, 314, 314, 0, 1, 3]
    service.send([f | {"seq": seq} for f, seq in zip(huddle(), seqs, strict=False)], feed="lossy")
    assert service.metric("streamact_frames_lost_total", feed="lossy") == 3
    assert service.metric("streamact_frames_total", feed="lossy") == 7


def test_bad_messages_are_counted_by_cause_logged_sparingly_and_skipped(service):
    crowd = [0] * (MAX_PEOPLE + 1)
    bad = {
        "undecodable": [b"\xc1", b"", msgpack.packb([1])] * 100,
        "malformed": [{"t": "noon", "ids": []}, {"t": 1, "ids": [1], "x": [], "y": []}],
        "too_large": [bytes(MAX_MESSAGE_BYTES + 1)],
        "too_many_people": [{"t": 0, "ids": crowd, "x": crowd, "y": crowd}],
        "bad_feed": [{"t": 0, "ids": [], "feed": "a\nERROR forged"}],
        "uncalibrated": [{"t": 0, "ids": [1], "boxes": [[0, 0, 9, 9]], "feed": "camera"}],
    }
    for cause, messages in bad.items():
        service.send(messages)
        assert service.metric("streamact_frames_rejected_total", cause=cause) == len(messages)
    assert 1 <= service.log().count("not one msgpack map") <= 3
    assert "\nERROR forged" not in service.log()

    service.tracker().send_multipart([b"any topic", msgpack.packb(huddle()[0] | {"feed": "after"})])
    eventually(lambda: service.metric("streamact_frames_total", feed="after") == 1)


def test_the_feed_comes_back_after_a_message_so_large_that_zeromq_hangs_up(service):
    tracker = service.tracker()
    before = service.metric("streamact_frames_rejected_total", cause="too_large")
    tracker.send(bytes(HANG_UP_BYTES + 1))
    assert tracker.poll(60_000) and tracker.recv() == b"\x00"
    assert tracker.poll(60_000) and tracker.recv() == b"\x01"
    service.send(huddle(), feed="revived")
    assert service.metric("streamact_frames_total", feed="revived") == 60
    assert service.metric("streamact_frames_rejected_total", cause="too_large") == before + 1


def test_a_restarted_tracker_ends_the_old_alert_and_raises_a_new_one(service):
    service.send(f | {"seq": i, "feed": "again"} for i, f in enumerate(huddle(5000)))
    service.unplug()
    service.send(f | {"seq": i, "feed": "again"} for i, f in enumerate(huddle(0)))

    alerts = [e for e in service.events(feed="again", type="alert") if e["change"] != "update"]
    assert [(e["change"], e.get("reason")) for e in alerts] == [
        ("start", None),
        ("end", "clock_reset"),
        ("start", None),
    ]
    assert service.metric("streamact_frames_lost_total", feed="again") == 0


def test_a_track_that_is_joined_is_counted(service):
    frames = huddle(0, 12)
    service.send(frames[:40] + [f | {"ids": [1, 2, 9]} for f in frames[50:]], feed="mended")
    assert service.metric("streamact_ids_mended_total", feed="mended", kind="join") == 1


def test_a_feed_name_stays_text_in_metrics(service):
    name = 'x"} 1 \\ <b>é'
    service.send(huddle(), feed=name)
    assert service.metric("streamact_frames_total", feed=name) == 60
    assert service.metric("streamact_people", feed=name) == 3
    assert service.metric("streamact_stage_seconds_total", feed=name) > 0
    assert service.metric("streamact_open_events", feed=name, type="alert", label="crowd") == 1
    assert service.metric("streamact_events_total", feed=name) == len(service.events(feed=name))
    families = text_string_to_metric_families(service.get("/metrics").text)
    assert all(family.documentation for family in families)


def test_watch_joins_late_and_prints_json_lines_in_a_pipe(service):
    service.send(huddle(), feed="watched")
    command = [*STREAMACT, "watch", service.publish, "--http", service.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        try:
            events = map(json.loads, watch.stdout)
            alert = next(e for e in events if (e["feed"], e["type"]) == ("watched", "alert"))
        finally:
            watch.terminate()
            watch.communicate()
    assert (alert["change"], alert["recovered"], watch.returncode) == ("start", True, 0)


def test_a_taken_port_is_refused_in_one_line(service):
    command = [*STREAMACT, "serve", "--feed", service.feed, "--publish", service.publish]
    done = subprocess.run([*command, "--http", "127.0.0.1:0"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == f"Error: cannot listen on {service.publish}: Address already in use\n"
