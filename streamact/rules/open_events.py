"""The open events that rules read, as tables that are made anew only when an event changes."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.event import Event
from streamact.core.event_log import EventLog
from streamact.core.sighting import Person

type Topic = tuple[str, str]  # the type and the label of events


class EventTable(NamedTuple):
    """A row for each open event of one topic."""

    ids: list[str]
    events: list[Event]
    people: list[tuple[Person, ...]]
    size: Ints
    p: Floats
    is_forming: Bools
    meeting_points: Floats | None  # (rows, 2), for a topic that has phases
    members: list[Person]  # all of `people`, one event after another
    member_rows: Ints


class OpenEvents:
    """`wanted` pairs each topic with the fewest people that some rule asks of its events."""

    def __init__(self, log: EventLog, wanted: Iterable[tuple[Topic, int]]) -> None:
        self._log, self._least_size = log, dict(sorted(wanted, reverse=True))
        self._ids: dict[Topic, dict[str, None]] = {topic: {} for topic in self._least_size}
        self._tables: dict[Topic, EventTable] = {}
        self.read(log.open.values())

    def read(self, events: Iterable[Event]) -> None:
        for event in events if self._ids else ():
            if event.type == "route":  # only a route changes its label
                for topic in [topic for topic, ids in self._ids.items() if event.id in ids]:
                    del self._ids[topic][event.id]
                    self._tables.pop(topic, None)
            if (ids := self._ids.get(topic := (event.type, event.label))) is None:
                continue
            if event.change != "end" and len(event.persons) >= self._least_size[topic]:
                ids[event.id] = None
            elif event.id in ids:
                del ids[event.id]
            else:
                continue
            self._tables.pop(topic, None)

    def __getitem__(self, topic: Topic) -> EventTable:
        # Overload closes an event a while before it says so.
        if topic not in self._tables or self._log.deferred:
            self._tables[topic] = self._table(
                [id for id in self._ids[topic] if id in self._log.open]
            )
        return self._tables[topic]

    def _table(self, ids: list[str]) -> EventTable:
        events = list(map(self._log.open.__getitem__, ids))
        people = list(map(self._log.people.__getitem__, ids))
        size = np.fromiter(map(len, people), np.int64, len(ids))
        is_forming, points = np.zeros(len(ids), np.bool_), None
        if events and events[0].phase:
            is_forming = np.array([event.phase == "forming" for event in events])
            points = np.array([event.position for event in events], np.float64)
        p, rows = np.array([event.p for event in events]), np.arange(len(ids)).repeat(size)
        return EventTable(ids, events, people, size, p, is_forming, points, [*chain(*people)], rows)
