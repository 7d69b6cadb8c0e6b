"""What rules choose among at one moment: everyone who is followed, or the open events of a label.

Both have the same columns, so one filter serves both. Columns are worked out when first read, and
then shared by all rules.
"""

from collections.abc import Container, Hashable, Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from streamact.config.rules import PERSON
from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.compiled.jit import kernel
from streamact.core.compiled.records import NOBODY
from streamact.core.compiled.spatial_hash import AROUND, Grid, bucket, empty_grid, insert, length
from streamact.core.geometry.shapes import locate
from streamact.core.sighting import GONE, Person, Sighting
from streamact.rules.motion import Motion
from streamact.rules.open_events import EventTable, OpenEvents, Topic
from streamact.rules.places.stage import Place, PlaceStage


class ByZone:
    """Rows, grouped by the zone that they are in."""

    def __init__(self, rows: Ints, zones: Ints, places: int) -> None:
        order = zones.astype(np.int16).argsort(kind="stable")  # short keys get a radix sort
        self._rows = rows[order]
        self._starts = [0, *np.bincount(zones, minlength=places).cumsum().tolist()]

    def __getitem__(self, zone: Place) -> Ints:
        return self._rows[self._starts[zone.index] : self._starts[zone.index + 1]]


class Everyone:
    """A row is a slot. With `lasting`, a row can still be described after later frames."""

    def __init__(
        self,
        sighting: Sighting,
        places: PlaceStage,
        open_events: OpenEvents,
        motion: Motion | None,
        lasting: bool,
    ) -> None:
        self.sighting, self.places, self.open_events = sighting, places, open_events
        self.keys: Sequence[Person] = sighting.people.copy() if lasting else sighting.people
        self.xy = sighting.last_xy.copy() if lasting else sighting.last_xy
        self.is_person = sighting.is_person.copy() if lasting else sighting.is_person
        self.velocity, self.speed_error = motion.velocities(sighting) if motion else _UNKNOWN
        self.passing: dict[Hashable, Bools] = {}  # the rows that pass a filter, by its key
        self._events: dict[Topic, Events] = {}
        self._neighbours: dict[Hashable, Ints] = {}

    @cached_property
    def is_seen(self) -> Bools:
        return np.equal(self.sighting.last_seen, self.sighting.t)

    @cached_property
    def slots(self) -> Ints:
        return np.arange(len(self.keys))

    def rows_in(self, zone: Place | None, matched_before: Container[Hashable] = ()) -> Ints:
        return self._by_zone[zone] if zone else self._live

    def people_of(self, row: int) -> tuple[Person, ...]:
        return (self.keys[row],)

    def is_of(self, classes: tuple[str, ...]) -> Bools:
        marks = self.is_person & (PERSON in classes)
        if others := set(classes) - {PERSON}:
            kinds = map(attrgetter("kind"), self.keys)
            marks |= np.fromiter(map(others.__contains__, kinds), np.bool_, len(marks))
        return marks

    def neighbours(
        self, subjects: Subjects, classes: tuple[str, ...], metres: float, or_hidden: bool
    ) -> Ints:
        """Find near each subject the slot of someone else of these classes, or NOBODY."""
        if (key := (id(subjects), classes, metres, or_hidden)) not in self._neighbours:
            present = self.sighting.live if or_hidden else self.sighting.live & self.is_seen
            others, grid = (
                np.flatnonzero(self.is_of(classes) & present),
                empty_grid(len(self.xy), metres),
            )
            found = self._neighbours[key] = np.full(len(subjects.xy), NOBODY)
            _find_neighbours(grid, self.xy, others, subjects.xy, subjects.slots, metres, found)
        return self._neighbours[key]

    def events(self, topic: Topic) -> Events:
        if topic not in self._events:
            self._events[topic] = Events(self.open_events[topic], self)
        return self._events[topic]

    @cached_property
    def _live(self) -> Ints:
        return np.flatnonzero(self.sighting.live)

    @cached_property
    def _by_zone(self) -> ByZone:
        return ByZone(*self.places.inside(), len(self.places.places))


class Events:
    """A row is an open event. It is where its people's centre is, and moves as they do."""

    def __init__(self, table: EventTable, everyone: Everyone) -> None:
        self.table, self.keys, self._everyone = table, table.ids, everyone
        slots = np.fromiter(map(attrgetter("slot"), table.members), np.int64, len(table.members))
        self.member_slots, self.member_rows = slots[slots != GONE], table.member_rows[slots != GONE]
        self.passing: dict[Hashable, Bools] = {}

    @cached_property
    def xy(self) -> Floats:
        """An event's own position is as of its last change, but a meeting point is kept current."""
        points = self.table.meeting_points
        return self._mean_of_columns(self._everyone.xy) if points is None else points

    @cached_property
    def is_seen(self) -> Bools:
        return self._any(self._everyone.is_seen)

    @cached_property
    def is_person(self) -> Bools:
        return self._any(self._everyone.is_person)

    @cached_property
    def slots(self) -> Ints:
        return np.full(len(self.keys), NOBODY)

    @cached_property
    def velocity(self) -> Floats:
        return self._mean_of_columns(self._everyone.velocity)

    @cached_property
    def speed_error(self) -> Floats:
        return self._mean(self._everyone.speed_error) / np.sqrt(self.table.size)

    @cached_property
    def wait(self) -> Floats:
        """How long the head of a queue has waited, which goes on growing between its updates."""
        t = self._everyone.sighting.t
        return np.array([(event.wait or 0.0) + t - event.t for event in self.table.events])

    def rows_in(self, zone: Place | None, matched_before: Container[Hashable] = ()) -> Ints:
        """What matched before stays in until it is past the margin, so that it cannot flicker."""
        if zone is None:
            return np.arange(len(self.keys))
        inside, at_the_edge = self._by_zone
        if not matched_before:
            return inside[zone]
        kept = [row for row in at_the_edge[zone].tolist() if self.keys[row] in matched_before]
        return np.append(inside[zone], kept) if kept else inside[zone]

    def people_of(self, row: int) -> tuple[Person, ...]:
        return self.table.people[row]

    def is_of(self, classes: tuple[str, ...]) -> Bools:
        return self._any(self._everyone.is_of(classes))

    @cached_property
    def _by_zone(self) -> tuple[ByZone, ByZone]:
        places = self._everyone.places
        rows, zones, depths = locate(places.shapes, self.xy)
        inside, count = depths >= 0, len(places.places)
        return ByZone(rows[inside], zones[inside], count), ByZone(
            rows[~inside], zones[~inside], count
        )

    def _any(self, by_slot: Bools) -> Bools:
        marks = np.zeros(len(self.keys), np.bool_)
        marks[self.member_rows[by_slot[self.member_slots]]] = True
        return marks

    def _mean(self, by_slot: Floats) -> Floats:
        """Average over each event's members. An event with none left gets zero."""
        sums = np.bincount(self.member_rows, by_slot[self.member_slots], len(self.keys))
        return sums / self._members_left

    def _mean_of_columns(self, by_slot: Floats) -> Floats:
        return np.column_stack([self._mean(by_slot[:, 0]), self._mean(by_slot[:, 1])])

    @cached_property
    def _members_left(self) -> Ints:
        return np.maximum(np.bincount(self.member_rows, minlength=len(self.keys)), 1)


type Subjects = Everyone | Events

_UNKNOWN = np.empty((0, 2)), np.empty(0)


@kernel
def _find_neighbours(
    grid: Grid, everyone: Floats, others: Ints, xy: Floats, own: Ints, metres: float, found: Ints
) -> None:
    for other in others:
        insert(grid, other, everyone[other, 0], everyone[other, 1])
    for row in range(len(xy)):
        x, y = xy[row, 0], xy[row, 1]
        for around in range(len(AROUND)):
            other = grid.first[bucket(grid, x, y, around)]
            while other != NOBODY and found[row] == NOBODY:
                is_near = length(everyone[other, 0] - x, everyone[other, 1] - y) <= metres
                if is_near and other != own[row]:
                    found[row] = other
                other = grid.next[other]
