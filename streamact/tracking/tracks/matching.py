"""The work done for every row of every frame: does it continue the track that has its id?"""

import math

import numpy as np

from streamact.core.arrays import AnyArray, Bools, Floats, Ints
from streamact.core.jit import kernel, step
from streamact.core.limits import MAX_COORDINATE

# A row's verdict. The last four start a new track.
CONTINUES, BAD_POSITION, DUPLICATE, OUTLIER, UNKNOWN, RETURNED, JUMPED, RECLASSED = range(8)

# Columns of a track's `motion`. Speeds and the outlier are NaN while there is none.
VX, VY, OUTLIER_X, OUTLIER_Y, CLASS_SEEN = range(5)
MOTION_COLUMNS = 5

_NOISE = 2.0  # metres that a tracker's estimate may move with no time passing
_DEVIATIONS = 5.0  # of a row's own noise, on top of that
_SPEED_GAIN = 10.0  # m/s that anything may add to its pace between two sightings
_TOP_SPEED = 70.0  # m/s allowed to a track whose pace is not known yet: it may be a car
_PACE_SECONDS = 0.5  # the memory of a track's velocity
_GOLDEN = 0x61C8864680B583EB  # the multiplier of Fibonacci hashing


@kernel
def carry_over(old_ids: Ints, old_slots: Ints, ids: Ints, slots: Ints) -> None:
    """Give each id the slot that it had in the frame before, or -1, through a hash table."""
    bits = 2
    while 1 << bits < 2 * len(old_ids):
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    for row, id in enumerate(old_ids):
        if old_slots[row] >= 0:
            table[_place(table, bits, old_ids, id)] = row
    for row, id in enumerate(ids):
        old_row = table[_place(table, bits, old_ids, id)]
        slots[row] = old_slots[old_row] if old_row >= 0 else -1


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
    tracks: tuple[Bools, Bools, Floats, Floats, Floats],
    verdicts: Ints,
) -> tuple[int, int]:
    """Give each row a verdict, and move on the tracks that continue.

    `slots` has each row's track, or -1. Returns how many rows do not simply continue, and how
    many tracks have been unseen for longer than `memory`.
    """
    live, is_person, last_seen, last_xy, motion = tracks
    claimant = np.full(len(live), -1, np.int32)
    for row, slot in enumerate(slots):
        if not (abs(xy[row, 0]) <= MAX_COORDINATE and abs(xy[row, 1]) <= MAX_COORDINATE):
            verdicts[row] = BAD_POSITION
        elif slot < 0:
            verdicts[row] = UNKNOWN
        else:
            # Of rows that share an id, the one nearest to the track is the track.
            verdicts[row] = DUPLICATE
            rival, x, y = claimant[slot], last_xy[slot, 0], last_xy[slot, 1]
            if rival < 0 or _distance(xy, row, x, y) < _distance(xy, rival, x, y):
                claimant[slot] = row

    continuing = overdue = 0
    for slot in range(len(claimant)):
        row = int(claimant[slot])
        if live[slot] and t - last_seen[slot] > memory:
            overdue += 1
            if row >= 0:
                verdicts[row] = RETURNED
        elif row >= 0:
            if len(row_is_person) == 0 or row_is_person[row] == is_person[slot]:
                motion[slot, CLASS_SEEN] = t
            if t - motion[slot, CLASS_SEEN] > patience:
                verdicts[row] = RECLASSED
            else:
                verdicts[row] = _follow(
                    t,
                    xy,
                    slack + _DEVIATIONS * math.sqrt(noise[row, 0] + noise[row, 2]),
                    row,
                    slot,
                    last_seen,
                    last_xy,
                    motion,
                )
            continuing += verdicts[row] == CONTINUES
    return len(slots) - continuing, overdue


@step
def _follow(
    t: float,
    xy: Floats,
    slack: float,
    row: int,
    slot: int,
    last_seen: Floats,
    last_xy: Floats,
    motion: Floats,
) -> int:
    """Move a track to its row, unless it cannot have got there.

    One such row is an outlier, and is skipped. A second in a row shows that the id has passed to
    someone else.
    """
    dt = t - last_seen[slot]
    vx, vy = motion[slot, VX], motion[slot, VY]
    fresh = math.isnan(vx)
    speed = _TOP_SPEED if fresh else _SPEED_GAIN + 1.5 * math.sqrt(vx * vx + vy * vy)
    moved = _distance(xy, row, last_xy[slot, 0], last_xy[slot, 1])
    too_far = moved > _NOISE + slack + speed * dt
    if not math.isnan(motion[slot, OUTLIER_X]):
        from_outlier = _distance(xy, row, motion[slot, OUTLIER_X], motion[slot, OUTLIER_Y])
        on_x, on_y = (0.0, 0.0) if fresh else (vx * dt, vy * dt)
        from_course = _distance(xy, row, last_xy[slot, 0] + on_x, last_xy[slot, 1] + on_y)
        if too_far or from_outlier < from_course:
            return JUMPED
        motion[slot, OUTLIER_X] = math.nan
    elif too_far:
        motion[slot, OUTLIER_X], motion[slot, OUTLIER_Y] = xy[row, 0], xy[row, 1]
        return OUTLIER

    weight = dt / (dt + _PACE_SECONDS)
    for axis in range(2):
        now, before = (xy[row, axis] - last_xy[slot, axis]) / dt, motion[slot, VX + axis]
        motion[slot, VX + axis] = now if fresh else before + weight * (now - before)
        last_xy[slot, axis] = xy[row, axis]
    last_seen[slot] = t
    return CONTINUES


@step
def _distance(xy: Floats, row: int, x: float, y: float) -> float:
    return math.sqrt((xy[row, 0] - x) ** 2 + (xy[row, 1] - y) ** 2)
