"""Puts frames together again where each message holds only some of the people.

Radio tags each report on a clock of their own, and some trackers read the clock for every row.
A frame is then complete when an id comes round again.
"""

from typing import Any

import numpy as np

from streamact.core.arrays import Floats
from streamact.core.message import Ids, Message

SAME_MOMENT = 0.002  # seconds
LONGEST_FRAME = 2.0  # seconds over which the parts of one frame may be spread
RUN_TO_SWITCH = 3  # A feed is split after so many parts in a row, and whole after so many wholes.


class FrameAssembler:
    """Passes whole frames straight on. `per_second` is the unit of the messages' times."""

    def __init__(self, per_second: float) -> None:
        self._same_moment, self._longest = SAME_MOMENT * per_second, LONGEST_FRAME * per_second
        self.is_split = False
        self._run = 0
        self._last = Message(np.nan, [])
        self._earliest = -np.inf  # The rest of a frame whose first part went alone comes after it.
        self._parts: list[Message] = []
        self._ids: set[Any] = set()  # of the frame that is being gathered
        self._earlier: dict[Any, tuple[float, Floats]] = {}  # time and place in the frame before

    def take(self, message: Message) -> list[Message]:
        """Return the frames that are complete, which may not yet include this message."""
        last, self._last = self._last, message
        if not self.is_split:
            step = abs(message.t - last.t)
            is_part = step < self._longest and _are_others(message.ids, last.ids)
            self._run = self._run + 1 if is_part else 0
            if not is_part or (step > self._same_moment and self._run < RUN_TO_SWITCH):
                return [message]
            self.is_split, self._run, self._ids = True, 0, set(last.ids)
            self._earliest = last.t + self._same_moment
        began = self._parts[0].t if self._parts else message.t
        belongs = len(message.ids) and abs(message.t - began) < self._longest
        fits = not self._parts or _shape(message) == _shape(self._parts[0])
        done = []
        if not (belongs and fits and self._ids.isdisjoint(message.ids)):
            self._run = self._run + 1 if len(self._parts) <= 1 else 0
            done = self.flush()
        if self._run >= RUN_TO_SWITCH:
            self.is_split, self._run = False, 0
        if not (self.is_split and len(message.ids) and np.isfinite(message.t)):
            return [*done, message]
        self._parts.append(message)
        self._ids.update(message.ids)
        return done

    def flush(self) -> list[Message]:
        parts, self._parts, self._ids = self._parts, [], set()
        if not parts:
            return []
        first = parts[0]
        ids = [id for part in parts for id in part.ids]
        t, self._earliest = max(first.t, self._earliest), -np.inf
        frame = Message(t, ids, feed=first.feed, seq=parts[-1].seq, parts=parts)
        for name in ("xy", "boxes", "scores"):
            if getattr(first, name) is not None:
                setattr(frame, name, np.concatenate([getattr(part, name) for part in parts]))
        if first.classes is not None:
            frame.classes = [kind for part in parts for kind in part.classes or ()]
        if frame.xy is not None:
            self._align(frame.t, ids, [part.t for part in parts for _ in part.ids], frame.xy)
        return [frame]

    def _align(self, t: float, ids: list[Any], times: list[float], xy: Floats) -> None:
        """Move each position back along its last step, to where it was at time `t`."""
        earlier = self._earlier
        self._earlier = dict(zip(ids, zip(times, xy.copy(), strict=True), strict=True))
        for row, (id, own) in enumerate(zip(ids, times, strict=True)):
            if id in earlier and earlier[id][0] <= t < own - self._same_moment:
                then, place = earlier[id]
                xy[row] += (place - xy[row]) * (own - t) / (own - then)


def _are_others(ids: Ids, before: Ids) -> bool:
    if not (len(ids) and len(before)) or ids[0] == before[0] or ids[-1] == before[-1]:
        return False
    return ids[0] not in before and set(ids).isdisjoint(before)


def _shape(message: Message) -> list[bool]:
    return [part is None for part in (message.xy, message.boxes, message.classes, message.scores)]
