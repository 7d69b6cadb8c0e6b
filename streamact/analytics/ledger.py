"""Turns passages into entries, stays and visits, a few seconds behind the feed.

By then it is known whether someone hidden has left, whether a new track was someone old, and who is
with whom. So nothing that is counted has to be taken back.
"""

import heapq
import math
from itertools import count

from streamact.analytics.counts import Counts
from streamact.analytics.tally import Tally
from streamact.analytics.visits import Stay, Visit, Visitor, settle
from streamact.core.sighting import Person
from streamact.rules.places.sides import INSIDE, OUTSIDE
from streamact.rules.places.stage import DIRECTIONS, Passage, Place

QUEUE = Place("queue", is_zone=True)  # being in a queue is followed like being in a zone

_DELAY = 8.0  # seconds: as long as anyone stays hidden
_STRAY_SECONDS = 0.5  # of real trackers' tracks that are shorter, 19 in 20 are nobody new
_RETURN_SECONDS = 2.0  # someone who is back in a zone or queue this soon never left it
_SAME_VISIT_SECONDS = 15.0  # companions pass one door within this time of each other
_SHORTEST_WAIT = 3.0  # seconds; anyone who is in a queue for less was only passing it
_QUEUED_IN_SECONDS = 5.0  # a wait counts in the zones where this much of it, or half, was spent

type _Due = Passage | tuple[Visitor, Place, float] | Visitor  # or a stay's end, or a person's


class Ledger:
    """Visits are named `prefix` and a number. With no prefix, no rows are kept for them."""

    def __init__(self, feed: str, counts: Counts, prefix: str | None) -> None:
        self.visitors: dict[Person, Visitor] = {}
        self.by_name: dict[str, Visitor] = {}  # the latest, since a badge keeps its name
        self.visits: list[Visit] = []
        self.t, self.settled = 0.0, -math.inf  # the feed's time, and how far all is counted
        self._feed, self._counts = feed, counts
        self._visit_names = (f"{prefix}{number}" for number in count(1)) if prefix else None
        self._due: list[tuple[float, int, _Due]] = []  # a heap
        self._order = count()

    def admit(self, person: Person, frame_seconds: float) -> None:
        self.visitors[person] = self.by_name[person.name] = Visitor(person, self.t, frame_seconds)

    def admit_late(self, passage: Passage) -> None:
        """Take someone whose arrival was not noted. They are counted, but get no row."""
        self.visitors[passage.person] = Visitor(
            passage.person, passage.t, math.inf, is_settled=True
        )

    def add(self, passage: Passage, is_correction: bool = False) -> None:
        """Nothing that is learnt after a correction takes effect before it."""
        if visitor := self.visitors.get(passage.person):
            t = max(passage.t, self.settled, visitor.corrected_at)
            visitor.corrected_at = t if is_correction else visitor.corrected_at
            self._schedule(t, passage)
            if not passage.place.is_zone:  # no handover changes the number of crossings
                self._counts.at(passage.place, t).sums[DIRECTIONS[passage.side]] += 1

    def see_off(self, visitor: Visitor, last_seen: float) -> None:
        visitor.last = last_seen
        seen_for = last_seen - visitor.first + visitor.frame_seconds
        if last_seen < self.t and seen_for < _STRAY_SECONDS and not visitor.party:
            visitor.dismiss()
        if visitor.has_queued:
            self._schedule(self.t, Passage(last_seen, visitor.person, QUEUE, OUTSIDE))
        self._schedule(self.t + 2 * _RETURN_SECONDS, visitor)  # after their last stay is counted

    def advance(self, t: float) -> None:
        self.t = t
        self._settle(t - _DELAY)
        self.settled = t - _DELAY
        self._counts.finish(self.settled, self.settled - _RETURN_SECONDS)

    def close(self) -> None:
        """Count all that is waiting, once everyone has been seen off."""
        self._settle(math.inf)
        self.settled = -math.inf
        self._counts.stop(self.t)

    def _schedule(self, t: float, due: _Due) -> None:
        heapq.heappush(self._due, (t, next(self._order), due))

    def _settle(self, until: float) -> None:
        while self._due and self._due[0][0] <= until:
            t, _, due = heapq.heappop(self._due)
            if isinstance(due, tuple):
                self._count_stay(*due)
            elif isinstance(due, Visitor):
                self._forget(due)
            elif visitor := self.visitors.get(due.person):
                if not due.place.is_zone:
                    tally = self._counts.at(due.place, t)
                    self._count_visit(visitor, due, tally, f"visits-{DIRECTIONS[due.side]}")
                elif due.side == INSIDE:
                    self._enter(visitor, due, t)
                else:
                    self._leave(visitor, due, t)

    def _forget(self, visitor: Visitor) -> None:
        if self._visit_names and not visitor.is_settled and (party := settle(visitor, self.t)):
            name = next(self._visit_names)
            self.visits += (member.row(self._feed, name) for member in party)
        visitor.forget_pairs()
        del self.visitors[visitor.person]
        if self.by_name.get(visitor.person.name) is visitor:
            del self.by_name[visitor.person.name]

    def _enter(self, visitor: Visitor, passage: Passage, t: float) -> None:
        zone, stay = passage.place, visitor.stays.get(passage.place)
        if visitor.is_dismissed or (stay and stay.until is None):
            return
        if zone is not QUEUE:
            self._counts.occupy(zone, t, +1)
        if stay and not stay.is_counted:
            stay.until = None
            return
        # A handover can date an entry back, but not to before the person or their last stay.
        visitor.stays[zone] = Stay(max(passage.t, (stay and stay.until) or visitor.first))
        if zone is not QUEUE:
            tally = self._counts.at(zone, t)
            tally.sums["entries"] += 1
            if visitor.last_zone:
                tally.came_from[visitor.last_zone] += 1
            self._count_visit(visitor, passage, tally, "visits")
            visitor.last_zone = zone.name
            visitor.zones.setdefault(zone.name, 0.0)

    def _leave(self, visitor: Visitor, passage: Passage, t: float) -> None:
        if (stay := visitor.stays.get(passage.place)) and stay.until is None:
            # A queue or a reload may let go of someone hidden, who turns out to have left before.
            until = passage.t if visitor.last is None else min(passage.t, visitor.last)
            stay.until, stay.left_at = max(until, stay.since), t
            self._schedule(t + _RETURN_SECONDS, (visitor, passage.place, t))
            if passage.place is not QUEUE:
                self._counts.occupy(passage.place, t, -1)

    def _count_stay(self, visitor: Visitor, place: Place, left_at: float) -> None:
        """Count how long a stay lasted, unless the person has come back since."""
        stay = visitor.stays[place]
        if stay.until is None or stay.is_counted or stay.left_at != left_at:
            return
        stay.is_counted, seconds = True, stay.until - stay.since
        if place is not QUEUE:
            visitor.zones[place.name] += seconds
            self._counts.at(place, left_at).dwell.add(seconds)
        elif seconds >= _SHORTEST_WAIT:
            visitor.waited += seconds
            for zone, there in visitor.stays.items():
                until = stay.until if there.until is None else min(there.until, stay.until)
                shared = until - max(there.since, stay.since)
                if zone is not QUEUE and shared >= min(seconds / 2, _QUEUED_IN_SECONDS):
                    self._counts.at(zone, left_at).wait.add(seconds)

    def _count_visit(self, visitor: Visitor, passage: Passage, tally: Tally, measure: str) -> None:
        """Count a visit, unless a companion has just been counted going the same way."""
        way, companions = (passage.place, passage.side), visitor.companions(self.t)
        visitor.passed[way] = passage.t
        for other in companions:
            if passage.t - other.passed.get(way, -math.inf) <= _SAME_VISIT_SECONDS:
                return
        tally.sums[measure] += 1
        tally.sizes[1 + len(companions)] += 1
