"""Which side of an edge each track is on, held steady against a tracker's jitter."""

import math

from streamact.core.arrays import Floats, Ints
from streamact.core.jit import kernel, step

# Columns of a track's state at one zone or line. SIDE is 1 inside a zone or left of a line, -1
# on the other side, and 0 while the track has only been on the edge.
SIDE, BEYOND_FOR, SEEN, INSIDE_FOR, X, Y, THROUGH = range(7)
STATE_COLUMNS = 7

MARGIN = 0.2  # metres past an edge at which a track has changed sides
_DEBOUNCE = 0.15  # seconds that it has to stay there
_SETTLED = 1.95  # seconds after which someone inside, but by less than the margin, counts too


@kernel
def follow_zone(t: float, slots: Ints, xy: Floats, polygon: Floats, state: Floats) -> bool:
    """Update who is in the zone, and return whether anyone has entered."""
    entered = False
    for row, slot in enumerate(slots):
        inside = depth(xy[row, 0], xy[row, 1], polygon)
        was_outside = state[slot, SIDE] <= 0
        dt = _take_side(t, inside, state, slot)
        state[slot, INSIDE_FOR] = state[slot, INSIDE_FOR] + min(dt, 0.4) if inside > 0 else 0.0
        if state[slot, INSIDE_FOR] > _SETTLED:
            state[slot, SIDE] = 1
        entered |= was_outside and state[slot, SIDE] > 0
    return entered


@kernel
def follow_line(t: float, slots: Ints, xy: Floats, ends: Floats, state: Floats, out: Ints) -> int:
    """Write to `out` the rows that have just crossed between the line's ends, and count them."""
    dx, dy = ends[1, 0] - ends[0, 0], ends[1, 1] - ends[0, 1]
    length = math.hypot(dx, dy)
    crossings = 0
    for row, slot in enumerate(slots):
        x, y = xy[row, 0] - ends[0, 0], xy[row, 1] - ends[0, 1]
        along, left = (x * dx + y * dy) / length, (y * dx - x * dy) / length
        was_along, was_left = state[slot, X], state[slot, Y]
        if (left > 0) != (was_left > 0):
            at = was_along + (along - was_along) * was_left / (was_left - left)
            state[slot, THROUGH] = 0 <= at <= length
        state[slot, X], state[slot, Y] = along, left
        side = state[slot, SIDE]
        _take_side(t, left, state, slot)
        if side * state[slot, SIDE] < 0 and state[slot, THROUGH]:
            out[crossings] = row
            crossings += 1
    return crossings


@kernel
def depth(x: float, y: float, polygon: Floats) -> float:
    """Return the distance from a point to a polygon's edge: positive inside, negative outside."""
    nearest, inside = math.inf, False
    for i in range(len(polygon)):
        ax, ay = polygon[i - 1, 0] - x, polygon[i - 1, 1] - y
        bx, by = polygon[i, 0] - x, polygon[i, 1] - y
        dx, dy = bx - ax, by - ay
        if (ay > 0) != (by > 0) and ax - ay * dx / dy > 0:
            inside = not inside
        if dx * dx + dy * dy > 0:
            share = min(max(-(ax * dx + ay * dy) / (dx * dx + dy * dy), 0.0), 1.0)
            nearest = min(nearest, (ax + share * dx) ** 2 + (ay + share * dy) ** 2)
    return math.sqrt(nearest) if inside else -math.sqrt(nearest)


@step
def _take_side(t: float, distance: float, state: Floats, slot: int) -> float:
    """Change a side once the track is clearly past the edge. Returns the time it was unseen."""
    dt, state[slot, SEEN] = t - state[slot, SEEN], t
    side = 1 if distance > MARGIN else -1 if distance < -MARGIN else 0
    if side == 0 or side == state[slot, SIDE]:
        state[slot, BEYOND_FOR] = 0.0
    else:
        state[slot, BEYOND_FOR] += dt
        if dt == 0 or state[slot, BEYOND_FOR] > _DEBOUNCE:  # dt is 0 on a track's first row
            state[slot, SIDE], state[slot, BEYOND_FOR] = side, 0.0
    return dt
