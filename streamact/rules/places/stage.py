"""The engine's stage for all of a feed's zones and lines."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamact.config.rules import Line, Zone
from streamact.core.arrays import Floats, Ints, grown
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.geometry.shapes import index_shapes
from streamact.core.sighting import Person, Sighting
from streamact.rules.places.contacts import CHANGE, NO_ROOM, follow_contacts, step_tracks
from streamact.rules.places.sides import CONTACT, INSIDE, LEFT, OUTSIDE, RIGHT, TRACK

DIRECTIONS = {RIGHT: "left-to-right", LEFT: "right-to-left"}  # by the side that is crossed to
LATELY = 2.5  # seconds that a handover reaches back, since who is who settles within two

_FIRST_ROOM = 64
_NO_SLOTS = np.empty(0, np.int64)


@dataclass(slots=True, eq=False)
class Place:
    """A zone or a line. It stays the same object through a reload that leaves it as it was."""

    name: str
    is_zone: bool
    index: int = NOBODY


@dataclass(slots=True, eq=False)
class Passage:
    """Someone went into or out of a zone, or over a line. A handover may yet change `person`."""

    t: float  # when they stepped over the edge, which is a little before that is certain
    person: Person
    place: Place
    side: int  # where they are from then on
    slot: int = NOBODY  # the person's, in the sighting that made this certain


class PlaceStage:
    def __init__(self, definitions: Sequence[Zone | Line]) -> None:
        self.places: dict[Zone | Line, Place] = {}
        self.passages: list[Passage] = []  # those that the last sighting made certain
        self.corrections: list[Passage] = []  # where people are, after a handover or a reload
        self._by_index: list[Place] = []
        self._recent: deque[tuple[float, Passage]] = deque()  # with when each became certain
        self._tracks, self._spare_tracks = np.zeros(0, TRACK), np.zeros(0, TRACK)
        self._contacts: Record = np.zeros(0, CONTACT)
        self._make_room(_FIRST_ROOM)
        self._latest: Sighting | None = None
        self.reload(definitions)

    def reload(self, definitions: Sequence[Zone | Line]) -> None:
        """Take new zones and lines. Everyone keeps their side of those that are unchanged."""
        old = self.places
        self.places = {d: old.get(d) or Place(d.name, isinstance(d, Zone)) for d in definitions}
        self.passages, self.corrections = [], []
        if self._latest:
            kept = set(self.places.values())
            self.corrections = [
                Passage(self._latest.t, self._latest.people[slot], self._by_index[index], OUTSIDE)
                for slot, index in zip(*self.inside(), strict=True)
                if self._by_index[index] not in kept
            ]
        self._by_index = list(self.places.values())
        for place in old.values():
            place.index = NOBODY
        for index, place in enumerate(self._by_index):
            place.index = index
        renumbered = np.array([place.index for place in old.values()], np.int64)
        self._contacts["place"] = renumbered[self._contacts["place"]]
        self._contacts = self._contacts[self._contacts["place"] != NOBODY]
        self._is_zone = np.array([place.is_zone for place in self._by_index], np.bool_)
        self._tracks["calm_radius"] = 0.0
        if definitions:
            self.shapes = index_shapes([definition.outline for definition in definitions])
        else:
            self._tracks["t"], self._latest = np.nan, None

    def observe(self, sighting: Sighting) -> None:
        self.passages, self.corrections = [], []
        if not self.places:
            return
        self._latest = sighting
        if (known := len(self._tracks)) < len(sighting.people):
            self._tracks = grown(self._tracks, len(sighting.people))
            self._tracks["t"][known:] = np.nan
            self._spare_tracks = self._tracks.copy()
        while self._recent and self._recent[0][0] < sighting.t - LATELY:
            self._recent.popleft()
        if len(sighting.handovers):
            self._observe_with_handovers(sighting)
        else:
            self.passages = self._follow(sighting, *sighting[1:4], sighting.ended)
        for passage in self.passages + [c for c in self.corrections if c.side == INSIDE]:
            self._recent.append((sighting.t, passage))

    def end_scene(self) -> None:
        """End every track where it was last seen."""
        self.passages, self.corrections = [], []
        if self._latest:
            nowhere = np.empty((0, 2)), np.empty((0, 3))
            self.passages = self._follow(
                self._latest, _NO_SLOTS, *nowhere, np.arange(len(self._tracks))
            )
        self._recent.clear()
        self._latest = None

    def inside(self) -> tuple[Ints, Ints]:
        """Return a slot and a zone's index for each stay in a zone, those of the hidden too."""
        slots, places = self._contacts["slot"], self._contacts["place"]
        inside = (self._contacts["side"] == INSIDE) & self._is_zone[places]
        return slots[inside], places[inside]

    def _make_room(self, contacts: int) -> None:
        self._room, self._spare_room = np.zeros(contacts, CONTACT), np.zeros(contacts, CONTACT)
        self._changes = np.zeros(contacts, CHANGE)

    def _follow(
        self, sighting: Sighting, slots: Ints, xy: Floats, noise: Floats, ended: Ints
    ) -> list[Passage]:
        before, after = self._spare_tracks, self._tracks = self._tracks, self._spare_tracks
        step_tracks(sighting.t, slots, xy, noise, before, after)
        while True:
            kept, changed = follow_contacts(
                self.shapes, slots, ended, before, after, self._contacts, self._room, self._changes
            )
            if kept != NO_ROOM:
                break
            self._make_room(2 * len(self._room))
        self._contacts = self._room[:kept]
        self._room, self._spare_room = self._spare_room, self._room
        if len(ended):
            after["t"][ended] = np.nan
        return [
            Passage(t, sighting.people[slot], self._by_index[index], side, slot)
            for slot, index, side, t in (self._changes[:changed].tolist() if changed else ())
        ]

    def _observe_with_handovers(self, sighting: Sighting) -> None:
        """Sides go with the track, and what it has lately done is put down to its true person.

        Someone who was hidden instead steps from where they were to where the track is. So they
        cross what lay between, and only what the track has not crossed for them counts anew.
        """
        people, taker_of = sighting.people, dict(sighting.handovers.tolist())
        involved = sorted({*taker_of, *taker_of.values()})
        to_restate = self._stays_of(involved)
        done: dict[tuple[int, Place, int], Passage] = {}
        givers = {people[giver]: giver for giver in taker_of}
        for _, passage in self._recent:
            if (giver := givers.get(passage.person)) is not None:
                taker, place = taker_of[giver], passage.place
                if place.is_zone and place.index != NOBODY:
                    to_restate |= {(giver, place.index), (taker, place.index)}
                passage.person = people[taker]
                done[taker, place, passage.side] = passage
        hidden = {b for b in taker_of.values() if b not in taker_of} - {*sighting.born.tolist()}
        self._move_tracks({a: b for a, b in taker_of.items() if b not in hidden}, list(taker_of))
        # Whoever has lost a track and not ended is hidden again, where they were before it.
        if lost := sorted(taker_of.keys() - {*taker_of.values(), *sighting.ended.tolist()}):
            no_noise = np.zeros((len(lost), 3))
            self._follow(sighting, np.array(lost), sighting.last_xy[lost], no_noise, _NO_SLOTS)
        for passage in self._follow(sighting, *sighting[1:4], sighting.ended):
            same = done.get((passage.slot, passage.place, passage.side))
            if same and passage.slot in hidden:
                same.t = min(same.t, passage.t)
            else:
                self.passages.append(passage)
        stays = self._stays_of(involved)
        for slot, index in sorted(to_restate | stays):
            side = INSIDE if (slot, index) in stays else OUTSIDE
            self.corrections.append(
                Passage(sighting.last_seen.item(slot), people[slot], self._by_index[index], side)
            )

    def _move_tracks(self, taker_of: dict[int, int], givers: list[int]) -> None:
        """Give each taker a giver's track and contacts. Those of the other `givers` are dropped."""
        moved = self._tracks[list(taker_of)]
        self._tracks["t"][givers] = np.nan
        self._tracks[list(taker_of.values())] = moved
        owner = np.arange(len(self._tracks))
        owner[givers] = NOBODY
        owner[list(taker_of)] = list(taker_of.values())
        owners = self._contacts["slot"] = owner[self._contacts["slot"]]
        order = np.argsort(owners, kind="stable")
        self._contacts = self._contacts[order[owners[order] != NOBODY]]

    def _stays_of(self, wanted: list[int]) -> set[tuple[int, int]]:
        owners = self._contacts["slot"]
        starts, stops = owners.searchsorted(wanted), owners.searchsorted(wanted, "right")
        return {
            (slot, index)
            for start, stop in zip(starts, stops, strict=True)
            for slot, index, side, *_ in self._contacts[start:stop].tolist()
            if side == INSIDE and self._is_zone[index]
        }
