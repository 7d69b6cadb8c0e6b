"""A feed and its engine."""

import pytest

from streamact.engine import Engine
from streamact.io.wire import from_map
from streamact.service.engines.workers import Engines
from tests.service.offline import Offline
from tests.service.scenes import RULE, SCENE, huddle, numbered
from tests.serving import check_life_cycles, without_run


@pytest.mark.parametrize("fault", ["raises", "vanishes"])
def test_a_lost_engine_is_replaced_with_no_seq_reused_and_no_total_lost(
    fault, monkeypatch, tmp_path
):
    service = Offline(RULE, tmp_path)
    service.send(huddle(0, 12))
    before = service.snapshot("default")
    if fault == "raises":
        with monkeypatch.context() as patch:
            patch.setattr(Engine, "push", lambda *_: 1 / 0)
            service.send(huddle(12, 0.1))
    else:
        service.engines = Engines(service.site, None, 0)
    service.send(huddle(13, 12))
    after = service.snapshot("default")

    check_life_cycles(service.close())
    ends = service.pick(type="alert", change="end")
    assert [end["reason"] for end in ends] == ["engine_lost", "shutdown"]
    assert (after.restarts, after.stats.frames) == (1, 240)
    assert after.state["health"]["dropped"] == (fault == "raises")
    bays = [tally for s in (before, after) for tally in s.counts if tally.place == "bay"]
    assert [bay.occupancy for bay in bays] == [3, 3]
    assert bays[1].seconds == pytest.approx(2 * bays[0].seconds, abs=0.5) and bays[0].seconds > 1


def test_a_feed_whose_every_frame_is_refused_counts_as_silent(tmp_path):
    service = Offline(RULE, tmp_path)
    service.send(huddle())
    service.send([{"t": 7 + t, "ids": [1], "boxes": [[0, 0, 9, 9]]} for t in range(20)], apart=1)
    assert [e["reason"] for e in service.pick(type="alert", change="end")] == ["silent"]


def test_a_feed_heard_during_a_long_turn_is_not_idle_for_less_than_no_time(tmp_path):
    service = Offline(RULE, tmp_path)
    service.send(huddle())
    assert service.registry.feeds["default"].snapshot(now=4.0).state["health"]["idle_seconds"] == 0


def test_a_scenes_cameras_share_one_engine_and_keep_their_own_seq_and_health(tmp_path):
    east = numbered(huddle(0, 14), feed="east")
    west = numbered(huddle(0.03, 6, fps=5), first=900, feed="West")
    del west[10:13]
    frames = sorted(east + west, key=lambda frame: frame["t"])
    service = Offline(SCENE + RULE, tmp_path)
    service.send(frames, apart=0.08)

    assert list(service.registry.feeds) == ["hall"]
    cameras = service.snapshot("hall").state["cameras"]
    assert {name: (c["status"], c["frames"], c["lost"]) for name, c in cameras.items()} == {
        "east": ("live", 140, 0),
        "West": ("silent", 27, 3),
    }
    assert [event["camera"] for event in service.pick(label="silent")] == ["west"]
    engine = Engine(config=service.site, feed="hall")
    replayed = [e for frame in frames for e in engine.push(from_map(frame))]
    assert without_run(service.close()) == [
        e.as_dict() for e in replayed + engine.close("shutdown")
    ]
    assert service.pick(type="alert", feed="hall")


def test_each_camera_of_an_overloaded_scene_is_thinned_by_itself(tmp_path):
    service = Offline(SCENE + RULE, tmp_path)
    policy = service.registry.feeds["hall"].policy
    while not policy.thinning:
        policy.press(1e9, severe=True)
    policy.relax = lambda *_, **__: None
    pairs = zip(huddle(0, 8), huddle(0.01, 8), strict=True)
    service.send(
        f for east, west in pairs for f in (east | {"feed": "east"}, west | {"feed": "west"})
    )
    assert [c["dropped"] for c in service.snapshot("hall").state["cameras"].values()] == [60, 60]


def test_a_changed_calibration_is_reloaded_by_replacing_only_that_feeds_engine(tmp_path):
    service = Offline(RULE, tmp_path)
    for start, config in ((0, RULE + "[feeds.a]\nmin_score = 0.5\n"), (6, None)):
        for frame in huddle(start):
            service.send([frame | {"feed": "a"}, frame | {"feed": "b"}], apart=0.05)
        if config:
            service.reload(config)
    check_life_cycles(service.close())
    ends = [(e["feed"], e["reason"]) for e in service.pick(type="alert", change="end")]
    assert ends == [("a", "reloaded"), ("a", "shutdown"), ("b", "shutdown")]


def test_an_activity_that_a_reload_adds_is_found(tmp_path):
    service = Offline("", tmp_path)
    service.send(huddle())
    service.reload("""
        activities = [{ name = "CHAT", formation = "ring" }]
        rules = [{ name = "chat", activity = "CHAT", for_seconds = 1 }]
    """)
    service.send(huddle(6, 15))
    assert service.pick(type="alert", label="chat")
