"""Cuts tracks into steps of about one stride, the same way in training and live.

Counting evidence by distance makes it independent of the frame rate, and a pause costs nothing.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamact.arrays import Floats, Ints
from streamact.jit import kernel, step

# A step is a row of these. PACE is the log of its speed over the site's usual speed, and LENGTH
# is in strides. A track's first row is its first sighting, a step of no length.
X, Y, MID_X, MID_Y, HEADING_X, HEADING_Y, PACE, LENGTH = range(8)
STEP_COLUMNS = 8

STRIDES_PER_TRACK = 32
NOISES_PER_STRIDE = 4.0  # a shorter stride would take jitter for a heading
SLOWEST = 1 / 8  # of the usual speed; slower than this is a pause


class Scale(NamedTuple):
    """A site's own units: every other length and time in the model is a multiple of these."""

    stride: float  # metres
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
    """Find the stride and usual speed of tracks given as rows of t, x, y, three or more each."""
    reach = np.sort([np.hypot(*np.ptp(track[:, 1:], axis=0)) for track in tracks])
    # Weighted by distance, so that any number of people standing about changes nothing; capped,
    # so that a few wild points do not either.
    weight = np.cumsum(np.minimum(reach, reach[int(0.98 * (len(reach) - 1))]))
    usual_reach = reach[np.searchsorted(weight, weight[-1] / 2)]
    # Under white noise the median second difference is 2.88 standard deviations long.
    bends = np.concatenate([np.diff(track[:, 1:], 2, axis=0) for track in tracks])
    noise = np.median(np.hypot(*bends.T)) / 2.88
    stride = float(max(usual_reach / STRIDES_PER_TRACK, NOISES_PER_STRIDE * noise, 1e-6))
    # With so low a usual speed, nothing counts as a pause.
    crawl = Scale(stride, 1e-9)
    table = cut(tracks, crawl).table
    paces = table[table[:, LENGTH] > 0, PACE]
    return Scale(stride, crawl.speed * math.exp(np.median(paces)) if len(paces) else 1.0)


def cut(tracks: Sequence[Floats], scale: Scale) -> Steps:
    points = np.ascontiguousarray(np.concatenate(tracks), dtype=np.float64)
    ends = np.cumsum([len(track) for track in tracks])
    table = np.zeros((len(points), STEP_COLUMNS))
    bounds = np.zeros(len(tracks) + 1, np.int64)
    _cut(points, ends, scale, np.zeros(3), table, bounds)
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
    anchor[0], anchor[1], anchor[2] = t, x, y


@step
def take_step(scale: Scale, anchor: Floats, t: float, x: float, y: float, out: Floats) -> bool:
    """If the track has gone far enough from `anchor` (t, x, y), write that step to `out`."""
    seconds, dx, dy = t - anchor[0], x - anchor[1], y - anchor[2]
    # Given long enough, jitter alone covers one stride, so a pause takes two to end.
    paused = seconds * scale.speed * SLOWEST > scale.stride
    needed = 2 * scale.stride if paused else scale.stride
    if dx * dx + dy * dy < needed * needed or seconds <= 0:
        return False
    metres = math.hypot(dx, dy)
    set_off(anchor, t, x, y, out)
    out[MID_X], out[MID_Y] = x - dx / 2, y - dy / 2
    out[HEADING_X], out[HEADING_Y] = dx / metres, dy / metres
    out[PACE] = math.log(max(metres / seconds / scale.speed, SLOWEST))
    out[LENGTH] = metres / scale.stride
    return True
