"""One compiled pass over everyone and the zones and lines near them."""

import math

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import Record, record
from streamact.core.geometry.shapes import (
    MARGIN,
    Shapes,
    cell_at,
    clearance,
    is_segment,
    listed_in,
    may_touch,
)
from streamact.rules.places.sides import (
    INSIDE,
    OUTSIDE,
    PASSED_THROUGH,
    UNCHANGED,
    begin,
    follow_line,
    follow_zone,
)

CHANGE = record((np.int64, "slot", "place", "side"), (np.float64, "t"))
NO_ROOM = -1

_DEVIATIONS = 3.0  # of a position's error, which widen the margin for a distant or shaky box
_WIDEST_MARGIN = 1.5  # metres; with more, a walker would be across a room before being in it
_UNCHANGED, _SEEN, _ENDED = range(3)


@kernel
def step_tracks(
    t: float, slots: Ints, xy: Floats, noise: Floats, before: Record, after: Record
) -> None:
    """Write to `after` the tracks as they are now. A new track's step starts where it is."""
    for slot in range(len(before)):
        after[slot] = before[slot]
    for row in range(len(slots)):
        was, now = before[slots[row]], after[slots[row]]
        now.t, now.x, now.y = t, xy[row, 0], xy[row, 1]
        # A box is far less sure of depth than of bearing, so take the error where it is largest.
        mean, skew = (noise[row, 0] + noise[row, 2]) / 2, (noise[row, 0] - noise[row, 2]) / 2
        deviation = math.sqrt(mean + math.sqrt(skew**2 + noise[row, 1] ** 2))
        now.margin = min(max(_DEVIATIONS * deviation, MARGIN), _WIDEST_MARGIN)
        if math.isnan(was.t):
            now.first_x, now.first_y, now.has_moved = now.x, now.y, False
            now.calm_radius = 0.0
            before[slots[row]] = now
        elif not now.has_moved:
            now.has_moved = math.hypot(now.x - now.first_x, now.y - now.first_y) > 2 * now.margin


@kernel
def follow_contacts(
    shapes: Shapes,
    slots: Ints,
    ended: Ints,
    before: Record,
    after: Record,
    old: Record,
    new: Record,
    changes: Record,
) -> tuple[int, int]:
    """Carry the `old` contacts over to `new`, both in order of slot, and list who changed sides.

    Most people are far from any edge, and cost one comparison until they come near one.
    Returns the lengths of `new` and `changes`, or NO_ROOM if either is too short.
    """
    status = np.zeros(len(after), np.int64)
    met_by = np.zeros(len(shapes.boxes), np.int64)  # by place: the last slot that met it, plus one
    for slot in slots:
        status[slot] = _SEEN
    for slot in ended:
        status[slot] = _ENDED
    taken = kept = changed = 0
    for slot in range(len(after)):
        was, now = before[slot], after[slot]
        from_calm = (now.x - was.calm_x) ** 2 + (now.y - was.calm_y) ** 2
        if status[slot] == _SEEN and from_calm < was.calm_radius**2:
            status[slot] = _UNCHANGED
        first_kept = kept
        while taken < len(old) and old[taken].slot == slot:
            if kept == len(new) or changed + 2 > len(changes):
                return NO_ROOM, NO_ROOM
            new[kept] = old[taken]
            met_by[old[taken].place] = slot + 1
            if status[slot] != _UNCHANGED:
                is_last = status[slot] == _ENDED
                changed = _follow(shapes, new[kept], was, now, is_last, changes, changed)
            kept += not new[kept].is_over
            taken += 1
        if status[slot] != _SEEN:
            continue
        left, right = min(was.x, now.x), max(was.x, now.x)
        bottom, top = min(was.y, now.y), max(was.y, now.y)
        first_column, first_level = cell_at(shapes, left, bottom)
        last_column, last_level = cell_at(shapes, right, top)
        for column in range(first_column, last_column + 1):
            start = listed_in(shapes, column, first_level)[0]
            for entry in range(start, listed_in(shapes, column, last_level)[1]):
                place = shapes.listed[entry]
                if met_by[place] > slot or not may_touch(shapes, place, left, bottom, right, top):
                    continue
                if kept == len(new) or changed + 2 > len(changes):
                    return NO_ROOM, NO_ROOM
                met_by[place] = slot + 1
                begin(new[kept], slot, place, was)
                changed = _follow(
                    shapes, new[kept], was, now, status[slot] == _ENDED, changes, changed
                )
                kept += not new[kept].is_over
        is_calm = True
        for own in range(first_kept, kept):
            is_calm &= new[own].is_calm
        now.calm_x, now.calm_y = now.x, now.y
        now.calm_radius = clearance(shapes, now.x, now.y) if is_calm else 0.0
    return kept, changed


@step
def _follow(
    shapes: Shapes,
    contact: Record,
    was: Record,
    now: Record,
    is_last: bool,
    changes: Record,
    count: int,
) -> int:
    """Take one step of one contact, and return the new number of changes."""
    if is_segment(shapes, contact.place):
        side = follow_line(shapes, contact, was, now, is_last)
    else:
        side = follow_zone(shapes, contact, was, now, is_last)
    if side == UNCHANGED:
        return count
    if side == PASSED_THROUGH:
        change = changes[count]
        change.slot, change.place, change.side = contact.slot, contact.place, INSIDE
        change.t, side, count = contact.first_over, OUTSIDE, count + 1
    change = changes[count]
    change.slot, change.place, change.side = contact.slot, contact.place, side
    change.t = contact.last_over
    return count + 1
