"""Cuts tracks into steps of about one stride, the same way in training and live.

Counting evidence by distance makes it independent of the frame rate, and a pause costs nothing.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import inlined, kernel
from streamact.core.compiled.records import Record, record

# A step is a row of these. A track's first row is its first sighting, a step of no length.
# Its motion: where, which way, and the log of its speed over the site's usual speed.
MID_X, MID_Y, HEADING_X, HEADING_Y, PACE = range(5)
# Its course, in the same form: where it ends, and the track's net motion on the way there.
COURSE = 5
X, Y = COURSE + MID_X, COURSE + MID_Y
# When it ends, its length in strides, and the strides that it counts for towards misfit.
T, LENGTH, WEIGHT = 10, 11, 12
# Of the track so far: the strides walked, and its looping. That is the most by which the path
# within one step was longer than the step, up to one stride.
WALKED, LOOPING = 13, 14
STEP_COLUMNS = 15

# The fields of a track's record that `take_step` writes.
ODOMETER = (
    (np.float64, "t", "x", "y"),  # where the last step ended
    (np.float64, "substep_x", "substep_y", "path"),  # where the last substep did; metres since
    (np.float64, "course_t", "course_x", "course_y"),  # fading sums of seconds and metres
    (np.float64, "max_weight", "walked", "looping"),  # strides
)

LONG_MEMORY = 16.0  # the strides over which the course and lasting evidence fade
STRIDES_PER_TRACK = 32
SUBSTEPS_PER_STRIDE = 4
SIGMAS_PER_STRIDE = 4.0  # a shorter stride would take jitter for a heading,
SIGMAS_PER_SUBSTEP = 6.0  # and a shorter substep would take it for walking
MEDIAN_BEND = 2.88  # the median length of white noise's second difference, in standard deviations
# A step across a gap may cut a corner. So it counts for at most this many strides, and for at most
# this many times the step before.
MAX_WEIGHT, MAX_GROWTH = 3.0, 1.5
FEWEST_STEPS = 3  # of a track that goes somewhere
SLOWEST, FASTEST = 1 / 8, 100.0  # times the usual speed; a slower step had a pause in it


class Scale(NamedTuple):
    """A site's own units: every other length and time in the model is a multiple of these."""

    stride: float  # metres
    substep: float  # metres
    speed: float  # metres a second


class Steps(NamedTuple):
    """The steps of many tracks. Track `i` has rows `bounds[i]` up to `bounds[i + 1]`."""

    table: Floats
    bounds: Ints

    @property
    def counts(self) -> Ints:
        return np.diff(self.bounds)

    def courses(self) -> Steps:
        """Return the same steps, each with its course in place of its motion."""
        table = self.table.copy()
        table[:, :COURSE] = table[:, COURSE:T]
        return Steps(table, self.bounds)

    def take(self, tracks: Ints) -> Steps:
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
    noise = float(np.median(bends)) / MEDIAN_BEND if len(bends) else 0.0
    stride = max(usual_reach / STRIDES_PER_TRACK, SIGMAS_PER_STRIDE * noise, 1e-6)
    # At so low a usual speed, nothing counts as a pause.
    scale = Scale(stride, max(stride / SUBSTEPS_PER_STRIDE, SIGMAS_PER_SUBSTEP * noise), 1e-9)
    table = cut(tracks, scale).table
    moved = np.flatnonzero(table[:, LENGTH] > 0)
    speeds = stride * table[moved, LENGTH] / (table[moved, T] - table[moved - 1, T])
    return scale._replace(speed=float(np.median(speeds)) if len(moved) else 1.0)


def cut(tracks: Sequence[Floats], scale: Scale) -> Steps:
    points = np.ascontiguousarray(np.concatenate(tracks), dtype=np.float64)
    ends = np.cumsum([len(track) for track in tracks])
    table = np.zeros((len(points), STEP_COLUMNS))
    bounds = np.zeros(len(tracks) + 1, np.int64)
    _cut(points, ends, scale, np.zeros(1, record(*ODOMETER)), table, bounds)
    return Steps(table[: bounds[-1]].copy(), bounds)


@kernel
def _cut(
    points: Floats, ends: Ints, scale: Scale, odometers: Record, table: Floats, bounds: Ints
) -> None:
    row = first = 0
    for track in range(len(ends)):
        for i in range(first, ends[track]):
            t, x, y = points[i, 0], points[i, 1], points[i, 2]
            if i == first:
                start_track(odometers[0], t, x, y, table, row)
                row += 1
            elif take_step(scale, odometers[0], t, x, y, table, row):
                row += 1
        first = ends[track]
        bounds[track + 1] = row


@inlined
def start_track(track: Record, t: float, x: float, y: float, table: Floats, row: int) -> None:
    """Write a track's first sighting to a row, and measure its next step from there."""
    track.course_t = track.course_x = track.course_y = track.walked = track.looping = 0.0
    table[row, LENGTH], track.max_weight = 0.0, MAX_WEIGHT
    _end_step(track, t, x, y, table[row])


@inlined
def take_step(
    scale: Scale, track: Record, t: float, x: float, y: float, table: Floats, row: int
) -> bool:
    """If the track has gone a stride since its last step, write the new step to a row."""
    seconds, dx, dy = t - track.t, x - track.x, y - track.y
    substep = math.sqrt((x - track.substep_x) ** 2 + (y - track.substep_y) ** 2)
    # Given long enough, jitter alone covers one stride, so a pause takes two to end.
    paused = seconds * scale.speed * SLOWEST > scale.stride
    needed = 2 * scale.stride if paused else scale.stride
    if dx * dx + dy * dy < needed * needed or seconds <= 0:
        if substep >= scale.substep:
            track.substep_x, track.substep_y = x, y
            track.path += substep
        return False
    metres, out = math.sqrt(dx * dx + dy * dy), table[row]
    length = metres / scale.stride
    track.looping = min(max(track.looping, (track.path + substep) / scale.stride - length), 1.0)
    out[LENGTH], out[WEIGHT] = length, min(length, track.max_weight)
    track.max_weight = min(MAX_GROWTH * length, MAX_WEIGHT)
    track.walked += length
    out[MID_X], out[MID_Y] = x - dx / 2, y - dy / 2
    _set_motion(scale, seconds, dx, dy, out)
    kept = math.exp(-length / LONG_MEMORY)
    if paused:  # the course leaves a pause out
        seconds = metres / scale.speed
    track.course_t = kept * track.course_t + seconds
    track.course_x = kept * track.course_x + dx
    track.course_y = kept * track.course_y + dy
    _set_motion(scale, track.course_t, track.course_x, track.course_y, out[COURSE:])
    _end_step(track, t, x, y, out)
    return True


@inlined
def _end_step(track: Record, t: float, x: float, y: float, out: Floats) -> None:
    out[T] = track.t = t
    out[X] = track.x = track.substep_x = x
    out[Y] = track.y = track.substep_y = y
    out[WALKED], out[LOOPING] = track.walked, track.looping
    track.path = 0.0


@inlined
def _set_motion(scale: Scale, seconds: float, dx: float, dy: float, out: Floats) -> None:
    metres = max(math.sqrt(dx * dx + dy * dy), 1e-12)
    out[HEADING_X], out[HEADING_Y] = dx / metres, dy / metres
    out[PACE] = math.log(min(max(metres / seconds / scale.speed, SLOWEST), FASTEST))
