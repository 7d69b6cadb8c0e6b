"""Who is in view: gives each track a slot from its birth to its end."""

import heapq
from collections import Counter, OrderedDict
from collections.abc import Iterator
from itertools import repeat

import numpy as np

from streamact.core.arrays import Ints, grown
from streamact.core.frame import TrackId
from streamact.core.limits import MAX_TRACKS
from streamact.core.message import Ids
from streamact.core.sighting import GONE, Person, Sighting
from streamact.tracking import matching
from streamact.tracking.ground.intake import class_name
from streamact.tracking.ground.rows import Rows
from streamact.tracking.ids import track_id

_SKIPS = {
    matching.BAD_POSITION: "bad_position",
    matching.DUPLICATE: "duplicate_id",
    matching.OUTLIER: "outlier",
}
_BREAKS = {matching.JUMPED: "jump", matching.RECLASSED: "class_changed"}
_REMEMBERED_IDS = 4096  # of tracks that have left, only to count those that come back
_FIRST_SLOTS = 16
_NOBODY = np.empty(0, np.int64)
_NO_HANDOVERS = np.empty((0, 2), np.int64)
_VACANT = Person("", "", GONE)


class Roster:
    def __init__(self, skipped: Counter[str], broken: Counter[str], numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self.slot_of: dict[TrackId, int] = {}
        self.row_slots = _NOBODY  # of the last frame's rows; -1 for those skipped
        self.people = [_VACANT] * _FIRST_SLOTS
        self.last_xy = np.zeros((_FIRST_SLOTS, 2))
        self._last_seen = np.zeros(_FIRST_SLOTS)
        self._live = np.zeros(_FIRST_SLOTS, np.bool_)
        self._is_person = np.zeros(_FIRST_SLOTS, np.bool_)
        self._motion = np.zeros((_FIRST_SLOTS, matching.MOTION_COLUMNS))
        self._free = list(range(_FIRST_SLOTS))  # a heap, which keeps the slots in use compact
        self._ended: list[int] = []
        self._departed: OrderedDict[TrackId, None] = OrderedDict()
        self._row_ids: Ids = _NOBODY
        self._skipped = skipped
        self._broken = broken

    def knows_any(self, ids: Ids) -> bool:
        return not self.slot_of.keys().isdisjoint(ids)

    def end_all(self) -> None:
        """End every track. The next sighting reports them."""
        for slot in list(self.slot_of.values()):
            self._end(slot)
        self.row_slots = self._row_ids = _NOBODY

    def see(self, rows: Rows, patience: float) -> Sighting:
        """Take a frame later than the last. Tracks unseen for over `patience` seconds end."""
        t, ids, xy, noise, row_is_person, *_ = rows
        slots = self._look_up(ids)
        verdicts = np.empty(len(ids), np.int64)
        tracks = self._live, self._is_person, self._last_seen, self.last_xy, self._motion
        odd, overdue = matching.match(t, patience, slots, xy, row_is_person, *tracks, verdicts)
        if overdue:
            self._end_unseen(t, patience)
        born = ended = _NOBODY
        self.row_slots, self._row_ids = slots, ids
        if odd:
            born = self._settle(rows, slots, verdicts)
            if len(born) < odd:
                slots, xy, noise = slots[slots >= 0], xy[slots >= 0], noise[slots >= 0]
        if self._ended:
            ended = np.array(self._ended, np.int64)
            while self._ended:
                heapq.heappush(self._free, self._ended.pop())
        by_slot = self.people, self._live, self._is_person, self._last_seen, self.last_xy
        return Sighting(t, slots, xy, noise, born, ended, _NO_HANDOVERS, *by_slot)

    def _look_up(self, ids: Ids) -> Ints:
        if isinstance(ids, list):
            slots = np.fromiter(map(self.slot_of.get, ids, repeat(-1)), np.int64, len(ids))
        else:
            old_ids = _NOBODY if isinstance(self._row_ids, list) else self._row_ids
            slots = np.empty(len(ids), np.int64)
            matching.carry_over(old_ids, self.row_slots, ids, slots)
        for row in (slots < 0).nonzero()[0].tolist():
            if (id := track_id(ids[row])) is not None:  # it may be known in another form, or hidden
                slots[row] = self.slot_of.get(id, -1)
        return slots

    def _end_unseen(self, t: float, patience: float) -> None:
        for slot in (self._live & (t - self._last_seen > patience)).nonzero()[0].tolist():
            self._end(slot)
            self._departed[self.people[slot].id] = None
            if len(self._departed) > _REMEMBERED_IDS:
                self._departed.popitem(last=False)

    def _settle(self, rows: Rows, slots: Ints, verdicts: Ints) -> Ints:
        """Skip each row that does not continue a track, or start one with it. Returns the born."""
        born = []
        for row in verdicts.nonzero()[0].tolist():
            verdict = int(verdicts[row])
            if verdict in _BREAKS:
                self._broken[_BREAKS[verdict]] += 1
                self._end(int(slots[row]))
            slots[row] = -1
            if (id := track_id(rows.ids[row])) is None:
                self._skipped["missing_id"] += 1
            elif verdict in _SKIPS:
                self._skipped[_SKIPS[verdict]] += 1
            elif id in self.slot_of:
                self._skipped["duplicate_id"] += 1
            elif len(self.slot_of) >= MAX_TRACKS:
                self._skipped["too_many_tracks"] += 1
            else:
                slots[row] = slot = self._start(id, rows, row)
                born.append(slot)
        return np.array(born, np.int64)

    def _start(self, id: TrackId, rows: Rows, row: int) -> int:
        if id in self._departed:
            del self._departed[id]
            self._broken["id_reused"] += 1
        if not self._free:
            self._grow()
        slot = self.slot_of[id] = heapq.heappop(self._free)
        classes = rows.message.classes
        kind = class_name(classes[row if rows.kept is None else rows.kept[row]]) if classes else ""
        self.people[slot] = Person(f"p{next(self._numbers)}", id, slot, kind)
        self._live[slot] = True
        self._is_person[slot] = rows.is_person[row] if len(rows.is_person) else True
        self._last_seen[slot] = rows.t
        self.last_xy[slot] = rows.xy[row]
        self._motion[slot] = np.nan
        self._motion[slot, matching.CLASS_SEEN] = rows.t
        return slot

    def _end(self, slot: int) -> None:
        del self.slot_of[self.people[slot].id]
        self.people[slot].slot = GONE
        self._live[slot] = False
        self._ended.append(slot)

    def _grow(self) -> None:
        before = len(self.people)
        size = before + before // 2
        self.people += [_VACANT] * (size - before)
        self._free += range(before, size)
        self._live = grown(self._live, size)
        self._is_person = grown(self._is_person, size)
        self._last_seen = grown(self._last_seen, size)
        self.last_xy = grown(self.last_xy, size)
        self._motion = grown(self._motion, size)
