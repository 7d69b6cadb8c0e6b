"""Overlapping cameras that share a scene."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.identity.scenes import matched_share
from streamact import Engine, Frame, Refusal, Site, explain
from streamact.simulation import simulate
from tests.engine.feeds import alerts, check_life_cycle, film, pick, play, site
from tests.tracking.people import names_by_row

HALL = Site(feeds={name: {"scene": "hall"} for name in ("south", "north")}).feeds


def in_hall(*rules):
    return site(*rules).model_copy(update={"feeds": HALL})


def friends(t):
    return {1: (0.3, 1.2 * t - 8), 2: (1.0, 1.2 * t - 8)}


def filmed(where, seconds, delay=0.0, north_until=np.inf):
    """Two cameras overlap at the door. One is slower, 0.2 m off, and arrives `delay` late."""

    def south(t):
        return {id: (x, y) for id, (x, y) in where(t).items() if y < 2}

    def north(t):
        return {9 - id: (x + 0.2, y) for id, (x, y) in where(t).items() if y > -2}

    frames = [replace(f, feed="south") for f in film(south, seconds, 10)]
    frames += [replace(f, feed="North") for f in film(north, seconds, 4) if f.t < north_until]
    return sorted(frames, key=lambda f: f.t + delay * (f.feed == "North"))


@pytest.mark.parametrize("delay", [0, 0.3, 1.5])
def test_people_are_handed_over_and_cross_a_shared_line_once(delay):
    events, _ = play(filmed(friends, 14, delay), in_hall({"line": "door"}), feed="hall")
    assert sorted(alert.persons for alert in alerts(events)) == [("p1",), ("p2",)]
    group = pick(events, type="group")
    assert {(event.id, event.feed) for event in group} == {("g1", "hall")}
    assert (group[0].members, group[-1].members) == (("south/1", "south/2"), ("north/8", "north/7"))
    assert not pick(events, label="RUN")


def test_every_row_has_its_person_live_and_with_hindsight():
    frames, engine, live = filmed(friends, 14), Engine(config=in_hall(), feed="hall"), []
    for frame in frames:
        engine.push(frame)
        live += engine.states()["person"]
    assert live == ["p1" if id in (1, 8) else "p2" for frame in frames for id in frame.ids]
    states = explain(frames, in_hall(), feed="hall").states
    assert [len(each["gait"]) for each in states] == [len(frame.ids) for frame in frames]
    assert {gait for each in states[:-3] for gait in each["gait"]} == {"WALK"}


def standing(t):
    return {1: (0.3, 1), 2: (3, 6)}


def test_a_camera_that_dies_is_named_and_the_others_carry_on():
    config = in_hall({"silent_seconds": 8}, {"zone": "bay", "for_seconds": 15})
    events, _ = play(filmed(standing, 20, north_until=5), config, feed="hall")
    (silent,) = pick(events, type="feed", change="start")
    assert (silent.label, silent.camera, silent.t) == ("silent", "north", pytest.approx(9.8))
    dead, stay = alerts(events)
    assert "north" in dead.detail and (stay.members, stay.t) == (("south/1",), pytest.approx(15))


def test_a_camera_that_lags_too_far_is_named_and_left_out():
    events, engine = play(filmed(standing, 20, delay=6)[:-30], in_hall(), feed="hall")
    assert [e.camera for e in pick(events, label="lagging", change="start")] == ["north"]
    assert {member for event in events for member in event.members} == {"south/1"}
    assert engine.stats().frames_rejected["late"] > 40 and not engine.stats().clock_resets


def test_a_scene_is_reset_once_when_all_its_cameras_are():
    first = [replace(frame, t=frame.t + 500) for frame in filmed(standing, 6)]
    events, engine = play(first + filmed(standing, 6), in_hall(), feed="hall")
    check_life_cycle(events)
    assert engine.stats().clock_resets == 1
    assert len({event.persons for event in pick(events, label="STAND")}) == 4


def test_a_frame_from_another_feed_is_refused():
    with pytest.raises(Refusal, match="'gate' is not in the scene 'hall'"):
        Engine(config=in_hall(), feed="hall").push(Frame(0.0, feed="gate"))


def test_simulated_crowds_under_three_faulty_cameras_keep_their_names():
    def share(seed):
        scene = simulate("crowd", seed, 10, people=40, seconds=40, faults=1, cameras=3)
        frames = [replace(frame, feed=feed) for feed, frame in scene.frames_by_feed()]
        names = names_by_row(frames, Site(feeds={"default": {"scene": "square"}}), "square")
        said = [name for each in names for name in each]
        true = scene.truth["person"].cast(str).to_list()
        assert len(said) > 0.99 * len(true)
        return matched_share(said, true[: len(said)])

    assert np.mean([share(seed) for seed in (1, 2, 3)]) > 0.95
