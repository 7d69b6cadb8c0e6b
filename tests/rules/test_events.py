"""Rules on groups, activities and routes, with the models' events written by hand."""

import pytest

from streamact.core.errors import Refusal
from tests.engine.feeds import site
from tests.rules.scenes import Bench

GATHERING = {"activity": "MEET", "zone": "bay", "min_people": 3, "for_seconds": 10}


def in_a_row(t):
    return {slot: (slot, 5) for slot in range(6)}


def bench(rule, route_names=("Wrong-Way", "exit"), where=in_a_row):
    made = Bench(site(rule), route_names)
    made.run(where, 0.1)
    return made


def alerts_by(bench, until, where=in_a_row):
    bench.run(where, until)
    return bench.close()[0]


@pytest.mark.parametrize(
    ("change", "fires"),
    [
        ({}, True),
        ({"slots": (0, 1)}, False),
        ({"label": "MOVE_TO", "phase": None}, False),
        ({"position": (0, -3)}, False),
        ({"phase": "forming"}, False),
        ({"p": 0.6}, False),
    ],
)
def test_every_part_of_a_condition_must_hold(change, fires):
    stage = bench(GATHERING | {"min_probability": 0.8})
    stage.open("activity", **{"label": "MEET", "slots": (0, 1, 2), "phase": "gathered"} | change)
    said = [(a.t, a.p, a.detail) for a in alerts_by(stage, 12)]
    assert said == [(10.2, 0.9, "3 people gathered in bay for 10 s")] * fires


def test_a_rule_may_ask_for_meetings_that_are_still_forming():
    stage = bench({"activity": "MEET", "phase": "forming"})
    id = stage.open("activity", "MEET", (0, 1), phase="forming")
    stage.run(in_a_row, 2)
    stage.log.update(id, phase="gathered")
    assert [a.detail for a in alerts_by(stage, 6)] == ["2 people about to meet for 1 s"]
    assert stage.events[-1].reason == "cleared"


@pytest.mark.parametrize(("successors", "t"), [((0, 1, 3), 10.2), ((3, 4, 5), 17)])
def test_the_timer_follows_the_people_when_an_event_is_replaced(successors, t):
    stage = bench(GATHERING)
    id = stage.open("activity", "MEET", (0, 1, 2), phase="gathered")
    stage.run(in_a_row, 6)
    stage.log.end(id, "retracted", 6)
    stage.run(in_a_row, 7)
    stage.open("activity", "MEET", successors, phase="gathered")
    assert [(a.members, a.t) for a in alerts_by(stage, 19)] == [(successors, t)]


def test_a_zone_tests_where_a_group_is_now():
    def walking_in(t):
        return {0: (0, t - 5), 1: (1, t - 5)}

    stage = bench({"group_size": 2, "zone": "bay", "for_seconds": 0}, where=walking_in)
    stage.open("group", "GROUP", (0, 1), position=(0, -5))
    assert [(a.t, a.position) for a in alerts_by(stage, 10, walking_in)] == [(5, (0.5, 0))]


@pytest.mark.parametrize(
    ("rule", "members"),
    [
        ({}, [(0,), (1, 2), (3, 4, 5)]),
        ({"min_people": 6}, [(0, 1, 2, 3, 4, 5)]),
        ({"min_people": 7}, []),
        ({"group_size": 3}, [(3, 4, 5)]),
        ({"group_size": 2, "min_people": 5}, [(1, 2, 3, 4, 5)]),
    ],
)
def test_min_people_counts_everyone_with_a_gait_and_group_size_counts_company(rule, members):
    stage = bench({"activity": "RUN"} | rule)
    for slots in (0,), (1, 2), (3, 4, 5):
        stage.open("activity", "RUN", slots)
    assert [alert.members for alert in alerts_by(stage, 2)] == members


@pytest.mark.parametrize(
    ("rule", "p", "seconds", "fires"),
    [
        ({}, 0.9, 2, True),
        ({}, 0.6, 5, False),
        ({}, 0.9, 0.8, False),
        ({"for_seconds": 0}, 0.6, 0.4, True),
        ({"min_probability": 0.5}, 0.6, 2, True),
    ],
)
def test_with_no_for_seconds_a_rule_waits_until_the_engine_is_sure(rule, p, seconds, fires):
    stage = bench({"activity": "RUN"} | rule)
    id = stage.open("activity", "RUN", (0,), p)
    stage.run(in_a_row, seconds)
    stage.log.end(id, "retracted", 0)
    assert len(alerts_by(stage, 6)) == fires


@pytest.mark.parametrize(
    ("rule", "details"),
    [
        ({"min_people": 4}, ["4 people queueing for 1 s"]),
        ({"min_people": 5}, []),
        ({"min_wait_seconds": 60}, ["4 people queueing (the first has waited 1 min 1 s) for 1 s"]),
        ({"min_wait_seconds": 70}, []),
    ],
)
def test_a_queue_is_judged_by_its_length_and_its_wait(rule, details):
    stage = bench({"activity": "QUEUE"} | rule)
    stage.open("activity", "QUEUE", (0, 1, 2, 3), wait=55.0)
    assert [alert.detail for alert in alerts_by(stage, 10)] == details


def test_a_line_may_be_for_runners_only():
    def crossing(t):
        return {0: (0, 3 * t - 3), 1: (2, t - 1)}

    stage = bench({"line": "door", "activity": "RUN"}, where=crossing)
    stage.open("activity", "RUN", (0,))
    assert [a.detail for a in alerts_by(stage, 3, crossing)] == [
        "1 person running crossed door right-to-left"
    ]


@pytest.mark.parametrize(("typed", "members"), [("wrong-way", [(1,)]), ("Unusual", [(3,), (0,)])])
def test_a_route_rule_watches_its_route(typed, members):
    stage = bench({"route": typed})
    ids = [
        stage.open("route", label, (slot,))
        for slot, label in enumerate(["Wrong-Way", "Wrong-Way", "exit", "unusual"])
    ]
    stage.run(in_a_row, 0.5)
    stage.log.update(ids[0], label="unusual")
    assert [alert.members for alert in alerts_by(stage, 3)] == members


def test_a_route_rule_that_could_never_fire_is_refused():
    with pytest.raises(Refusal, match="did you mean 'Wrong-Way'"):
        bench({"route": "wrongway"})
    with pytest.raises(Refusal, match="needs a route model"):
        bench({"route": "exit"}, route_names=())
