"""Handovers, overload and drift, on sightings that are made here and not by the tracking stage."""

from dataclasses import replace

import numpy as np
import pytest

from streamact import train_routes
from streamact.core.budget import OVERLOAD
from streamact.core.event_log import EventLog
from streamact.core.sighting import Person, Sighting
from streamact.routes.stage import RouteStage
from streamact.routes.training.journeys import gather
from tests.routes.sites import WAYS, junction, traffic, walk

RNG = np.random.default_rng(5)
AHEAD, LEFT, UP = (walk(WAYS[name], RNG, spread=0.1) for name in ("ahead", "left", "up"))


def sightings(slots, handovers=None, ends=None):
    """`slots` holds each slot's rows, at 10 a second. The others are by the frame's number."""
    rows = [{round(10 * t): xy for t, *xy in track.tolist()} for track in slots]
    people = [Person(f"p{slot}", 10 + slot, slot) for slot in range(len(slots))]
    live, last_seen, last_xy = (
        np.zeros(len(slots), bool),
        np.zeros(len(slots)),
        np.zeros((len(slots), 2)),
    )
    last = [(ends or {}).get(slot, max(own) + 1) for slot, own in enumerate(rows)]
    for frame in range(max(last) + 1):
        seen = np.array([slot for slot, own in enumerate(rows) if frame in own], np.int64)
        xy = np.array([rows[slot][frame] for slot in seen]).reshape(-1, 2)
        born, ended = seen[~live[seen]], np.flatnonzero(np.equal(last, frame))
        live[seen], live[ended], last_seen[seen], last_xy[seen] = True, False, frame / 10, xy
        passed = np.array((handovers or {}).get(frame, []), np.int64).reshape(-1, 2)
        yield Sighting(
            t=frame / 10,
            slots=seen,
            xy=xy,
            noise=np.zeros((len(seen), 3)),
            born=born,
            ended=ended,
            handovers=passed,
            people=people,
            live=live,
            is_person=live,
            last_seen=last_seen,
            last_xy=last_xy,
        )


def play(feed, labels_at=lambda t: None, model=None):
    log = EventLog("default")
    stage = RouteStage(log, model or junction().model)
    for sighting in feed:
        log.t = sighting.t
        stage.announce_only(labels_at(sighting.t))
        log.say_deferred(in_full=True)
        stage.observe(sighting)
    return log.drain()


def story(events, slot):
    return [(e.change, e.label, e.reason) for e in events if e.persons == (f"p{slot}",)]


def broken(track):
    """Slot 0 is hidden for 2.5 s, and its person is taken for slot 1 for the 2 s after that."""
    slots = [np.vstack([track[:60], track[105:]]), track[85:105]]
    return sightings(slots, {105: [(1, 0)]}, {1: 105})


def swapped():
    """Two people cross at (16, 0), and each slot follows the wrong one for 1.8 s."""
    meet = [np.argmin(np.hypot(*(track[:, 1:] - (16, 0)).T)) for track in (AHEAD, UP)]
    up = UP + np.array([(meet[0] - meet[1]) / 10, 0, 0])
    slots = [AHEAD.copy(), up.copy()]
    first, second = (slice(at, at + 18) for at in meet)
    slots[0][first], slots[1][second] = up[second], AHEAD[first]
    return slots, {meet[0] + 18: [(0, 1), (1, 0)]}


def test_a_slot_that_was_someone_else_is_merged_and_their_journey_goes_on():
    events = play(broken(UP))
    assert story(events, 0) == [("start", "up", None), ("end", "up", "left")]
    assert story(events, 1) == [("start", "up", None), ("end", "up", "merged")]


def test_a_corner_that_is_turned_while_hidden_is_not_unusual():
    events = play(broken(LEFT))
    assert story(events, 0)[-1] == ("end", "left", "left")
    assert "unusual" not in {event.label for event in events}


def test_a_swap_that_is_put_right_leaves_no_trace():
    slots, handovers = swapped()
    strict = replace(model := junction().model, alarm=model.alarm._replace(per_misfit=1 / 15))
    assert story(play(sightings(slots), model=strict), 0)[-1] == ("end", "unusual", "left")
    events = play(sightings(slots, handovers), model=strict)
    assert [story(events, slot)[-1][1] for slot in (0, 1)] == ["ahead", "up"]
    assert events[-1].detail is None


def test_training_gathers_rows_by_person():
    journeys = gather(broken(UP), {11: "up"})
    assert journeys.track_of == {10: 11, 11: 11}
    np.testing.assert_allclose(journeys.tracks[11], np.vstack([UP[:60], UP[85:]]))
    apart = gather(broken(UP), {10: "up", 11: "down"})
    np.testing.assert_allclose(apart.tracks[11], UP[85:105])
    tracks = gather(sightings(*swapped()), {}).tracks
    assert np.abs(tracks[10][:, 2]).max() < 0.5 > np.abs(tracks[11][:, 1] - 16).max()


@pytest.mark.parametrize("wanted", [frozenset(), frozenset(["down"])])
def test_overload_never_causes_an_event_that_a_replay_lacks(wanted):
    tracks = [rows + np.array([id / 2, 0, 0]) for id, rows in traffic(12, 7, spread=0.5)[0].items()]
    replay = play(sightings(tracks))
    events = play(sightings(tracks), lambda t: wanted if 6 < t < 14 else None)
    assert {(e.persons, e.label) for e in events} <= {(e.persons, e.label) for e in replay}
    assert OVERLOAD in {event.reason for event in events}
    for slot, rows in enumerate(tracks):
        if rows[0, 0] >= 14 or (wanted and rows[-1, 0] > 15):
            assert story(events, slot)[-1] == story(replay, slot)[-1]
        elif not wanted and rows[0, 0] > 6:
            assert story(events, slot) == []


def test_a_moved_camera_is_announced_and_so_is_its_return():
    tracks = [
        rows[:40] + np.array([id / 10, 3, 3]) * (1, 60 <= id < 120, 60 <= id < 120)
        for id, rows in traffic(45, seed=8)[0].items()
    ]
    start, end = (event for event in play(sightings(tracks)) if event.type == "feed")
    assert (start.label, end.reason) == ("routes_outdated", "recovered")
    assert 12 < start.t < 16 < end.t


@pytest.mark.parametrize("shift", [0, 3])
def test_those_who_always_wandered_neither_hide_a_moved_camera_nor_pass_for_one(shift):
    def day(seed):
        rng, (tracks, labels) = np.random.default_rng(seed), traffic(15, seed)
        strays = {-i: walk(rng.uniform(-10, 20, (3, 2)), rng) for i in range(1, 91)}
        return tracks | strays, labels

    model, tracks = train_routes(*day(0)).model, day(1)[0].values()
    feed = sightings([rows[:120] + np.array([0, shift, shift]) for rows in tracks])
    said = {event.label for event in play(feed, model=model) if event.type == "feed"}
    assert said == ({"routes_outdated"} if shift else set())
