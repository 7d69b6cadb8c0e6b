"""Rules on groups, activities and routes, with the models' events written by hand."""

from collections import Counter

import pytest

from streamact.core.errors import Refusal
from streamact.core.event_log import EventLog
from streamact.rules.places.stage import PlaceStage
from streamact.rules.stage import RuleStage
from tests.engine.feeds import alerts, film, frame, site
from tests.tracking.scenes import Tracking


class Stage:
    def __init__(self, rule, route_names=("Wrong-Way", "exit")):
        self.event_log = EventLog("default")
        config = site(rule)
        self.places = PlaceStage(config.places_for("default"))
        self.rules = RuleStage(config, self.event_log, self.places, route_names, Counter())
        self.tracking = Tracking()
        self.see(frame(-0.2, {id: (id, 5) for id in range(6)}))
        self.t = 0.0

    def see(self, frame):
        self.event_log.t, sighting = frame.t, self.tracking.see(frame)
        self.rules.read(self.event_log.pending)
        self.places.observe(sighting)
        self.rules.observe(sighting, 0.2)

    def open(self, type, label, members, p=0.9, position=(0, 5), **fields):
        return self.event_log.start(
            type, label, self.tracking.people(members), self.t, p, position, **fields
        )

    def run(self, seconds, y=lambda t: 5):
        """Let six people stand in a row, and return the alerts that start."""
        for f in film(lambda t: {id: (id, y(t)) for id in range(6)}, seconds, 5, self.t):
            self.see(f)
        self.t += seconds
        return alerts(self.event_log.drain())


GATHERING = {"activity": "MEET", "zone": "bay", "min_people": 3, "for_seconds": 10}


@pytest.mark.parametrize(
    ("change", "fires"),
    [
        ({}, True),
        ({"members": (0, 1)}, False),
        ({"label": "MOVE_TO", "phase": None}, False),
        ({"position": (0, -3)}, False),
        ({"phase": "forming"}, False),
        ({"p": 0.6}, False),
    ],
)
def test_every_part_of_a_condition_must_hold(change, fires):
    stage = Stage(GATHERING | {"min_probability": 0.8})
    stage.open("activity", **{"label": "MEET", "members": (0, 1, 2), "phase": "gathered"} | change)
    assert [(a.t, a.p, a.detail) for a in stage.run(12)] == [
        (10, 0.9, "3 people gathered in bay for 10 s")
    ] * fires


def test_a_rule_may_ask_for_meetings_that_are_still_forming():
    stage = Stage({"activity": "MEET", "phase": "forming"})
    id = stage.open("activity", "MEET", (0, 1), phase="forming")
    assert len(stage.run(2)) == 1
    stage.event_log.update(id, phase="gathered")
    assert not stage.run(5)
    assert [event.type for event in stage.event_log.open.values()] == ["activity"]


@pytest.mark.parametrize(("successors", "t"), [((0, 1, 3), 10), ((3, 4, 5), 17)])
def test_the_timer_follows_the_people_when_an_event_is_replaced(successors, t):
    stage = Stage(GATHERING)
    id = stage.open("activity", "MEET", (0, 1, 2), phase="gathered")
    stage.run(6)
    stage.event_log.end(id, "retracted", 6)
    stage.run(1)
    stage.open("activity", "MEET", successors, phase="gathered")
    assert [(a.members, a.t) for a in stage.run(12)] == [(successors, t)]


def test_a_zone_tests_where_a_group_is_now():
    stage = Stage({"group_size": 2, "zone": "bay"})
    stage.open("group", "GROUP", (0, 1), position=(0, -5))
    (alert,) = stage.run(10, y=lambda t: t - 5)
    assert (alert.t, alert.position) == (6, (0.5, 1))


def test_two_groups_are_two_alerts():
    stage = Stage({"group_size": 2})
    for members in (0, 1), (2, 3, 4):
        stage.open("group", "GROUP", members)
    assert [alert.members for alert in stage.run(2)] == [(0, 1), (2, 3, 4)]


@pytest.mark.parametrize(("typed", "members"), [("wrong-way", (1,)), ("Unusual", (3,))])
def test_a_route_rule_watches_its_route(typed, members):
    stage = Stage({"route": typed})
    for id, label in enumerate(["exit", "Wrong-Way", "exit", "unusual"]):
        stage.open("route", label, (id,))
    assert [alert.members for alert in stage.run(2)] == [members]


def test_a_route_rule_that_could_never_fire_is_refused():
    with pytest.raises(Refusal, match="did you mean 'Wrong-Way'"):
        Stage({"route": "wrongway"})
    with pytest.raises(Refusal, match="needs a route model"):
        Stage({"route": "exit"}, route_names=())
