"""Everyone who is followed, seen or hidden, and the sightings that tell of them."""

import numpy as np

from streamact.core.arrays import Floats, Ints, grown
from streamact.core.compiled.jit import kernel
from streamact.core.frame import TrackId
from streamact.core.sighting import GONE, Person, Sighting
from streamact.tracking.slots import SlotPool

_NONE = np.empty(0, np.int64)
_NO_HANDOVERS = np.empty((0, 2), np.int64)
VACANT = Person("", "", GONE)


class People:
    """Gathers births, ends and handovers until the next sighting. Its arrays are by slot."""

    def __init__(self) -> None:
        self.by_slot: list[Person] = []
        self.live = np.zeros(0, np.bool_)
        self.is_person = np.zeros(0, np.bool_)
        self.is_new = np.zeros(0, np.bool_)  # No sighting has told of them yet.
        self.last_seen = np.zeros(0)
        self.last_xy = np.zeros((0, 2))
        self.t = 0.0  # of the last sighting
        self.renamed: list[Person] = []  # those whose id has changed; the reader empties it
        self._pool = SlotPool(self._grow)
        self._born: list[int] = []
        self._handovers: list[tuple[int, int]] = []

    def admit(self, name: str, id: TrackId, kind: str, is_person: bool) -> int:
        slot = self._pool.take()
        self.by_slot[slot] = Person(name, id, slot, kind)
        self.live[slot], self.is_new[slot], self.is_person[slot] = True, True, is_person
        self._born.append(slot)
        return slot

    def rename(self, slot: int, id: TrackId) -> None:
        """Give someone the tracker's latest id for them."""
        if (person := self.by_slot[slot]).id != id:
            person.id = id
            self.renamed.append(person)

    def hand_over(self, source: int, target: int) -> None:
        self._handovers.append((source, target))

    def end(self, slot: int) -> None:
        self.live[slot], self.by_slot[slot].slot = False, GONE
        self._pool.release(slot)

    def end_all(self) -> None:
        for slot in self.live.nonzero()[0].tolist():
            self.end(slot)

    def names(self, slots: Ints) -> list[str]:
        return ["" if slot == GONE else self.by_slot[slot].name for slot in slots.tolist()]

    def sighting(self, t: float, slots: Ints, xy: Floats, noise: Floats) -> Sighting:
        self.t = t
        _note_seen(t, slots, xy, self.last_seen, self.last_xy)
        born, ended, handovers = self._born, self._pool.recycle(), self._handovers
        self._born, self._handovers = [], []
        if born:
            self.is_new[born] = False
        if born and ended and (unseen := set(born).intersection(ended)):  # They came to nothing.
            born, ended = ([slot for slot in each if slot not in unseen] for each in (born, ended))
            handovers = [pair for pair in handovers if unseen.isdisjoint(pair)]
        return Sighting(
            t,
            slots,
            xy,
            noise,
            np.array(born) if born else _NONE,
            np.array(ended) if ended else _NONE,
            np.array(handovers) if handovers else _NO_HANDOVERS,
            self.by_slot,
            self.live,
            self.is_person,
            self.last_seen,
            self.last_xy,
        )

    def _grow(self, size: int) -> None:
        self.by_slot += [VACANT] * (size - len(self.by_slot))
        self.live = grown(self.live, size)
        self.is_new = grown(self.is_new, size)
        self.is_person = grown(self.is_person, size)
        self.last_seen = grown(self.last_seen, size)
        self.last_xy = grown(self.last_xy, size)


@kernel
def _note_seen(t: float, slots: Ints, xy: Floats, last_seen: Floats, last_xy: Floats) -> None:
    for row, slot in enumerate(slots):
        last_seen[slot], last_xy[slot, 0], last_xy[slot, 1] = t, xy[row, 0], xy[row, 1]
