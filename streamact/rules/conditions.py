"""What matches a rule at one moment: who passes its filters, and whether they are enough.

Only people who are seen can make a condition true, since someone hidden may have left. Where a
rule asks for nobody, those who are hidden count as there.
"""

import math
from collections.abc import Callable, Container, Hashable, Iterator
from functools import partial

import numpy as np

from streamact.config.grammar import GAITS
from streamact.config.rules import PERSON, Rule
from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.limits import SLOWEST_MOVING
from streamact.core.records import NOBODY
from streamact.rules.matches import NOTHING, Match, Matches
from streamact.rules.places.stage import Place
from streamact.rules.subjects import Events, Everyone, Subjects, Topic
from streamact.rules.wording import Wording

SURE = 0.8  # the probability that a rule with no `for_seconds` asks of the models
_WHOLE = "all"  # the key of a match that is about a count, not about each person

type Filter = Callable[[Everyone, Subjects, Ints], Bools]


class Condition:
    """`topic` is the events that the rule reads, if any, and `area` is its zone's in m²."""

    def __init__(self, rule: Rule, topic: Topic | None, zone: Place | None, area: float) -> None:
        self._rule, self._topic, self._zone = rule, topic, zone
        self._wording = Wording(rule, topic, area)
        # With a meeting or a queue, `min_people` is its own size. Otherwise it is a head count.
        is_size = rule.activity not in (None, *GAITS)
        self._least_size = max(rule.group_size or 1, is_size * (rule.min_people or 0))
        dense = math.ceil(round((rule.min_density or 0) * area, 6))
        self._least = max(dense, 0 if is_size else rule.min_people or 0)
        self._most = math.inf if rule.max_people is None else rule.max_people
        self._counts = bool(self._least) or rule.max_people is not None
        self._is_of_events = topic is not None and not self._counts and rule.line is None
        unset = SURE if rule.for_seconds is None else 0.0
        self._least_p = unset if rule.min_probability is None else rule.min_probability
        self._classes = rule.classes or ((PERSON,) if self._counts else ())
        self._filters = list(self._chosen_filters())

    def match(self, everyone: Everyone, matched_before: Container[Hashable]) -> Matches:
        subjects: Subjects = everyone
        if self._topic and self._is_of_events:
            subjects = everyone.events(self._topic)
        rows = self._filtered(everyone, subjects, subjects.rows_in(self._zone, matched_before))
        if len(rows) > self._most:
            return NOTHING
        return self._matches(
            everyone, subjects, rows[subjects.is_seen[rows]] if len(rows) else rows
        )

    def match_among(self, everyone: Everyone, slots: Ints) -> Matches:
        """Match some people who have just crossed the rule's line or entered its zone."""
        if self._rule.line and self._zone:
            slots = slots[np.isin(slots, everyone.rows_in(self._zone))]
        return self._matches(everyone, everyone, self._filtered(everyone, everyone, slots))

    def match_nobody(self, everyone: Everyone) -> Matches:
        return self._matches(everyone, everyone, np.empty(0, np.int64))

    def _filtered(self, everyone: Everyone, subjects: Subjects, rows: Ints) -> Ints:
        for passes in self._filters:
            if len(rows):
                rows = rows[passes(everyone, subjects, rows)]
        return rows

    def _matches(self, everyone: Everyone, subjects: Subjects, rows: Ints) -> Matches:
        if self._counts:
            if len(rows) < self._least:
                return NOTHING
            return Matches({_WHOLE: 0}, lambda _: self._describe_all(everyone, rows))
        if not len(rows):
            return NOTHING
        numbers = rows.tolist()
        keys = dict(zip(map(subjects.keys.__getitem__, numbers), numbers, strict=True))
        near = {}
        if self._rule.near:
            found = self._neighbours(everyone, subjects, rows)
            near = dict(zip(numbers, found.tolist(), strict=True))
        return Matches(keys, partial(self._describe, everyone, subjects, near))

    def _chosen_filters(self) -> Iterator[Filter]:
        """Yield the rule's filters, the cheapest first."""
        rule = self._rule
        if self._classes:
            yield lambda _, subjects, rows: subjects.is_of(self._classes)[rows]
        if self._topic:
            yield self._is_in_event
        if (slowest := rule.min_speed) is not None:
            yield lambda _, s, rows: _speed(s, rows) - s.speed_error[rows] >= slowest
        if (fastest := rule.max_speed) is not None:
            yield lambda _, subjects, rows: _speed(subjects, rows) <= fastest
        if rule.heading is not None:
            yield self._has_heading
        if rule.near:
            yield lambda *which: self._neighbours(*which) != NOBODY
        if rule.away_from:
            yield lambda *which: self._neighbours(*which) == NOBODY

    def _is_in_event(self, everyone: Everyone, subjects: Subjects, rows: Ints) -> Bools:
        if isinstance(subjects, Events):
            return self._is_wanted(subjects, rows)
        assert self._topic
        events, is_member = everyone.events(self._topic), np.zeros(len(everyone.keys), np.bool_)
        is_member[events.member_slots[self._is_wanted(events, events.member_rows)]] = True
        return is_member[rows]

    def _is_wanted(self, events: Events, rows: Ints) -> Bools:
        wanted = events.p[rows] >= self._least_p
        wanted &= events.is_forming[rows] == (self._rule.phase == "forming")
        if self._least_size > 1:
            wanted &= events.size[rows] >= self._least_size
        if self._rule.min_wait_seconds:
            wanted &= events.wait[rows] >= self._rule.min_wait_seconds
        return wanted

    def _has_heading(self, _: Everyone, subjects: Subjects, rows: Ints) -> Bools:
        bearing, speed = math.radians(self._rule.heading or 0), _speed(subjects, rows)
        along = subjects.velocity[rows] @ (math.sin(bearing), math.cos(bearing))
        is_moving = speed - subjects.speed_error[rows] >= SLOWEST_MOVING
        return is_moving & (along >= speed * math.cos(math.radians(self._rule.heading_within)))

    def _neighbours(self, everyone: Everyone, subjects: Subjects, rows: Ints) -> Ints:
        rule, points = self._rule, (subjects.xy[rows], subjects.slots[rows])
        return everyone.neighbours(
            *points, rule.near or rule.away_from, rule.distance, not rule.near
        )

    def _describe(
        self, everyone: Everyone, subjects: Subjects, near: dict[int, int], row: int
    ) -> Match:
        people, (x, y) = subjects.people_of(row), subjects.xy[row].tolist()
        speed = math.hypot(*subjects.velocity[row]) if len(everyone.velocity) else math.nan
        if isinstance(subjects, Events):
            event, are_people = subjects.events[row], subjects.is_of((PERSON,))[row]
            wait = subjects.wait.item(row) if self._rule.min_wait_seconds else None
            p, detail = event.p, self._wording.of(people, are_people, speed, wait, event.detail)
        else:
            p, detail = 1.0, self._wording.of(people, everyone.is_person[row], speed)
        if row in near and (other := everyone.keys[near[row]]) not in people:
            people = (*people, other)
        return Match(people, (x, y), detail, p, is_still=speed < SLOWEST_MOVING)

    def _describe_all(self, everyone: Everyone, slots: Ints) -> Match:
        people = tuple(map(everyone.keys.__getitem__, slots.tolist()))
        x, y = everyone.xy[slots].mean(axis=0).tolist() if people else (0.0, 0.0)
        detail = self._wording.of(people, self._classes == (PERSON,))
        return Match(people, (x, y) if people else None, detail)


def _speed(subjects: Subjects, rows: Ints) -> Floats:
    return np.hypot(*subjects.velocity[rows].T)
