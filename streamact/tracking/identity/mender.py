"""Follows the people behind one tracker's tracks."""

from collections import Counter
from collections.abc import Callable
from math import inf

import numpy as np

from streamact.core.arrays import Ints, grown
from streamact.core.compiled.records import NOBODY
from streamact.core.frame import TrackId
from streamact.core.sighting import GONE, Sighting
from streamact.tracking.clock import FIRST_PERIOD
from streamact.tracking.ground.rows import Rows
from streamact.tracking.identity.advance import Arrays, advance
from streamact.tracking.identity.exits import SQUARE, SQUARES
from streamact.tracking.identity.parameters import Parameters, as_record, default_parameters
from streamact.tracking.identity.tracklets import FEED, REPAIRS, TRACKLET
from streamact.tracking.people import People
from streamact.tracking.tracks.roster import Roster

_NO_BOXES, _NONE = np.empty((0, 4)), np.empty(0, np.int64)


class Mender:
    """`name_for` names a new person, given the tracker's id for them."""

    def __init__(
        self,
        roster: Roster,
        name_for: Callable[[TrackId], str],
        fixed_ids: bool = False,
        parameters: Parameters | None = None,
    ) -> None:
        self.people = People()
        self._roster, self._name_for, self._fixed_ids = roster, name_for, fixed_ids
        self._parameters = parameters or default_parameters()
        self._repairs = Counter[str]()  # of earlier states
        self._origin: float | None = None  # the time of the first frame
        self._used = 0  # tracklets
        self.current = _NONE
        self._changes = self._gone = _NONE  # for `advance` to fill
        self._start(has_boxes=False)

    def see(self, rows: Rows, tracks: Ints, least_wait: float, period: float) -> Sighting:
        """Take the rows that the roster believes, and their tracks."""
        if len(tracks) and (rows.boxes is not None) != self._has_boxes:
            self._start_again(has_boxes=rows.boxes is not None)
        if self._origin is None:
            self._origin = rows.t
        roster, slots = self._roster, np.empty(len(tracks), np.int64)
        # Kernels cannot grow arrays, and each row may begin a tracklet.
        if self._used + len(tracks) > len(self._ids) or len(roster.ids) > len(self.current):
            self._make_room((self._used + len(tracks)) * 5 // 4)
        # Whole microseconds since the first frame, so that a clock's origin changes no digit.
        times = round((rows.t - self._origin) * 1e6) / 1e6, period or FIRST_PERIOD, least_wait
        boxes = _NO_BOXES if rows.boxes is None else rows.boxes
        given = times, roster.tracks, roster.leapt, tracks, rows.xy, boxes, rows.noise
        changed, ended, self._used, self.slack = advance(
            self.arrays, *given, slots, self._changes, self._gone
        )
        if changed:
            self._apply(self._changes[:changed], rows, tracks, slots)
        for slot in self._gone[:ended].tolist() if ended else ():
            self.people.end(slot)
        return self.people.sighting(rows.t, slots, rows.xy, rows.noise)

    def repairs(self) -> Counter[str]:
        """Count what has been put right so far, by kind."""
        return self._repairs + Counter({kind: self._feed[kind].item() for kind in REPAIRS})

    def memory(self, least_wait: float) -> float:
        """Return the longest that anyone is waited for."""
        return max(self._longest_wait, least_wait)

    def slot_of(self, id: TrackId | None) -> int:
        track = self._roster.slot_of.get(id) if id is not None else None
        return GONE if track is None else self._shown_as.item(self.current[track])

    def forget_ids(self) -> None:
        """Go by position alone across this frame, where everyone's track ends and nobody leaves."""
        if not self._fixed_ids:
            self._roster.forget_ids()
            self._feed["restarted"] = True

    def end_all(self) -> None:
        self._start_again(self._has_boxes)

    def _start_again(self, has_boxes: bool) -> None:
        self.people.end_all()
        self._repairs = self.repairs()
        self._start(has_boxes)

    def _apply(self, changes: Ints, rows: Rows, tracks: Ints, slots: Ints) -> None:
        people, roster = self.people, self._roster
        for index, row, was_shown_as, head in changes.tolist():
            slot = self._person.item(head)
            if row != NOBODY:
                id = self._ids[index] = roster.ids[tracks.item(row)]
                if slot == NOBODY:
                    is_person = self._is_person.item(index)
                    slot = people.admit(self._name_for(id), id, rows.kind(row), is_person)
                    self._person[head] = slot
                slots[row] = slot
            elif slot != NOBODY:  # They are hidden, and were last seen elsewhere than was thought.
                last = self.tracklets[index]
                people.last_seen[slot] = (self._origin or 0) + last["t"]
                people.last_xy[slot] = last["x"], last["y"]
            self._shown_as[index] = slot
            if slot != NOBODY:
                people.rename(slot, self._ids[index])
                if was_shown_as != NOBODY:
                    people.hand_over(was_shown_as, slot)

    def _start(self, has_boxes: bool) -> None:
        self._has_boxes, self._used, self._origin = has_boxes, 0, None
        self.slack = 0.0  # the metres by which this feed's positions are known to leap
        self._ids: list[TrackId] = []  # the tracker's, by tracklet
        self._numbers = numbers = as_record(self._parameters["boxes" if has_boxes else "points"])
        self._longest_wait = numbers["longest_wait"].item()
        self._feed = feed = np.zeros(1, FEED)
        feed["axes"], feed["fixed_ids"] = 4 if has_boxes else 2, self._fixed_ids
        feed["noise"], feed["speed"] = numbers["first_noise"], numbers["first_speed"]
        feed["left"], feed["right"] = inf, -inf
        self._squares = np.zeros(SQUARES, SQUARE)
        self.tracklets, self.current = np.zeros(0, TRACKLET), _NONE
        self._make_room(0)

    def _make_room(self, size: int) -> None:
        size = max(size, len(self.tracklets))
        self.tracklets = tracklets = grown(self.tracklets, size)
        self.current = grown(self.current, len(self._roster.ids))
        self.arrays: Arrays = tracklets, self.current, self._squares, self._feed, self._numbers
        self._person, self._shown_as = tracklets["person"], tracklets["shown_as"]
        self._is_person = tracklets["is_person"]
        self._ids += [""] * (len(tracklets) - len(self._ids))
        self._changes = np.empty((len(tracklets), 4), np.int64)
        self._gone = np.empty(len(tracklets) + 1, np.int64)
