"""The engine's stage for counts and visits: it tells the ledger who came, passed and left."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from streamact.analytics.counts import Counts
from streamact.analytics.ledger import QUEUE, Ledger
from streamact.analytics.tally import Tally
from streamact.analytics.visits import LARGEST_GROUP, Visit, Visitor
from streamact.config.grammar import Grammar
from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.core.sighting import GONE, Sighting
from streamact.rules.places.sides import INSIDE, OUTSIDE
from streamact.rules.places.stage import Passage, PlaceStage

_SHORTEST_INTERVAL = 1.0  # seconds
_BACKDATED_SECONDS = 2.0  # about as long as the models take to see a new group
_UNREAD_INTERVAL = 60.0  # seconds, when only visits are asked for


class AnalyticsStage:
    """Counts are kept if there is an `interval`, and visits if there is a prefix to name them."""

    def __init__(
        self,
        feed: str,
        places: PlaceStage,
        grammar: Grammar,
        interval: float | None,
        visit_prefix: str | None,
    ) -> None:
        if interval is not None and not _SHORTEST_INTERVAL <= interval < math.inf:
            raise Refusal(f"the interval of counts must be {_SHORTEST_INTERVAL:g} s or longer")
        self._places, self._wants_counts, self._wants_visits = (
            places,
            bool(interval),
            bool(visit_prefix),
        )
        self._counts = Counts(feed, interval or _UNREAD_INTERVAL)
        self._ledger = Ledger(feed, self._counts, visit_prefix)
        self._queue_labels = {label for label, d in grammar.items() if d.formation == "file"}
        self._members: dict[str, list[Visitor]] = {}  # of open groups and queues, by event id
        self._latest: Sighting | None = None
        self.reload()

    def reload(self) -> None:
        """Follow a change of the places."""
        for passage in self._places.corrections:
            self._ledger.add(passage, is_correction=True)
        counted = list(self._places.places.values()) if self._wants_counts else []
        self.is_active = bool(counted or self._wants_visits)
        if not self.is_active:
            self.end_scene()
        self._counts.reload(counted, self._ledger.t)

    def observe(self, sighting: Sighting, everyone: bool = True) -> None:
        """Unless `everyone` is followed, newcomers are counted at places but make no visit."""
        if not self.is_active:
            return
        ledger, people = self._ledger, sighting.people
        arrivals = sighting.born if self._latest else np.flatnonzero(sighting.live)
        frame_seconds = sighting.t - ledger.t if self._latest else 0.0
        self._latest, ledger.t = sighting, sighting.t
        self._counts.run(sighting.t)
        for slot in arrivals.tolist() if everyone else ():
            if sighting.is_person[slot]:
                ledger.admit(people[slot], frame_seconds)
        self._add(sighting, self._places.passages)
        self._add(sighting, self._places.corrections, are_corrections=True)
        for slot in sighting.ended.tolist():
            if visitor := ledger.visitors.get(people[slot]):
                if len(sighting.handovers) and slot in sighting.handovers[:, 0]:
                    visitor.dismiss()
                ledger.see_off(visitor, sighting.last_seen.item(slot))
        ledger.advance(sighting.t)
        if not self._wants_counts:
            self._counts.finished.clear()

    def read(self, events: Iterable[Event]) -> None:
        """Take what the models have said of groups, queues and routes."""
        visitors = self._ledger.by_name
        for event in events if self.is_active else ():
            if event.type == "group":
                self._read_group(event)
            elif event.type == "activity" and event.label in self._queue_labels:
                self._read_queue(event)
            elif event.type == "route" and (visitor := visitors.get(event.persons[0])):
                visitor.route = "" if event.reason == "retracted" else event.label

    def end_scene(self) -> None:
        """Settle everything, since every track has ended."""
        if sighting := self._latest:
            self._add(sighting, self._places.passages)
            for slot, person in enumerate(sighting.people):
                if (visitor := self._ledger.visitors.get(person)) and visitor.last is None:
                    self._ledger.see_off(visitor, sighting.last_seen.item(slot))
            self._ledger.close()
        self._members.clear()
        self._latest = None

    def take_counts(self) -> list[Tally]:
        taken, self._counts.finished = self._counts.finished, []
        return taken if self._wants_counts else []

    def take_visits(self) -> list[Visit]:
        taken, self._ledger.visits = self._ledger.visits, []
        return taken

    def totals(self) -> list[Tally]:
        slots, zones = self._places.inside()
        here = zones[self._latest.is_person[slots]].tolist() if self._latest else []
        return self._counts.totals(self._ledger.t, self._ledger.settled, Counter(here))

    def state(self) -> dict[str, dict[str, dict[str, float]]]:
        state: dict[str, dict[str, dict[str, float]]] = {"zones": {}, "lines": {}}
        for tally in self.totals():
            now = {"occupancy": tally.occupancy} if tally.kind == "zone" else {}
            state[f"{tally.kind}s"][tally.place] = tally.measures() | now
        return state

    def _add(
        self, sighting: Sighting, passages: list[Passage], are_corrections: bool = False
    ) -> None:
        for passage in passages:
            slot = max(passage.slot, passage.person.slot)
            is_person = slot != GONE and sighting.is_person[slot]
            if is_person and passage.person not in self._ledger.visitors:
                self._ledger.admit_late(passage)
            self._ledger.add(passage, are_corrections)

    def _read_group(self, event: Event) -> None:
        left, members, t = self._change_members(event)
        # A group is as old as its oldest part, which says little of when each pair came together.
        t = max(t, event.t - _BACKDATED_SECONDS) if event.change == "start" else t
        for visitor in left:
            visitor.regroup([], t)
        for visitor in members:
            visitor.regroup(members if len(members) <= LARGEST_GROUP else [], t)

    def _read_queue(self, event: Event) -> None:
        before = set(self._members.get(event.id, ()))
        left, members, t = self._change_members(event)
        for side, visitors in (OUTSIDE, left), (INSIDE, [v for v in members if v not in before]):
            for visitor in visitors:
                if visitor.last is None:
                    visitor.has_queued = True
                    self._ledger.add(Passage(max(t, visitor.first), visitor.person, QUEUE, side))

    def _change_members(self, event: Event) -> tuple[list[Visitor], list[Visitor], float]:
        """Return who has left an event, who is in it now, and the time of this change.

        Someone who has already been announced in another event of its type has left nothing.
        """
        before, members = self._members.pop(event.id, []), []
        if event.until is None:
            known = filter(None, map(self._ledger.by_name.get, event.persons))
            members = self._members[event.id] = [v for v in known if not v.is_settled]
        for visitor in members:
            visitor.latest_event[event.type] = event.id
        staying = set(members)
        left = [v for v in before if v not in staying and v.latest_event[event.type] == event.id]
        if event.until is not None:
            return left, members, event.until
        return left, members, event.since if event.change == "start" else event.t
