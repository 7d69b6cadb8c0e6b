"""The work done for every row of every frame: does it continue the track that has its id?"""

import math

import numpy as np

from streamact.core.arrays import AnyArray, Bools, Floats, Ints
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import Record, record
from streamact.core.compiled.spatial_hash import length
from streamact.core.limits import MAX_COORDINATE

# A row's verdict. The last four start a new track.
CONTINUES, BAD_POSITION, DUPLICATE, OUTLIER, UNKNOWN, RETURNED, JUMPED, RECLASSED = range(8)

TRACK = record(
    ("?", "live", "is_person"),
    ("i8", "serial"),  # Unlike an id or a slot, a serial number is never given out twice.
    ("f8", "t", "x", "y"),  # of its last row, in seconds and metres
    ("f8", "vx", "vy"),  # m/s; `vx` is NaN until it has two rows
    ("f8", "outlier_x", "outlier_y"),  # of a row that was just skipped; otherwise x is NaN
    ("f8", "class_seen"),  # when a row last agreed with `is_person`
)

_NOISE = 2.0  # metres that a tracker's estimate may move with no time passing
_DEVIATIONS = 5.0  # of a row's own noise, on top of that
_SPEED_GAIN = 10.0  # m/s that anything may add to its pace between two sightings
_TOP_SPEED = 70.0  # m/s allowed to a track whose pace is not known yet: it may be a car
_PACE_SECONDS = 0.5  # the memory of a track's velocity
_GOLDEN = 0x61C8864680B583EB  # the multiplier of Fibonacci hashing


@kernel
def carry_over(old_ids: Ints, old_slots: Ints, ids: Ints, slots: Ints) -> int:
    """Give each id the slot that it had in the frame before, or -1. Returns how many have -1."""
    bits = 2
    while 1 << bits < 2 * len(old_ids):
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    for row, id in enumerate(old_ids):
        if old_slots[row] >= 0:
            table[_place(table, bits, old_ids, id)] = row
    unknown = 0
    for row, id in enumerate(ids):
        old_row = table[_place(table, bits, old_ids, id)]
        slots[row] = old_slots[old_row] if old_row >= 0 else -1
        unknown += old_row < 0
    return unknown


@step
def _place(table: AnyArray, bits: int, old_ids: Ints, id: int) -> int:
    mask = (1 << bits) - 1
    place = (id * _GOLDEN >> (64 - bits)) & mask
    while table[place] >= 0 and old_ids[table[place]] != id:
        place = (place + 1) & mask
    return place


@kernel
def match(
    t: float,
    memory: float,
    patience: float,
    slack: float,
    slots: Ints,
    xy: Floats,
    noise: Floats,
    row_is_person: Bools,
    tracks: Record,
    verdicts: Ints,
    overdue: Ints,
) -> tuple[int, int]:
    """Give each row a verdict, and move on the tracks that continue.

    `slots` has each row's track, or -1. `overdue` receives the tracks that have been unseen for
    longer than `memory`. Returns how many rows do not simply continue, and how many are overdue.
    """
    claimant = np.full(len(tracks), -1, np.int32)
    for row, slot in enumerate(slots):
        if not (abs(xy[row, 0]) <= MAX_COORDINATE and abs(xy[row, 1]) <= MAX_COORDINATE):
            verdicts[row] = BAD_POSITION
        elif slot < 0:
            verdicts[row] = UNKNOWN
        else:
            # Of rows that share an id, the one nearest to the track is the track.
            verdicts[row], rival, track = DUPLICATE, claimant[slot], tracks[slot]
            if rival < 0 or length(xy[row, 0] - track.x, xy[row, 1] - track.y) < length(
                xy[rival, 0] - track.x, xy[rival, 1] - track.y
            ):
                claimant[slot] = row

    continuing = forgotten = 0
    for slot in range(len(tracks)):
        track, row = tracks[slot], int(claimant[slot])
        if track.live and t - track.t > memory:
            overdue[forgotten] = slot
            forgotten += 1
            if row >= 0:
                verdicts[row] = RETURNED
        elif row >= 0:
            if len(row_is_person) == 0 or row_is_person[row] == track.is_person:
                track.class_seen = t
            if t - track.class_seen > patience:
                verdicts[row] = RECLASSED
            else:
                leeway = _NOISE + slack + _DEVIATIONS * math.sqrt(noise[row, 0] + noise[row, 2])
                verdicts[row] = _follow(track, t, xy[row, 0], xy[row, 1], leeway)
            continuing += verdicts[row] == CONTINUES
    return len(slots) - continuing, forgotten


@kernel
def begin(
    t: float, slots: Ints, xy: Floats, row_is_person: Bools, tracks: Record, verdicts: Ints
) -> None:
    """Start a track at each row that continues none and has been given a slot."""
    for row, slot in enumerate(slots):
        if verdicts[row] != CONTINUES and slot >= 0:
            track = tracks[slot]
            track.live, track.is_person = True, len(row_is_person) == 0 or row_is_person[row]
            track.t, track.class_seen, track.x, track.y = t, t, xy[row, 0], xy[row, 1]
            track.vx = track.outlier_x = math.nan


@step
def _follow(track: Record, t: float, x: float, y: float, leeway: float) -> int:
    """Move a track to its row, unless it cannot have got there.

    One such row is an outlier, and is skipped. A second in a row shows that the id has passed to
    someone else.
    """
    dt, dx, dy, fresh = t - track.t, x - track.x, y - track.y, math.isnan(track.vx)
    vx, vy = (0.0, 0.0) if fresh else (track.vx, track.vy)
    too_far = dx * dx + dy * dy > leeway * leeway  # Most rows need no closer look.
    if too_far:
        speed = _TOP_SPEED if fresh else _SPEED_GAIN + 1.5 * length(vx, vy)
        too_far = length(dx, dy) > leeway + speed * dt
    if not math.isnan(track.outlier_x):
        from_outlier = length(x - track.outlier_x, y - track.outlier_y)
        if too_far or from_outlier < length(dx - vx * dt, dy - vy * dt):
            return JUMPED
        track.outlier_x = math.nan
    elif too_far:
        track.outlier_x, track.outlier_y = x, y
        return OUTLIER

    gain = 1 / (dt if fresh else dt + _PACE_SECONDS)
    track.vx, track.vy = vx + gain * (dx - vx * dt), vy + gain * (dy - vy * dt)
    track.t, track.x, track.y = t, x, y
    return CONTINUES
