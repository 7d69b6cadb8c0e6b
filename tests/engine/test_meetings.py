"""What a stream needs of meetings: a forecast, its retraction, and ids that last."""

from itertools import pairwise

import numpy as np
import pytest

from streamact import Engine
from streamact.simulation import simulate
from tests.engine.feeds import film, pick, play

SPEED = 1.3


def arriving(t):
    """1 waits at the origin. 2 sets off from 12 m at t = 3, and stops a metre short."""
    return {1: (0, 0), 2: (max(12 - SPEED * max(t - 3, 0), 1), 0.2)}


def test_a_meeting_is_announced_on_the_way_with_its_place_and_time():
    arrival = 3 + 11 / SPEED
    events, _ = play(film(arriving, 25))
    meeting = pick(events, label="MEET")
    assert len({event.id for event in meeting}) == 1
    first = meeting[0]
    assert (first.phase, first.members) == ("forming", (1, 2))
    assert first.t < arrival - 2
    assert first.eta == pytest.approx(arrival, abs=1)
    assert first.position == pytest.approx((0, 0), abs=0.5)
    assert first.since == pytest.approx(3, abs=1)
    assert (meeting[-1].phase, meeting[-1].reason) == ("gathered", "closed")


def test_two_who_walk_up_to_each_other_meet_halfway():
    def converging(t):
        gap = 0.45 + 8 * np.exp(-((max(t, 0) / 4.5) ** 2)) * (t < 12)
        return {1: (5 - gap, 0), 2: (5 + gap, 0.1)}

    meeting = pick(play(film(converging, 25))[0], label="MEET")
    assert len({event.id for event in meeting}) == 1
    apart = np.subtract(*converging(meeting[0].t).values())
    assert (meeting[0].phase, np.hypot(*apart) > 2) == ("forming", True)
    assert meeting[0].position == pytest.approx((5, 0), abs=0.7)
    assert meeting[-1].phase == "gathered"


def passing(t):
    """Every 20 s, someone new walks straight past 1."""
    lap, seconds = divmod(t, 20)
    return {1: (0, 0), int(lap) + 2: (12 - SPEED * seconds, 0.5)}


def test_a_forecast_is_retracted_when_they_pass_by():
    events, _ = play(film(passing, 20))
    assert [event.reason for event in pick(events, label="MEET", change="end")] == ["retracted"]
    assert not pick(events, type="group")


def test_a_place_where_people_only_pass_learns_to_forecast_nothing():
    forecasts = pick(play(film(passing, 400))[0], label="MEET", change="start")
    assert 0 < forecasts[-1].t < 200


def test_activities_outlive_the_window_with_their_ids():
    rng = np.random.default_rng(0)

    def scene(t):
        people = {1: (0, 9), 2: (0.9, 9), 3: (SPEED * t, 0), 4: (SPEED * t, 0.7)}
        return {id: rng.normal(xy, 0.04) for id, xy in people.items()}

    ends = pick(play(film(scene, 300))[0], change="end")
    lasting = sorted((e.label, e.members) for e in ends if e.since < 2 and e.reason == "closed")
    pair, couple = (1, 2), (3, 4)
    assert lasting == [
        ("GROUP", pair),
        ("GROUP", couple),
        ("MEET", pair),
        ("MOVE_TO", couple),
        ("STAND", pair),
        ("WALK", couple),
    ]
    assert all(event.t < 3 or event.reason == "closed" for event in ends)


def test_people_join_and_leave_a_meeting_without_ending_it():
    def visit(t):
        return {1: (0, 0), 2: (0, 0.9), 3: (0.8 + SPEED * max(abs(t - 20) - 10, 0), 0.45)}

    meeting = pick(play(film(visit, 40))[0], label="MEET")
    assert len({event.id for event in meeting}) == 1
    members = [event.members for event in meeting]
    assert (members[0], (1, 2, 3) in members, members[-1]) == ((1, 2), True, (1, 2))


def test_the_live_tree_has_the_roles_of_a_forming_meeting():
    engine = Engine()
    for frame in film(arriving, 10):
        engine.push(frame)
    assert sorted((depth, a.label, a.role, a.members) for depth, a in engine.tree().walk()) == [
        (0, "FFA", None, (1, 2)),
        (1, "MEET", "ANYONE", (1, 2)),
        (2, "MOVE_TO", "APPROACHER", (2,)),
        (2, "STAND", "WAITER", (1,)),
        (3, "WALK", "MOVER", (2,)),
    ]


def test_one_persons_gaits_follow_each_other_without_overlap():
    def stop_and_go(t):
        return {1: (np.interp(t, [0, 6, 14, 20, 26, 34], [0, 0, 10, 32, 40, 40]), 0)}

    ends = pick(play(film(stop_and_go, 34))[0], change="end")
    gaits = [e for e in ends if e.label in ("STAND", "WALK", "RUN") and e.reason != "retracted"]
    assert [event.label for event in gaits] == ["STAND", "WALK", "RUN", "WALK", "STAND"]
    assert [event.since for event in gaits] == pytest.approx([0, 6, 14, 20, 26], abs=0.7)
    assert all(a.until <= b.since < a.until + 0.5 for a, b in pairwise(gaits))


@pytest.mark.parametrize("seed", range(4))
def test_an_open_meeting_never_carries_a_low_probability(seed):
    events, _ = play(simulate("lobby", seed).frames(), seed=seed)
    meetings = pick(events, label="MEET")
    assert {event.phase for event in meetings} == {"forming", "gathered"}
    assert min(event.p for event in meetings) > 0.25


@pytest.mark.parametrize("seed", range(8))
def test_a_group_that_stops_in_a_busy_place_is_soon_a_meeting(seed):
    """In a crowd each person gets few proposals, and a pause must not last for want of them."""

    def stopping(t):
        others = {id: (id % 6 * 3 - 8, 5 + id // 6 * 3) for id in range(10, 34)}
        return others | {id: (SPEED * min(t, 8) - 8, 0.7 * id) for id in range(3)}

    met = pick(play(film(stopping, 20, fps=2.5), seed=seed)[0], label="MEET", phase="gathered")
    assert met[0].t < 14
