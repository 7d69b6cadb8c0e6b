"""Follows the people behind one tracker's tracks."""

from collections import Counter
from collections.abc import Callable
from math import inf

import numpy as np

from streamact.core.arrays import Ints, grown
from streamact.core.frame import TrackId
from streamact.core.records import NOBODY
from streamact.core.sighting import GONE, Sighting
from streamact.tracking.clock import FIRST_PERIOD
from streamact.tracking.ground.rows import Rows
from streamact.tracking.identity.cutting import cut
from streamact.tracking.identity.exits import SQUARE, SQUARES
from streamact.tracking.identity.linking import expire, link
from streamact.tracking.identity.overlaps import count_overlaps
from streamact.tracking.identity.parameters import Parameters, as_record, default_parameters
from streamact.tracking.identity.tracklets import FEED, REPAIRS, ROUGH_SHARE, TRACKLET, State
from streamact.tracking.people import People
from streamact.tracking.tracks.roster import Roster

_SLACK = 20.0  # times a rough feed's usual wild step is still no reason to drop a row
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
        self._origin: float | None = None  # the time of the state's first frame
        self._gone = _NONE
        self.state = self._new_state(has_boxes=False)

    def see(self, rows: Rows, tracks: Ints, least_wait: float, period: float) -> Sighting:
        """Take the rows that the roster believes, and their tracks."""
        if len(tracks) and (rows.boxes is not None) != self._has_boxes:
            self._start_again(has_boxes=rows.boxes is not None)
        if self._origin is None:
            self._origin = rows.t
        s, roster = self._with_room(len(tracks)), self._roster
        # Whole microseconds since the first frame, so that a clock's origin changes no digit.
        s.feed["t"] = round((rows.t - self._origin) * 1e6) / 1e6
        s.feed["period"] = period or FIRST_PERIOD
        boxes, overlaps, slots = _NO_BOXES, _NONE, np.empty_like(tracks)
        if rows.boxes is not None and len(tracks):
            boxes, overlaps = rows.boxes, count_overlaps(rows.boxes)
        given = tracks, roster.serials, roster.is_person, rows.xy, boxes, overlaps
        if cut(s, least_wait, *given, slots):
            self._apply(*link(s, least_wait), rows, tracks, slots)
        for serial in roster.leapt if self._fixed_ids else ():  # A tag is in one place at a time.
            s.tracklets["expires"][s.tracklets["track"] == serial] = -inf
        if count := expire(s, self._gone):
            for slot in self._gone[:count].tolist():
                self.people.end(slot)
        return self.people.sighting(rows.t, slots, rows.xy, rows.noise)

    def repairs(self) -> Counter[str]:
        """Count what has been put right so far, by kind."""
        return self._repairs + Counter({kind: int(self.state.feed[kind]) for kind in REPAIRS})

    @property
    def slack(self) -> float:
        """The metres by which this feed's positions are known to leap."""
        feed = self.state.feed
        return _SLACK * float(feed["wild_error"]) if feed["wild_share"] > ROUGH_SHARE else 0.0

    def memory(self, least_wait: float) -> float:
        """Return the longest that anyone is waited for."""
        return max(self._longest_wait, least_wait)

    def slot_of(self, id: TrackId | None) -> int:
        track = self._roster.slot_of.get(id) if id is not None else None
        return (
            GONE
            if track is None
            else int(self.state.tracklets[self.state.current[track]]["shown_as"])
        )

    def forget_ids(self) -> None:
        """Go by position alone across this frame, where everyone's track ends and nobody leaves."""
        if not self._fixed_ids:
            self._roster.forget_ids()
            self.state.feed["restarted"] = True

    def end_all(self) -> None:
        self._start_again(self._has_boxes)

    def _start_again(self, has_boxes: bool) -> None:
        self.people.end_all()
        self._repairs, self.state = self.repairs(), self._new_state(has_boxes)

    def _apply(self, changes: Ints, merged: Ints, rows: Rows, tracks: Ints, slots: Ints) -> None:
        people, roster, tracklets = self.people, self._roster, self.state.tracklets
        for index, row, was_shown_as, head in changes.tolist():
            last, slot = tracklets[index], int(tracklets[head]["person"])
            if row != NOBODY:
                track = tracks.item(row)
                id = self._ids[index] = roster.ids[track]
                if slot == NOBODY:
                    slot = people.admit(self._name_for(id), id, rows.kind(row), last["is_person"])
                    tracklets[head]["person"] = slot
                slots[row] = slot
            elif slot != NOBODY:  # They are hidden, and were last seen elsewhere than was thought.
                people.last_seen[slot] = (self._origin or 0) + last["t"]
                people.last_xy[slot] = last["x"], last["y"]
            last["shown_as"] = slot
            if slot != NOBODY:
                people.rename(slot, self._ids[index])
                if was_shown_as != NOBODY:
                    people.hand_over(was_shown_as, slot)
        for slot in merged.tolist():
            people.end(slot)

    def _new_state(self, has_boxes: bool) -> State:
        self._has_boxes = has_boxes
        self._origin = None
        self._ids: list[TrackId] = []  # the tracker's, by tracklet
        self._gone = _NONE
        parameters = as_record(self._parameters["boxes" if has_boxes else "points"])
        self._longest_wait = float(parameters["longest_wait"])
        feed = np.zeros(1, FEED)[0]
        feed["axes"], feed["fixed_ids"] = 4 if has_boxes else 2, self._fixed_ids
        feed["noise"], feed["speed"] = parameters["first_noise"], parameters["first_speed"]
        feed["left"], feed["right"] = inf, -inf
        return State(np.zeros(0, TRACKLET), _NONE, np.zeros(SQUARES, SQUARE), feed, parameters)

    def _with_room(self, rows: int) -> State:
        """Kernels cannot grow arrays, and each row may begin a tracklet."""
        s = self.state
        if len(s.tracklets) < (needed := s.feed["used"] + rows):
            s = self.state = s._replace(tracklets=grown(s.tracklets, needed * 5 // 4))
            self._ids += [""] * (len(s.tracklets) - len(self._ids))
            self._gone = np.empty(len(s.tracklets), np.int64)
        if len(s.current) < len(self._roster.ids):
            s = self.state = s._replace(current=grown(s.current, len(self._roster.ids)))
        return s
