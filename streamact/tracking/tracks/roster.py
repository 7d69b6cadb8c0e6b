"""The tracker's own tracks: gives each id a slot for as long as its rows can be believed."""

from collections import Counter, OrderedDict
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Ints, grown
from streamact.core.compiled.records import Record
from streamact.core.frame import TrackId
from streamact.core.limits import MAX_TRACKS
from streamact.core.message import Ids
from streamact.tracking.ground.rows import Rows
from streamact.tracking.slots import SlotPool
from streamact.tracking.tracks import matching
from streamact.tracking.tracks.ids import track_id

_SKIPS = {
    matching.BAD_POSITION: "bad_position",
    matching.DUPLICATE: "duplicate_id",
    matching.OUTLIER: "outlier",
}
_BREAKS = {matching.JUMPED: "jump", matching.RECLASSED: "class_changed"}
_REMEMBERED_IDS = 4096  # of tracks that have left, only to count those that come back
_NONE = np.empty(0, np.int64)


class Tracks(NamedTuple):
    """The rows of a frame that are believed."""

    rows: Ints | None  # which they are, or None if all
    slots: Ints


class Roster:
    def __init__(self, skipped: Counter[str], broken: Counter[str]) -> None:
        self.slot_of: dict[TrackId, int] = {}
        self.leapt = _NONE  # the serial numbers of the tracks that the last frame broke
        self.ids: list[TrackId] = []  # by slot
        self._tracks_as(np.zeros(0, matching.TRACK))
        self._pool = SlotPool(self._grow)
        self._next_serials = count(1)
        self._row_ids: Ids = _NONE  # of the last frame
        self._row_slots = _NONE
        self._departed: OrderedDict[TrackId, None] = OrderedDict()
        self._skipped = skipped
        self._broken = broken

    def knows_any(self, ids: Ids) -> bool:
        return not self.slot_of.keys().isdisjoint(ids)

    def forget_ids(self) -> None:
        for slot in list(self.slot_of.values()):
            self._end(slot)
        self._row_slots = self._row_ids = _NONE

    def see(self, rows: Rows, memory: float, patience: float, slack: float) -> Tracks:
        """Take a frame later than the last.

        An id that is unseen for `memory` seconds is forgotten, and a track that has had another
        class for `patience` seconds starts again.
        """
        self.leapt = _NONE
        slots, verdicts = self._look_up(rows.ids), np.empty(len(rows.ids), np.int64)
        given = rows.t, memory, patience, slack, slots, rows.xy, rows.noise, rows.is_person
        odd, overdue = matching.match(*given, self.tracks, verdicts, self._overdue)
        for slot in self._overdue[:overdue].tolist() if overdue else ():
            self._end(slot)
            self._departed[self.ids[slot]] = None
            if len(self._departed) > _REMEMBERED_IDS:
                self._departed.popitem(last=False)
        self._row_slots, self._row_ids = slots, rows.ids
        skipped = self._settle(rows, slots, verdicts) if odd else 0
        self._pool.recycle()
        if not skipped:
            return Tracks(None, slots)
        kept = (slots >= 0).nonzero()[0]
        return Tracks(kept, slots[kept])

    def _look_up(self, ids: Ids) -> Ints:
        if isinstance(ids, list):
            slots = np.fromiter(map(self.slot_of.get, ids, repeat(-1)), np.int64, len(ids))
        else:
            old_ids = _NONE if isinstance(self._row_ids, list) else self._row_ids
            slots = np.empty(len(ids), np.int64)
            if not matching.carry_over(old_ids, self._row_slots, ids, slots):
                return slots
        for row in (slots < 0).nonzero()[0].tolist():
            if (id := track_id(ids[row])) in self.slot_of:  # It was hidden, or had another form.
                slots[row] = self.slot_of[id]
        return slots

    def _settle(self, rows: Rows, slots: Ints, verdicts: Ints) -> int:
        """Start a track with each row that continues none, or skip it. Counts the skipped."""
        skipped, leapt = 0, []
        for row in verdicts.nonzero()[0].tolist():
            verdict, id = verdicts.item(row), track_id(rows.ids[row])
            if verdict in _BREAKS:
                self._broken[_BREAKS[verdict]] += 1
                leapt.append(self._serials.item(slots[row]))
                self._end(slots.item(row))
            if id is None:
                cause = "missing_id"
            elif verdict in _SKIPS:
                cause = _SKIPS[verdict]
            elif id in self.slot_of:
                cause = "duplicate_id"
            elif len(self.slot_of) >= MAX_TRACKS:
                cause = "too_many_tracks"
            else:
                slots[row] = self._start(id)
                continue
            slots[row], skipped = -1, skipped + 1
            self._skipped[cause] += 1
        matching.begin(rows.t, slots, rows.xy, rows.is_person, self.tracks, verdicts)
        if leapt:
            self.leapt = np.array(leapt)
        return skipped

    def _start(self, id: TrackId) -> int:
        if id in self._departed:
            del self._departed[id]
            self._broken["id_reused"] += 1
        slot = self.slot_of[id] = self._pool.take()
        self.ids[slot], self._serials[slot] = id, next(self._next_serials)
        return slot

    def _end(self, slot: int) -> None:
        del self.slot_of[self.ids[slot]]
        self._live[slot] = False
        self._pool.release(slot)

    def _grow(self, size: int) -> None:
        self.ids += [""] * (size - len(self.ids))
        self._tracks_as(grown(self.tracks, size))

    def _tracks_as(self, tracks: Record) -> None:
        self.tracks, self._live, self._serials = tracks, tracks["live"], tracks["serial"]
        self._overdue = np.empty(len(tracks), np.int64)
