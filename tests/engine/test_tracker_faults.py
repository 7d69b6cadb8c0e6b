"""Faults of real trackers, and what the groups, activities and routes must be despite them."""

import gc
import sys
from types import FunctionType, ModuleType

import numpy as np
import pytest

from streamact.core.frame import Frame
from streamact.engine import Engine
from tests.engine.feeds import ROUTES, alerts, film, frame, pick, play, site


def standing(t):
    return {1: (0, 5), 2: (0.8, 5), 3: (0.4, 5.7)}


def starts(events, **fields):
    return pick(events, change="start", **fields)


def test_a_reused_id_inherits_no_group():
    engine = Engine(ROUTES)
    for f in film(standing, 20):
        engine.push(f)
    assert engine.states()["group"][0]
    events = [e for f in film(lambda t: {1: (0, 5)}, 0.2, start=300) for e in engine.push(f)]
    assert (engine.states()["group"], engine.states()["party"]) == ([""], [""])
    assert pick(events, type="group", change="end")[0].until == pytest.approx(19.9, abs=0.5)
    assert all(event["since"] >= 300 for event in engine.state()["open"])


@pytest.mark.parametrize("leap", [4, 25])
def test_a_teleport_is_no_run_and_nothing_spans_it(leap):
    frames = film(lambda t: {7: (t + leap * (t >= 6), 0)}, 15)
    events, _ = play(frames, site({"activity": "RUN"}), routes=ROUTES)
    assert len(starts(events, label="WALK")) == 2
    assert not alerts(events) + pick(events, label="RUN")
    assert not [e for e in pick(events, change="end") if e.since < 5.9 and e.until > 6.1]


@pytest.mark.parametrize("seed", range(3))
def test_people_standing_still_are_one_group_through_noise_and_dropouts(seed):
    rng = np.random.default_rng(seed)
    places = {1: (0, 0), 2: (1, 0), 3: (0.5, 0.87) if seed else (2, 0)}

    def noisy(t):
        missing = 1 + t // 20 % 3 if t % 20 >= 19 else None
        return {id: xy + rng.normal(0, 0.05, 2) for id, xy in places.items() if id != missing}

    events, _ = play(film(noisy, 300), routes=ROUTES)
    (group,) = starts(events, type="group")
    (end,) = pick(events, id=group.id, change="end")
    assert (group.t < 10, sorted(end.members), end.reason) == (True, [1, 2, 3], "closed")
    assert {event.label for event in events} <= {"GROUP", "STAND", "MEET"}
    assert not pick(events, phase="forming")


@pytest.mark.parametrize("as_file", [False, True])
def test_a_group_ends_at_its_last_sighting_when_the_scene_empties(as_file):
    after = [frame(70.0, {8: (0, 0)})] if as_file else film(lambda t: {}, 60, start=11)
    events, _ = play([Frame(0.0), *film(standing, 10, start=1), *after])
    (end,) = pick(events, type="group", change="end")
    assert end.until == pytest.approx(10.9, abs=0.5)
    assert end.reason != "closed"
    assert as_file or end.t < 18.5  # People who stand are waited for.


@pytest.mark.parametrize("reason", ["silent", "clock_reset", "closed"])
def test_an_interrupted_group_ends_with_its_reason_and_is_found_again(reason):
    engine = Engine(ROUTES)
    events = [event for f in film(standing, 10, start=100) for event in engine.push(f)]
    events += {"silent": lambda: engine.silence(9), "closed": engine.close}.get(reason, list)()
    for f in film(standing, 10, start=0 if reason == "clock_reset" else 110):
        events += engine.push(f)
    groups = [e for e in pick(events, type="group") if e.change != "update"]
    assert [(e.change, e.reason) for e in groups] == [
        ("start", None),
        ("end", reason),
        ("start", None),
    ]
    assert groups[0].id != groups[2].id


def test_a_gathering_in_a_zone_alerts_once():
    rule = {"activity": "MEET", "zone": "bay", "min_people": 3, "for_seconds": 10}
    elsewhere = {id + 10: (x, -y) for id, (x, y) in standing(0).items()}
    (alert,) = alerts(play(film(lambda t: standing(t) | elsewhere, 40), site(rule))[0])
    assert (sorted(alert.members), 10 <= alert.t < 18) == ([1, 2, 3], True)


def test_objects_form_no_group():
    frames = [Frame(f.t, f.ids, f.xy, [True, False, False]) for f in film(standing, 10)]
    assert {event.members for event in play(frames)[0]} == {(1,)}


def bytes_held_by(root):
    sizes, waiting = {}, [root]
    while waiting:
        thing = waiting.pop()
        if id(thing) not in sizes and not isinstance(thing, type | ModuleType | FunctionType):
            sizes[id(thing)] = sys.getsizeof(thing)
            waiting += gc.get_referents(thing)
    return sum(sizes.values())


def test_memory_levels_off_with_ever_new_ids(monkeypatch):
    monkeypatch.setattr(
        "streamact.tracking.tracks.roster._REMEMBERED_IDS", 100
    )  # so that it fills soon
    engine = Engine(ROUTES, site({"zone": "bay"}, {"line": "door"}, {"group_size": 2}))
    lanes = np.arange(20)

    def run(steps):
        for step in steps:
            lives, ages = np.divmod(step + lanes // 2, 5)
            xy = np.column_stack([lanes // 2 * 2 + lanes % 2 * 0.6 - 10, ages * 0.5 - 1])
            engine.push(Frame(step * 0.4, 20 * lives + lanes, xy))
        return bytes_held_by(engine)

    settled = run(range(1000))
    assert run(range(1000, 1600)) - settled < 4 * 2400  # half a word for each id that came and went


def test_a_stray_future_time_on_an_empty_frame_does_not_raise_an_open_alert_again():
    frames = film(lambda t: {1: (0, 5)}, 12, 10)
    frames.insert(60, frame(5000.0, {}))
    assert len(alerts(play(frames, site({"zone": "bay"}))[0])) == 1
