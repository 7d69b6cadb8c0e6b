"""The engine's stage for counts and visits.

It works a few seconds behind the feed. By then it is known whether someone hidden has left, whether
a new track was someone old, and who is with whom, so nothing that is counted has to be taken back.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterable
from itertools import count

import numpy as np

from streamact.analytics.counts import Counts
from streamact.analytics.tally import Tally
from streamact.analytics.visits import LARGEST_GROUP, Stay, Visit, Visitor, settle
from streamact.config.grammar import Grammar
from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.core.sighting import Sighting
from streamact.rules.places.sides import INSIDE, OUTSIDE
from streamact.rules.places.stage import DIRECTIONS, Passage, Place, PlaceStage

SHORTEST_INTERVAL = 1.0  # seconds

_DELAY = 8.0  # seconds: six of hiding, and two to settle who is who
_RETURN_SECONDS = 2.0  # someone who is back in a zone or queue this soon never left it
_SAME_VISIT_SECONDS = 15.0  # companions pass one door within this time of each other
_QUEUED_IN_SECONDS = 5.0  # a wait counts in the zones where this much of it, or half, was spent
_UNREAD_INTERVAL = 60.0  # seconds, when only visits are asked for
_QUEUE = Place("queue", is_zone=True)  # being in a queue is followed like being in a zone

type _Due = (
    Passage | tuple[Visitor, Place, float] | Visitor
)  # a passage, a stay's end, a person's end


class AnalyticsStage:
    def __init__(
        self, feed: str, places: PlaceStage, grammar: Grammar, interval: float | None, visits: bool
    ) -> None:
        if interval is not None and not SHORTEST_INTERVAL <= interval < math.inf:
            raise Refusal(f"the interval of counts must be {SHORTEST_INTERVAL:g} s or longer")
        self._counts = Counts(feed, interval or _UNREAD_INTERVAL)
        self._visits: list[Visit] = []
        self._feed, self._places, self._wants_visits = feed, places, visits
        self._wants_counts = interval is not None
        self._queue_labels = {label for label, d in grammar.items() if d.formation == "file"}
        self._visitors: dict[str, Visitor] = {}  # by the person's name
        self._members: dict[str, list[Visitor]] = {}  # of open groups and queues, by event id
        self._due: list[tuple[float, int, _Due]] = []  # a heap
        self._order = count()
        self._latest: Sighting | None = None
        self._t, self._settled = 0.0, -math.inf
        self.is_active = False
        self.reload()

    def reload(self) -> None:
        """Follow a change of the places."""
        self._take(self._places.corrections)
        counted = list(self._places.places.values()) if self._wants_counts else []
        self.is_active = bool(counted or self._wants_visits)
        if not self.is_active:
            self.end_scene()
        self._counts.reload(counted)

    def observe(self, sighting: Sighting) -> None:
        if not self.is_active:
            return
        t = self._t = sighting.t
        arrivals = sighting.born if self._latest else np.flatnonzero(sighting.live)
        self._latest = sighting
        self._counts.run(t)
        for slot in arrivals.tolist():
            if sighting.is_person[slot]:
                person = sighting.people[slot]
                self._visitors[person.name] = Visitor(person, t)
        self._take(self._places.passages + self._places.corrections)
        if len(sighting.ended):
            self._see_off(sighting, sighting.ended.tolist(), sighting.handovers[:, 0].tolist())
        self._settle(t - _DELAY)
        self._counts.finish(self._settled, self._settled - _RETURN_SECONDS)
        if not self._wants_counts:
            self._counts.finished.clear()

    def read(self, events: Iterable[Event]) -> None:
        """Take what the models have said of groups, queues and routes."""
        for event in events if self.is_active else ():
            if event.type == "group":
                self._read_group(event)
            elif event.type == "activity" and event.label in self._queue_labels:
                self._read_queue(event)
            elif event.type == "route" and (visitor := self._visitors.get(event.persons[0])):
                visitor.route = "" if event.reason == "retracted" else event.label

    def end_scene(self) -> None:
        """Settle everything, since every track has ended."""
        if sighting := self._latest:
            self._take(self._places.passages)
            here = {visitor.person for visitor in self._visitors.values() if visitor.last is None}
            self._see_off(sighting, [s for s, p in enumerate(sighting.people) if p in here], [])
            self._settle(math.inf)
            self._counts.stop(sighting.t)
        self._members.clear()
        self._latest, self._settled = None, -math.inf

    def take_counts(self) -> list[Tally]:
        taken, self._counts.finished = self._counts.finished, []
        return taken if self._wants_counts else []

    def take_visits(self) -> list[Visit]:
        taken, self._visits = self._visits, []
        return taken

    def state(self) -> dict[str, dict[str, dict[str, float]]]:
        totals = self.totals()
        return {
            "zones": {
                t.place: t.measures() | {"occupancy": t.occupancy}
                for t in totals
                if t.kind == "zone"
            },
            "lines": {t.place: t.measures() for t in totals if t.kind == "line"},
        }

    def totals(self) -> list[Tally]:
        slots, zones = self._places.inside()
        here = zones[self._latest.is_person[slots]].tolist() if self._latest else []
        return self._counts.totals(self._t, self._settled, Counter(here))

    def _take(self, passages: Iterable[Passage]) -> None:
        for passage in passages:
            if passage.person.name in self._visitors:
                t = max(passage.t, self._settled)
                self._schedule(t, passage)
                if not passage.place.is_zone:  # no handover changes the number of crossings
                    self._counts.at(passage.place, t).sums[DIRECTIONS[passage.side]] += 1

    def _see_off(self, sighting: Sighting, slots: list[int], were_others: list[int]) -> None:
        for slot in slots:
            if visitor := self._visitors.get(sighting.people[slot].name):
                visitor.last = sighting.last_seen.item(slot)
                if slot in were_others:
                    visitor.is_settled = True
                    visitor.forget_pairs()
                self._schedule(sighting.t, Passage(visitor.last, visitor.person, _QUEUE, OUTSIDE))
                self._schedule(sighting.t + 2 * _RETURN_SECONDS, visitor)

    def _read_group(self, event: Event) -> None:
        before, members, t = self._change_members(event)
        if len(members) > LARGEST_GROUP:
            members = []
        for visitor in before:
            if visitor not in members:
                visitor.regroup([v for v in visitor.company if v not in before], t)
        for visitor in members:
            visitor.regroup(members, t)

    def _read_queue(self, event: Event) -> None:
        before, members, t = self._change_members(event)
        for side, some, others in (OUTSIDE, before, set(members)), (INSIDE, members, set(before)):
            for visitor in some:
                if visitor not in others and visitor.last is None:
                    when = max(t, visitor.first)
                    self._schedule(
                        max(when, self._settled), Passage(when, visitor.person, _QUEUE, side)
                    )

    def _change_members(self, event: Event) -> tuple[list[Visitor], list[Visitor], float]:
        """Return an event's people before and after this change, and the time of the change."""
        before = self._members.pop(event.id, [])
        if event.until is not None:
            return before, [], event.until
        known = filter(None, map(self._visitors.get, event.persons))
        members = self._members[event.id] = [v for v in known if not v.is_settled]
        return before, members, event.since if event.change == "start" else event.t

    def _schedule(self, t: float, due: _Due) -> None:
        heapq.heappush(self._due, (t, next(self._order), due))

    def _settle(self, until: float) -> None:
        while self._due and self._due[0][0] <= until:
            t, _, due = heapq.heappop(self._due)
            match due:
                case Passage() if visitor := self._visitors.get(due.person.name):
                    if not due.place.is_zone:
                        self._count_visit(visitor, due, t, f"visits-{DIRECTIONS[due.side]}")
                    elif due.side == INSIDE:
                        self._enter(visitor, due, t)
                    else:
                        self._leave(visitor, due, t)
                case (visitor, place, left_at):
                    self._count_stay(visitor, place, left_at)
                case Visitor():
                    if self._wants_visits and not due.is_settled:
                        self._visits += settle(due, self._feed, self._t)
                    due.forget_pairs()
                    del self._visitors[due.person.name]
        self._settled = until

    def _enter(self, visitor: Visitor, passage: Passage, t: float) -> None:
        zone, stay = passage.place, visitor.stays.get(passage.place)
        if stay and stay.until is None:
            return
        if zone is not _QUEUE:
            self._counts.occupy(zone, t, +1)
        if stay and not stay.is_counted:
            stay.until = None
            return
        visitor.stays[zone] = Stay(passage.t)
        if zone is not _QUEUE:
            tally = self._counts.at(zone, t)
            tally.sums["entries"] += 1
            if visitor.last_zone:
                tally.came_from[visitor.last_zone] += 1
            self._count_visit(visitor, passage, t, "visits")
            visitor.last_zone = zone.name
            visitor.zones.setdefault(zone.name, 0.0)

    def _leave(self, visitor: Visitor, passage: Passage, t: float) -> None:
        if (stay := visitor.stays.get(passage.place)) and stay.until is None:
            stay.until, stay.left_at = max(passage.t, stay.since), t
            self._schedule(t + _RETURN_SECONDS, (visitor, passage.place, t))
            if passage.place is not _QUEUE:
                self._counts.occupy(passage.place, t, -1)

    def _count_stay(self, visitor: Visitor, place: Place, t: float) -> None:
        """Count how long a stay lasted, unless the person has come back since leaving at `t`."""
        stay = visitor.stays[place]
        if stay.until is None or stay.is_counted or stay.left_at != t:
            return
        stay.is_counted, seconds = True, stay.until - stay.since
        if place is not _QUEUE:
            visitor.zones[place.name] += seconds
            self._counts.at(place, t).dwell.add(seconds)
        elif seconds > 0:
            visitor.waited += seconds
            for zone, there in visitor.stays.items():
                shared = min(there.until or stay.until, stay.until) - max(there.since, stay.since)
                if zone is not _QUEUE and shared >= min(seconds / 2, _QUEUED_IN_SECONDS):
                    self._counts.at(zone, t).wait.add(seconds)

    def _count_visit(self, visitor: Visitor, passage: Passage, t: float, measure: str) -> None:
        """Count a visit, unless a companion has just been counted going the same way."""
        way, companions = (passage.place, passage.side), visitor.companions(self._t)
        visitor.passed[way] = t
        if all(t - other.passed.get(way, -math.inf) > _SAME_VISIT_SECONDS for other in companions):
            tally = self._counts.at(passage.place, t)
            tally.sums[measure] += 1
            tally.sizes[1 + len(companions)] += 1
