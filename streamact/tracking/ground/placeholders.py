"""Finds the rows that stand for nobody, such as the empty slots that a radar reports at (0, 0)."""

import numpy as np

from streamact.core.arrays import Bools, Floats
from streamact.core.compiled.jit import kernel
from streamact.core.message import Message

# What sensors put in both coordinates of an empty slot.
_SENTINELS = np.array([0.0, -1.0, 99.0, -99.0, 999.0, -999.0, 9999.0, -9999.0, 65535.0, -32768.0])
_LEAP = 1.0  # in the feed's own units


class Placeholders:
    """Someone can be at (0, 0), so it is believed until two ids share it or one leaps there."""

    def __init__(self) -> None:
        self._known = np.empty(0)
        self._before: Message | None = None

    def find(self, message: Message, by_box: bool) -> Bools | None:
        """Mark the rows to skip, or return None if there are none."""
        if by_box and (boxes := message.boxes) is not None:
            return (boxes[:, 2] <= boxes[:, 0]) | (boxes[:, 3] <= boxes[:, 1])
        xy, before, self._before = message.xy, self._before, message
        if xy is None or not _any_sentinel(xy, _SENTINELS):
            return None
        value = np.where(xy[:, 0] == xy[:, 1], xy[:, 0], np.nan)
        for sentinel in np.setdiff1d(np.intersect1d(value, _SENTINELS), self._known).tolist():
            ids = {message.ids[row] for row in np.flatnonzero(value == sentinel)} - {None, -1}
            if len(ids) > 1 or (before and _leapt(before, message, ids, sentinel)):
                self._known = np.append(self._known, sentinel)
        return np.isin(value, self._known)


def _leapt(before: Message, message: Message, ids: set[object], sentinel: float) -> bool:
    if before.xy is None or not 0 < message.t - before.t <= 0.25:
        return False
    places = (xy for id, xy in zip(before.ids, before.xy, strict=True) if id in ids)
    return any(np.hypot(*xy - sentinel) > _LEAP + 10 * (message.t - before.t) for xy in places)


@kernel
def _any_sentinel(xy: Floats, sentinels: Floats) -> bool:
    found = False
    for row in range(len(xy)):
        for k in range(len(sentinels) if xy[row, 0] == xy[row, 1] else 0):
            found |= xy[row, 0] == sentinels[k]
    return found
