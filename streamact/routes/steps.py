"""Cuts tracks into steps of about one stride, the same way in training and live.

Counting evidence by distance makes it independent of the frame rate, and a pause costs nothing.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamact.arrays import Floats, Ints
from streamact.jit import kernel, step

# A step is a row of these. PACE is the log of its speed over the site's usual speed. LENGTH is in
# strides, and so is SLACK, by which the way walked was longer than that. A track's first row is
# its first sighting, a step of no length.
X, Y, MID_X, MID_Y, HEADING_X, HEADING_Y, PACE, LENGTH, SLACK = range(9)
STEP_COLUMNS = 9
# An anchor holds where a track's last step ended, and the way walked since, notch by notch.
_T, _X, _Y, _NOTCH_X, _NOTCH_Y, _WALKED = range(6)
ANCHOR_COLUMNS = 6

STRIDES_PER_TRACK = 32
NOTCHES_PER_STRIDE = 4
NOISES_PER_STRIDE = 4.0  # a shorter stride would take jitter for a heading,
NOISES_PER_NOTCH = 6.0  # and a shorter notch would take it for walking
SLOWEST = 1 / 8  # of the usual speed; slower than this is a pause


class Scale(NamedTuple):
    """A site's own units: every other length and time in the model is a multiple of these."""

    stride: float  # metres
    notch: float  # metres
    speed: float  # metres a second


class Steps(NamedTuple):
    """The steps of many tracks. Track `i` has rows `bounds[i]` up to `bounds[i + 1]`."""

    table: Floats
    bounds: Ints

    @property
    def counts(self) -> Ints:
        return np.diff(self.bounds)

    def track(self, index: int) -> Floats:
        return self.table[self.bounds[index] : self.bounds[index + 1]]

    def take(self, tracks: Ints) -> "Steps":
        counts = self.counts[tracks]
        bounds = np.concatenate([[0], np.cumsum(counts)])
        rows = np.arange(bounds[-1]) + np.repeat(self.bounds[tracks] - bounds[:-1], counts)
        return Steps(self.table[rows], bounds)

    def paths(self, points: int) -> Floats:
        """Return (tracks, points, 2): positions evenly spaced along each track."""
        # One stride is put between tracks, so that one interpolation serves them all.
        along = np.cumsum(np.maximum(self.table[:, LENGTH], self.table[:, LENGTH] == 0))
        at = np.linspace(along[self.bounds[:-1]], along[self.bounds[1:] - 1], points, axis=1)
        return np.stack([np.interp(at, along, self.table[:, axis]) for axis in (X, Y)], axis=-1)


def measure_scale(tracks: Sequence[Floats]) -> Scale:
    """Find the units of tracks given as rows of t, x, y."""
    points, counts = np.concatenate(tracks)[:, 1:], np.array([len(track) for track in tracks])
    starts = np.cumsum(counts) - counts
    sides = np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts)
    reach = np.sort(np.hypot(*sides.T))
    # Weighted by distance, so that people standing about change little; capped, so that a few
    # wild points do not either.
    weight = np.cumsum(np.minimum(reach, reach[int(0.98 * (len(reach) - 1))]))
    usual_reach = float(reach[np.searchsorted(weight, weight[-1] / 2)])
    owners = np.repeat(np.arange(len(tracks)), counts)
    bends = np.hypot(*np.diff(points, 2, axis=0)[owners[2:] == owners[:-2]].T)
    # Under white noise the median second difference is 2.88 standard deviations long.
    noise = float(np.median(bends)) / 2.88 if len(bends) else 0.0
    stride = max(usual_reach / STRIDES_PER_TRACK, NOISES_PER_STRIDE * noise, 1e-6)
    # At so low a usual speed, nothing counts as a pause.
    scale = Scale(stride, max(stride / NOTCHES_PER_STRIDE, NOISES_PER_NOTCH * noise), 1e-9)
    table = cut(tracks, scale).table
    paces = table[table[:, LENGTH] > 0, PACE]
    return scale._replace(speed=scale.speed * math.exp(np.median(paces)) if len(paces) else 1.0)


def cut(tracks: Sequence[Floats], scale: Scale) -> Steps:
    points = np.ascontiguousarray(np.concatenate(tracks), dtype=np.float64)
    ends = np.cumsum([len(track) for track in tracks])
    table = np.zeros((len(points), STEP_COLUMNS))
    bounds = np.zeros(len(tracks) + 1, np.int64)
    _cut(points, ends, scale, np.zeros(ANCHOR_COLUMNS), table, bounds)
    return Steps(table[: bounds[-1]].copy(), bounds)


@kernel
def _cut(
    points: Floats, ends: Ints, scale: Scale, anchor: Floats, table: Floats, bounds: Ints
) -> None:
    row = first = 0
    for track in range(len(ends)):
        for i in range(first, ends[track]):
            t, x, y = points[i, 0], points[i, 1], points[i, 2]
            if i == first:
                set_off(anchor, t, x, y, table[row])
                row += 1
            elif take_step(scale, anchor, t, x, y, table[row]):
                row += 1
        first = ends[track]
        bounds[track + 1] = row


@step
def set_off(anchor: Floats, t: float, x: float, y: float, out: Floats) -> None:
    """Write a track's first sighting to `out`, and measure its next step from there."""
    out[X], out[Y], out[MID_X], out[MID_Y], out[LENGTH] = x, y, x, y, 0.0
    anchor[_T], anchor[_X], anchor[_Y] = t, x, y
    anchor[_NOTCH_X], anchor[_NOTCH_Y], anchor[_WALKED] = x, y, 0.0


@step
def take_step(scale: Scale, anchor: Floats, t: float, x: float, y: float, out: Floats) -> bool:
    """If the track has gone far enough from its anchor, write that step to `out`."""
    seconds, dx, dy = t - anchor[_T], x - anchor[_X], y - anchor[_Y]
    from_notch = math.sqrt((x - anchor[_NOTCH_X]) ** 2 + (y - anchor[_NOTCH_Y]) ** 2)
    # Given long enough, jitter alone covers one stride, so a pause takes two to end.
    paused = seconds * scale.speed * SLOWEST > scale.stride
    needed = 2 * scale.stride if paused else scale.stride
    if dx * dx + dy * dy < needed * needed or seconds <= 0:
        if from_notch >= scale.notch:
            anchor[_NOTCH_X], anchor[_NOTCH_Y] = x, y
            anchor[_WALKED] += from_notch
        return False
    metres = math.sqrt(dx * dx + dy * dy)
    out[SLACK] = (anchor[_WALKED] + from_notch - metres) / scale.stride
    set_off(anchor, t, x, y, out)
    out[MID_X], out[MID_Y] = x - dx / 2, y - dy / 2
    out[HEADING_X], out[HEADING_Y] = dx / metres, dy / metres
    out[PACE] = math.log(max(metres / seconds / scale.speed, SLOWEST))
    out[LENGTH] = metres / scale.stride
    return True
