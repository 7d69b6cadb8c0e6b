"""Who was who, as finally settled. Live, a correction can only apply from when it is made."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import dist, inf

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.sighting import GONE, Person, Sighting
from streamact.tracking.people import People

REACH_SECONDS = 3.0  # how far back a handover can reach
GAP_METRES = 2.0  # what each second between two positions adds to the break between them


@dataclass(slots=True)
class _Frame:
    t: float
    who: Ints  # the number of each position's person
    xy: Floats
    noise: Floats
    rows: list[Ints]  # for each message: the number of each row's person, or GONE


class Recording:
    """Keeps sightings, and plays them again with each handover applied from where it belongs."""

    def __init__(self) -> None:
        self._frames: list[_Frame] = []
        self._people: list[tuple[Person, bool]] = []  # by number, with whether they are human
        self._born: list[int] = []  # by number: the index of their first frame
        self._number_in = np.full(1, GONE)  # by slot; the last entry is for GONE itself

    def add(self, sighting: Sighting, rows: list[Ints]) -> None:
        """`rows` has the slot of each row of the messages that the sighting comes from."""
        if len(self._number_in) <= len(sighting.people):
            more = len(sighting.people) + 1 - len(self._number_in)
            self._number_in = np.append(self._number_in, np.full(more, GONE))
        numbers = self._number_in
        for slot in sighting.born.tolist():
            numbers[slot] = len(self._people)
            self._people.append((sighting.people[slot], bool(sighting.is_person[slot])))
            self._born.append(len(self._frames))
        if len(sighting.handovers):
            self._hand_over(numbers[sighting.handovers].tolist(), sighting.t)
        seen = numbers[sighting.slots], sighting.xy.copy(), sighting.noise.copy()
        self._frames.append(_Frame(sighting.t, *seen, [numbers[slots] for slots in rows]))

    def play(self) -> Iterator[tuple[Sighting, list[Ints]]]:
        """Yield what `add` was given, mended. Everyone now ends as soon as they are last seen."""
        last = np.full(len(self._people), GONE)
        for index, frame in enumerate(self._frames):
            last[frame.who] = index
        people, slot_of = People(), np.full(len(self._people) + 1, GONE)
        for index, frame in enumerate(self._frames):
            who, once = np.unique(frame.who, return_index=True)  # two cameras may have seen one
            for number in who[slot_of[who] == GONE].tolist():
                person, is_person = self._people[number]
                slot_of[number] = people.admit(person.name, person.id, person.kind, is_person)
            sighting = people.sighting(frame.t, slot_of[who], frame.xy[once], frame.noise[once])
            yield sighting, [slot_of[numbers] for numbers in frame.rows]
            for number in who[last[who] == index].tolist():
                people.end(slot_of.item(number))
                slot_of[number] = GONE

    def _hand_over(self, handovers: list[list[int]], t: float) -> None:
        starts = [self._start_of_track(source, t) for source, _ in handovers]
        for index in range(min(starts), len(self._frames)):
            frame = self._frames[index]
            for numbers in (frame.who, *frame.rows):
                before = numbers.copy()
                for (source, target), start in zip(handovers, starts, strict=True):
                    numbers[before == source] = target if index >= start else source

    def _start_of_track(self, number: int, t: float) -> int:
        """Return the frame of the greatest break in someone's latest positions, or their first."""
        start, greatest = len(self._frames), -inf
        later: tuple[int, float, list[float]] | None = None
        for index in range(len(self._frames) - 1, self._born[number] - 1, -1):
            frame = self._frames[index]
            if not (places := frame.xy[frame.who == number].tolist()):
                continue
            if later:
                size = dist(places[0], later[2]) + GAP_METRES * (later[1] - frame.t)
                greatest, start = max((greatest, start), (size, later[0]))
            if t - frame.t > REACH_SECONDS:
                return start
            later = index, frame.t, places[0]
        return later[0] if later else start
