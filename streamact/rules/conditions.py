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
from streamact.core.compiled.records import NOBODY
from streamact.core.event import SURE
from streamact.core.limits import SLOWEST_MOVING
from streamact.rules.matches import NOTHING, Match, Matches
from streamact.rules.open_events import Topic
from streamact.rules.places.stage import Place
from streamact.rules.subjects import Events, Everyone, Subjects
from streamact.rules.wording import Wording

_WHOLE = "all"  # the key of a match that is about a count, not about each person
_NO_FILTERS = {"name", "feed", "severity", "zone", "line", "direction", "hours", "days"}
_NO_FILTERS |= {"min_people", "max_people", "for_seconds", "gap_seconds", "cooldown_seconds"}

type Filter = Callable[[Everyone, Subjects], Bools]


class Condition:
    """`topic` is the events that the rule reads, if any, and `area` is its zone's in m²."""

    def __init__(self, rule: Rule, topic: Topic | None, zone: Place | None, area: float) -> None:
        self._rule, self.topic, self._zone = rule, topic, zone
        self._wording = Wording(rule, topic, area)
        # With a meeting or a queue, `min_people` is its own size. Otherwise it is a head count.
        is_size = rule.activity not in (None, *GAITS)
        self.least_size = max(rule.group_size or 1, is_size * (rule.min_people or 0))
        dense = math.ceil(round((rule.min_density or 0) * area, 6))
        self._least = max(dense, 0 if is_size else rule.min_people or 0)
        self._most = math.inf if rule.max_people is None else rule.max_people
        self._counts = bool(self._least) or rule.max_people is not None
        self._is_of_events = topic is not None and not self._counts and rule.line is None
        # A meeting that is still forming is a forecast, which the models are never sure of.
        unset = SURE if rule.for_seconds is None and rule.phase != "forming" else 0.0
        self._least_p = unset if rule.min_probability is None else rule.min_probability
        self._classes = rule.classes or ((PERSON,) if self._counts else ())
        self._filters = list(self._chosen_filters())
        choices = (
            rule.model_dump(exclude=_NO_FILTERS),
            self._classes,
            self._least_p,
            self.least_size,
        )
        self._filters_key = repr(choices)

    def match(self, everyone: Everyone, matched_before: Container[Hashable]) -> Matches:
        subjects: Subjects = everyone
        if self.topic and self._is_of_events:
            subjects = everyone.events(self.topic)
            if not subjects.keys:
                return NOTHING
        rows = subjects.rows_in(self._zone, matched_before)
        if self._most < len(rows) and self._most < self._passing(everyone, subjects)[rows].sum():
            return NOTHING
        if len(rows) < self._least or not (len(rows) or self._counts):
            return NOTHING
        rows = rows[self._passing(everyone, subjects, must_be_seen=True)[rows]]
        return self._matches(everyone, subjects, rows)

    def match_among(self, everyone: Everyone, slots: Ints) -> Matches:
        """Match some people who have just crossed the rule's line or entered its zone."""
        if self._rule.line and self._zone:
            slots = slots[np.isin(slots, everyone.rows_in(self._zone))]
        if self._filters:
            slots = slots[self._passing(everyone, everyone)[slots]]
        return self._matches(everyone, everyone, slots)

    def match_nobody(self, everyone: Everyone) -> Matches:
        return self._matches(everyone, everyone, np.empty(0, np.int64))

    def _passing(self, everyone: Everyone, subjects: Subjects, must_be_seen: bool = False) -> Bools:
        """Mark the subjects that pass every filter. Rules that differ only in place share this."""
        key = self._filters_key, must_be_seen
        if (passing := subjects.passing.get(key)) is None:
            passing = subjects.is_seen if must_be_seen else np.ones(len(subjects.keys), np.bool_)
            for passes in self._filters:
                passing = passing & passes(everyone, subjects)
            subjects.passing[key] = passing
        return passing

    def _matches(self, everyone: Everyone, subjects: Subjects, rows: Ints) -> Matches:
        if self._counts and len(rows) >= self._least:
            return Matches({_WHOLE: rows}, partial(self._describe_all, everyone))
        if self._counts or not len(rows):
            return NOTHING
        numbers = rows.tolist()
        keys = dict(zip(map(subjects.keys.__getitem__, numbers), numbers, strict=True))
        return Matches(keys, partial(self._describe, everyone, subjects))

    def _chosen_filters(self) -> Iterator[Filter]:
        rule = self._rule
        if self._classes:
            yield lambda _, subjects: subjects.is_of(self._classes)
        if self.topic:
            yield self._is_in_event
        if (slowest := rule.min_speed) is not None:
            yield lambda _, subjects: _speed(subjects) - subjects.speed_error >= slowest
        if (fastest := rule.max_speed) is not None:
            yield lambda _, subjects: _speed(subjects) <= fastest
        if rule.heading is not None:
            yield self._has_heading
        if rule.near:
            yield lambda everyone, subjects: self._neighbours(everyone, subjects) != NOBODY
        if rule.away_from:
            yield lambda everyone, subjects: self._neighbours(everyone, subjects) == NOBODY

    def _is_in_event(self, everyone: Everyone, subjects: Subjects) -> Bools:
        assert self.topic
        events = everyone.events(self.topic)
        table = events.table
        wanted = (table.p >= self._least_p) & (table.size >= self.least_size)
        wanted &= table.is_forming == (self._rule.phase == "forming")
        if self._rule.min_wait_seconds:
            wanted &= events.wait >= self._rule.min_wait_seconds
        if subjects is events:
            return wanted
        is_member = np.zeros(len(everyone.keys), np.bool_)
        is_member[events.member_slots[wanted[events.member_rows]]] = True
        return is_member

    def _has_heading(self, _: Everyone, subjects: Subjects) -> Bools:
        bearing, speed = math.radians(self._rule.heading or 0), _speed(subjects)
        along = subjects.velocity @ (math.sin(bearing), math.cos(bearing))
        is_moving = speed - subjects.speed_error >= SLOWEST_MOVING
        return is_moving & (along >= speed * math.cos(math.radians(self._rule.heading_within)))

    def _neighbours(self, everyone: Everyone, subjects: Subjects) -> Ints:
        rule = self._rule
        return everyone.neighbours(
            subjects, rule.near or rule.away_from, rule.distance, not rule.near
        )

    def _describe(self, everyone: Everyone, subjects: Subjects, row: int) -> Match:
        people, (x, y) = subjects.people_of(row), subjects.xy[row].tolist()
        speed = math.hypot(*subjects.velocity[row].tolist()) if len(everyone.velocity) else math.nan
        p, wait, remark = 1.0, None, None
        if isinstance(subjects, Events):
            p, remark = subjects.table.events[row].p, subjects.table.events[row].detail
            wait = subjects.wait.item(row) if self._rule.min_wait_seconds else None
        detail = self._wording.of(people, subjects.is_person.item(row), speed, wait, remark)
        if self._rule.near:
            other = everyone.keys[self._neighbours(everyone, subjects)[row]]
            people += (other,) * (other not in people)
        return Match(people, (x, y), detail, p, is_still=speed < SLOWEST_MOVING)

    def _describe_all(self, everyone: Everyone, slots: Ints) -> Match:
        people = tuple(map(everyone.keys.__getitem__, slots.tolist()))
        x, y = everyone.xy[slots].mean(axis=0).tolist() if people else (0.0, 0.0)
        detail = self._wording.of(people, self._classes == (PERSON,))
        return Match(people, (x, y) if people else None, detail)


def _speed(subjects: Subjects) -> Floats:
    east, north = subjects.velocity.T
    return np.sqrt(east * east + north * north)
