"""Who is who, when a tracker's ids break."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.identity.scenes import matched_share
from streamact import Engine, Frame, Site
from streamact.core.geometry.homography import fit_homography
from streamact.core.message import Message
from streamact.simulation import simulate
from streamact.tracking.stage import sightings
from tests.engine.feeds import alerts, film, pick, play, site
from tests.io import filming
from tests.tracking.people import names_by_id, names_by_row

CORNERS = np.array([[-5.0, 10], [5, 10], [5, 20], [-5, 20]])
GROUND = fit_homography(filming.pixels(np.column_stack([CORNERS, np.zeros(4)])), CORNERS)
FILMED = Site(feeds={"default": {"homography": GROUND.tolist()}})


@pytest.fixture(params=["points", "boxes"])
def track(request):
    """Film people with 3 cm of noise, and return the names of each id."""

    def names(where, seconds, since=0.0):
        rng = np.random.default_rng(0)
        frames = [
            replace(f, xy=np.reshape(f.xy, (-1, 2)) + rng.normal((0, 14), 0.03, (len(f.ids), 2)))
            for f in film(where, seconds)
        ]
        if request.param == "points":
            return names_by_id(frames, since=since)
        return names_by_id(
            [Frame(f.t, f.ids, boxes=filming.boxes(f.xy)) for f in frames], FILMED, since
        )

    return names


def bystanders(t):
    """Two people who mark out the width of the picture."""
    return {8: (-9, 4), 9: (9, 4)}


@pytest.mark.parametrize("gap", [0.1, 1, 3])
def test_a_walker_who_comes_back_under_a_new_id_is_the_same_person(track, gap):
    def walker(t):
        return bystanders(t) | ({} if 3 <= t < 3 + gap else {1 + (t >= 3): (1.2 * t - 6, 0)})

    assert track(walker, 9, since=3.5 + gap)[2] == track(walker, 3)[1]


def test_companions_who_are_lost_together_get_their_own_names_back(track):
    def pair(t):
        ids = () if 3 <= t < 4.5 else (1, 2) if t < 3 else (4, 3)
        return bystanders(t) | {id: (1.2 * t - 6 + 0.7 * k, 0.5 * k) for k, id in enumerate(ids)}

    names = track(pair, 9)
    assert (names[1], names[2]) == (names[4], names[3])


def test_swapped_ids_are_undone(track):
    def pair(t):
        return bystanders(t) | {(k + (t >= 4)) % 2: (1.2 * t - 6 + 0.7 * k, 0) for k in range(2)}

    assert track(pair, 8, since=4.3)[0] == track(pair, 4)[1]


def test_an_id_that_passes_to_a_hidden_person_does_not_take_the_name_along(track):
    def theft(t):  # 2 is hidden from t=3. At t=4, 1 is lost in turn, and its id goes to 2.
        first, second = (1.2 * t - 5.5, 0), (5 - 1.2 * t, 0.3)
        shown = {1: first, 2: second} if t < 3 else {1: first} if t < 4 else {1: second}
        return bystanders(t) | shown | ({3: first} if t >= 5 else {})

    before, after = track(theft, 3), track(theft, 9, since=6)
    assert (after[3], after[1]) == (before[1], before[2])


def test_one_who_arrives_as_another_leaves_is_someone_else(track):
    def door(t):
        return bystanders(t) | ({1: (1.2 * t - 4.8, 0)} if t < 4 else {2: (4.8 - 1.2 * t, 0)})

    assert track(door, 8, since=5)[2] != track(door, 4)[1]


def test_a_stream_of_passers_by_is_as_many_people(track):
    def stream(t):
        return bystanders(t) | ({10 + int(t // 4): (1.2 * (t % 4) - 2, 0)} if t % 4 < 3 else {})

    assert len({name for names in track(stream, 40).values() for name in names}) == 12


def commuters(t):
    """Someone crosses every second, on a track that never breaks."""
    return {100 + k: (1.3 * (t - k), 20 + k % 5) for k in range(int(t) - 7, int(t) + 1)}


def test_a_loiterer_who_keeps_vanishing_raises_one_alert_on_time_in_a_clean_feed():
    def loiterer(t):
        is_there = t >= 60 and (t - 60) % 9 < 6.5
        return commuters(t) | ({int((t - 60) // 9): (0, 5)} if is_there else {})

    events, engine = play(film(loiterer, 120), site({"zone": "bay", "for_seconds": 30}))
    (alert,) = alerts(events)
    assert alert.t == pytest.approx(90, abs=0.5) and alert.members == (3,)
    assert engine.stats().ids_mended["default", "join"] == 6


def test_people_are_gone_at_once_at_an_exit_and_waited_for_elsewhere():
    def hidden_midway(t):
        return {id: xy for id, xy in commuters(t).items() if id != 140 or t < 43}

    waited = {
        sighting.people[slot].id: sighting.t - sighting.last_seen[slot]
        for sighting in sightings(film(hidden_midway, 60))
        for slot in sighting.ended
    }
    assert max(waited[id] for id in range(130, 140)) < 2.1 < 3 < waited[140]


def test_events_keep_their_persons_and_tell_of_the_latest_ids():
    def pair(t):
        return {1: (1.2 * t, 0)} | ({} if 6 <= t < 8 else {2 + (t >= 6): (1.2 * t, 0.6)})

    told = pick(play(film(pair, 12))[0], type="group")
    assert {(event.id, event.persons) for event in told} == {("g1", ("p1", "p2"))}
    assert [*dict.fromkeys(event.members for event in told)] == [(1, 2), (1, 3)]
    assert next(event.t for event in told if 3 in event.members) < 8.5


def test_fixed_ids_are_never_joined_and_a_tag_keeps_its_name():
    def tags(t):
        return {} if 8 <= t < 30 else {"a" if t < 4 or t >= 30 else "b": (1, 1)}

    fixed = Site(feeds={"default": {"fixed_ids": True}})
    engine, names = Engine(config=fixed), {}
    for frame in film(tags, 32):
        engine.push(frame)
        names |= dict.fromkeys(zip(frame.ids, engine.states()["person"], strict=True))
    assert list(names) == [("a", "p-a"), ("b", "p-b")]


def test_a_tracker_that_restarts_and_deals_its_ids_anew_crosses_no_line():
    def message(step):
        ids = [1, 2] if step < 50 else [2, 1]
        return Message(
            step / 10 + 0.6 * (step >= 50), ids, np.array([[-2, -1.5], [2, 1.5]]), seq=step % 50
        )

    events, _ = play(map(message, range(100)), site({"line": "door"}))
    assert not alerts(events) + pick(events, label="RUN")
    assert {event.persons for event in events} == {("p1",), ("p2",)}


@pytest.mark.parametrize(("faults", "least"), [(0, 0.999), (1, 0.96)])
def test_a_simulated_crowd_keeps_its_names(faults, least):
    scene = simulate("crowd", 1, 10, people=80, seconds=40, faults=faults)
    said = [name for names in names_by_row(scene.frames()) for name in names]
    true = (
        scene.truth["person"].cast(str).to_list()
        if faults
        else scene.table["id"].cast(str).to_list()
    )
    assert matched_share(said, true) > least
    assert faults == 0 or matched_share(scene.table["id"].to_list(), true) < 0.9


@pytest.mark.parametrize("jitter", [0.02, 0.1, 0.3])
def test_positions_carry_the_jitter_that_their_feed_has_shown(jitter):
    rng = np.random.default_rng(0)
    frames = film(lambda t: {k: rng.normal((t, 9 * k), jitter) for k in range(3)}, 60)
    last = [sighting.noise for sighting in sightings(frames)][-100:]
    assert np.sqrt(np.mean(last, axis=(0, 1))) == pytest.approx([jitter, 0, jitter], rel=0.25)


def test_a_runner_who_swerves_is_not_taken_to_jitter():
    frames = film(lambda t: {1: (2 * np.cos(1.6 * t), 2 * np.sin(1.6 * t))}, 30)
    assert max(sighting.noise.max() for sighting in sightings(frames)) < 0.1**2


ROW = st.tuples(st.integers(0, 6), st.floats(-1.5, 1.5), st.floats(-1.5, 1.5))
SHOT = st.tuples(st.sampled_from([0.04, 0.1, 0.4, 3]), st.integers(1, 8), st.lists(ROW, max_size=6))


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(SHOT, max_size=14), st.sampled_from(["points", "boxes", "scene"]))
def test_sightings_keep_their_promises_whatever_the_ids_do(shots, kind):
    frames, t = [], 0.0
    for period, count, rows in shots:
        for _ in range(count):
            t += period
            ids, xy = [row[0] for row in rows], np.reshape([row[1:] for row in rows], (-1, 2))
            boxes = filming.boxes(xy + np.array([0, 14])) if kind == "boxes" else None
            frames.append(Frame(t, ids, xy, boxes=boxes, feed="ab"[len(frames) % 2]))
    config = {"points": Site(), "boxes": FILMED, "scene": Site(feeds={"default": {"scene": "s"}})}[
        kind
    ]
    for names in names_by_row(frames, config, "s"):
        assert len({name for name in names if name}) == len([name for name in names if name])
