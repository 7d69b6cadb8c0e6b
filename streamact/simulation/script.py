"""Stage directions: who goes where, when, and why. Both motion and truth are read from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamact.core.arrays import AnyArray
from streamact.simulation import geometry


@dataclass(eq=False)
class Meeting:
    number: int
    place: complex
    size: int  # the most who stand in its ring at once
    parent: Meeting | None = None  # the meeting that its people go on to together
    ring: dict[Person, complex] = field(default_factory=dict)  # there, or on their way


class Spell(NamedTuple):
    """What someone does from `since` until their next spell."""

    since: float
    gait: str
    trip: int  # the number of the MOVE_TO, or 0
    meeting: Meeting | None


@dataclass(eq=False)
class Person:
    pace: float
    times: list[float]  # the keyframes: they go in a straight line from each to the next
    points: list[complex]
    spells: list[Spell]
    route: str = ""
    collectives: list[tuple[float, float, str]] = field(default_factory=list)  # since, until, label

    @property
    def t(self) -> float:
        """When they have carried out all their directions."""
        return self.times[-1]

    @property
    def point(self) -> complex:
        return self.points[-1]


class Script:
    """Each person's directions are given in order of time. They leave after their last one."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.people: list[Person] = []
        self._numbers = count(1)

    def meeting(self, place: complex, size: int, parent: Meeting | None = None) -> Meeting:
        return Meeting(next(self._numbers), place, size, parent)

    def enter(self, t: float, point: complex, size: int = 1, facing: complex = 1) -> list[Person]:
        """Bring in people side by side. A group must set off at once, or it would be a meeting."""
        places = point + geometry.formation(self.rng, size) * facing / abs(facing)
        return [self._person(t, place, None) for place in places]

    def enter_waiting(
        self, t: float, meeting: Meeting, size: int = 1, evenly: bool = False
    ) -> list[Person]:
        """Bring in people who already stand at the meeting's place, on one side or all round."""
        side = geometry.anywhere(self.rng, 1, 1)
        people = []
        for number in range(size):
            if evenly:
                radius = geometry.ring_radius(meeting.size) * np.exp(2j * np.pi * number / size)
                point = meeting.place + side * radius + geometry.anywhere(self.rng, 0, 0.12)
            else:
                point = self._place(meeting, meeting.place + side)
            people.append(self.enter_at(t, point, meeting))
        return people

    def enter_at(self, t: float, point: complex, meeting: Meeting) -> Person:
        person = self._person(t, point, meeting)
        meeting.ring[person] = point
        return person

    def stay(self, people: Sequence[Person], until: float) -> None:
        for person in people:
            if until > person.t:
                person.times.append(until)
                person.points.append(person.point)

    def go(
        self,
        people: Sequence[Person],
        goal: complex,
        at: float,
        via: Sequence[complex] = (),
        gait: str = "WALK",
    ) -> float:
        """Send people somewhere as one, and return when they get there."""
        return self._travel(people, at, gait, via, goal, None, None)

    def walk(
        self, people: Sequence[Person], corners: Sequence[complex], at: float, pace: float = 0.0
    ) -> float:
        """Move people as one along straight legs, and return when they get to the last corner."""
        at = max(at, *(person.t for person in people))
        self.stay(people, at)
        centre = sum(person.point for person in people) / len(people)
        path = np.array([centre, *corners])
        times = (at + np.abs(np.diff(path)).cumsum() / (pace or people[0].pace)).tolist()
        trip = next(self._numbers)
        meeting = self.meeting(corners[-1], len(people)) if len(people) > 1 else None
        for person in people:
            person.points += (path[1:] + person.point - centre).tolist()
            person.times += times
            person.spells += [Spell(at, "WALK", trip, None), Spell(times[-1], "STAND", 0, meeting)]
        return times[-1]

    def join(self, people: Sequence[Person], meeting: Meeting, at: float) -> float:
        """Send people to a meeting as one, and return when they arrive."""
        for person in people:
            meeting.ring[person] = self._place(meeting, person.point)
        ends = np.array([meeting.ring[person] for person in people])
        arrival = self._travel(people, at, "WALK", (), ends.mean(), ends, meeting)
        meeting.ring.update({person: person.point for person in people})
        return arrival

    def _person(self, t: float, point: complex, meeting: Meeting | None) -> Person:
        pace = min(max(self.rng.normal(1.3, 0.18), 0.9), 1.75)
        self.people.append(Person(pace, [t], [point], [Spell(t, "STAND", 0, meeting)]))
        return self.people[-1]

    def _place(self, meeting: Meeting, coming: complex) -> complex:
        return geometry.ring_place(meeting.place, meeting.size, [*meeting.ring.values()], coming)

    def _travel(
        self,
        people: Sequence[Person],
        at: float,
        gait: str,
        via: Sequence[complex],
        goal: complex,
        ends: AnyArray | None,
        meeting: Meeting | None,
    ) -> float:
        at = max(at, *(person.t for person in people))
        self.stay(people, at)
        starts = np.array([person.point for person in people])
        path = geometry.curve(self.rng, starts.mean(), via, goal)
        steps = np.abs(np.diff(path))
        # Company slows people down, and nobody holds quite the same pace all the way.
        pace = sum(person.pace for person in people) / len(people) * 0.95 ** (len(people) - 1)
        pace *= 2.7 if gait == "RUN" else 1
        surge = np.sin(steps.cumsum() / self.rng.uniform(1, 2.5) + self.rng.uniform(0, 2 * np.pi))
        times = (at + (steps / (pace * (1 + 0.07 * surge))).cumsum()).tolist()
        trip = next(self._numbers)
        for person, lane in zip(people, geometry.lanes(self.rng, path, starts, ends), strict=True):
            if left := person.spells[-1].meeting:
                del left.ring[person]
            person.times += times
            person.points += lane[1:].tolist()
            person.spells += [Spell(at, gait, trip, meeting), Spell(times[-1], "STAND", 0, meeting)]
        return times[-1]
