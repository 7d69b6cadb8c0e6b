"""Which side of one edge a track is on, held steady against a tracker's jitter.

A track has a *contact* with a zone from when it touches it until it is clear of it again, and with
a line from when it steps over until it is clear on either side. The steps here change only that.
"""

import math

import numpy as np

from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.geometry.shapes import Shapes, depth, edge

# A side is INSIDE or OUTSIDE a zone, and LEFT or RIGHT of a line.
INSIDE = LEFT = 1
OUTSIDE = RIGHT = -1
UNCHANGED, PASSED_THROUGH = 0, 2

_DEBOUNCE_SECONDS = 0.15  # past the margin for this long is no stray box
_SETTLED_SECONDS = 1.95  # inside for this long counts, even by less than the margin
_LONGEST_STEP = 0.4  # seconds of that which one frame can vouch for
_WOBBLE_SECONDS = 1.0  # nobody who walks over a line is still going to and fro after this
_OPPOSITE = -0.3  # the cosine between two edges that face each other; a triangle's is -0.5

TRACK = record(
    (np.float64, "t", "x", "y"),  # the last sighting; `t` is NaN for a slot with no track
    (np.float64, "first_x", "first_y"),
    (np.float64, "margin"),  # metres past an edge at which this track has changed sides
    (np.float64, "calm_x", "calm_y", "calm_radius"),  # a disc in which nothing can change for it
    (np.bool_, "has_moved"),  # from its first position, by more than jitter
)
CONTACT = record(
    (np.int64, "slot", "place", "side"),
    (np.int64, "way_in", "way_out"),  # the first and the latest edge stepped over, by corner
    (np.float64, "first_over", "last_over"),  # when, in seconds
    (np.float64, "beyond_for", "inside_for"),  # seconds past the margin, and inside at all
    (np.bool_, "is_over", "is_calm"),  # calm is inside a zone, and known to be
)


@step
def begin(contact: Record, slot: int, place: int, track: Record) -> None:
    contact.slot, contact.place, contact.side = slot, place, OUTSIDE
    contact.way_in = contact.way_out = NOBODY
    contact.first_over = contact.last_over = track.t
    contact.beyond_for = contact.inside_for = 0.0
    contact.is_over = contact.is_calm = False


@step
def follow_zone(shapes: Shapes, contact: Record, was: Record, now: Record, is_last: bool) -> int:
    """Take a track's step, and return its new side, PASSED_THROUGH or UNCHANGED."""
    _note_edges(shapes, contact, was, now)
    inside, seconds = depth(shapes, contact.place, now.x, now.y), now.t - was.t
    contact.is_calm = contact.side == INSIDE and inside > 0
    if contact.side == INSIDE:
        contact.is_over = _stays_beyond(contact, -inside > now.margin, seconds) or is_last
        if is_last and inside > 0:
            contact.last_over = now.t
        return OUTSIDE if contact.is_over else UNCHANGED
    if inside > 0:
        contact.inside_for += min(seconds, _LONGEST_STEP)
        is_in = _stays_beyond(contact, inside > now.margin, seconds)
        if is_in or contact.inside_for > _SETTLED_SECONDS:
            contact.side, contact.beyond_for = INSIDE, 0.0
            if not is_last:
                return INSIDE
            contact.first_over, contact.last_over = contact.last_over, now.t
        contact.is_over = is_last
        return PASSED_THROUGH if contact.side == INSIDE else UNCHANGED
    contact.inside_for = 0.0
    # Nobody is ever well inside a narrow zone, but they come out on its far side.
    if _came_out_opposite(shapes, contact):
        contact.is_over = _stays_beyond(contact, -inside > now.margin, seconds) or is_last
        return PASSED_THROUGH if contact.is_over else UNCHANGED
    contact.beyond_for = 0.0
    contact.is_over = is_last or -inside > now.margin or contact.way_in == NOBODY
    return UNCHANGED


@step
def follow_line(shapes: Shapes, contact: Record, was: Record, now: Record, is_last: bool) -> int:
    """Take a track's step, and return the side that it has crossed to, or UNCHANGED."""
    corner = shapes.first_corner[contact.place]
    ax, ay, bx, by = edge(shapes, contact.place, corner)
    left, was_left = _left_of(ax, ay, bx, by, now.x, now.y), _left_of(ax, ay, bx, by, was.x, was.y)
    if (left > 0) != (was_left > 0):
        share = _share_to(ax, ay, bx, by, was, now)
        contact.way_out = corner if share >= 0 else NOBODY  # or it went round an end
        contact.last_over = was.t + max(share, 0.0) * (now.t - was.t)
        if contact.way_in == NOBODY:
            contact.way_in, contact.first_over = contact.way_out, contact.last_over
            contact.side = LEFT if was_left > 0 else RIGHT
    past = -contact.side * left
    if contact.way_in == NOBODY or past < -now.margin:
        contact.is_over = True
        return UNCHANGED
    is_clear = _stays_beyond(contact, past > now.margin, now.t - was.t)
    contact.is_over = is_clear or is_last
    if not contact.is_over or past < 0 or contact.way_out == NOBODY:
        return UNCHANGED
    # Doors are at the edge of the view, so a track may begin or end within the margin. It has
    # crossed all the same if it went straight over.
    before = contact.side * _left_of(ax, ay, bx, by, was.first_x, was.first_y)
    was_clear = was.has_moved or before > now.margin
    went_straight = contact.last_over - contact.first_over < _WOBBLE_SECONDS
    if (was_clear and is_clear) or (went_straight and (was_clear or before + past > now.margin)):
        return -int(contact.side)
    return UNCHANGED


@step
def _stays_beyond(contact: Record, is_beyond: bool, seconds: float) -> bool:
    """A step of no time is a track's first or last, so there is no other row to wait for."""
    contact.beyond_for = contact.beyond_for + seconds if is_beyond else 0.0
    return is_beyond and (seconds == 0 or contact.beyond_for > _DEBOUNCE_SECONDS)


@step
def _note_edges(shapes: Shapes, contact: Record, was: Record, now: Record) -> None:
    """Note which of a zone's edges a step goes over, and when."""
    is_first = contact.way_in == NOBODY
    earliest, latest = 2.0, -1.0
    for corner in range(shapes.first_corner[contact.place], shapes.first_corner[contact.place + 1]):
        ax, ay, bx, by = edge(shapes, contact.place, corner)
        share = _share_to(ax, ay, bx, by, was, now)
        if is_first and 0 <= share < earliest:
            earliest, contact.way_in = share, corner
            contact.first_over = was.t + share * (now.t - was.t)
        if share > latest:
            latest, contact.way_out = share, corner
            contact.last_over = was.t + share * (now.t - was.t)


@step
def _came_out_opposite(shapes: Shapes, contact: Record) -> bool:
    if contact.way_in == NOBODY:
        return False
    ax, ay, bx, by = edge(shapes, contact.place, contact.way_in)
    cx, cy, dx, dy = edge(shapes, contact.place, contact.way_out)
    lengths = math.hypot(bx - ax, by - ay) * math.hypot(dx - cx, dy - cy)
    return (bx - ax) * (dx - cx) + (by - ay) * (dy - cy) < _OPPOSITE * lengths


@step
def _share_to(ax: float, ay: float, bx: float, by: float, was: Record, now: Record) -> float:
    """Return how far along a step it meets the segment from a to b, or -1 if it does not."""
    dx, dy = bx - ax, by - ay
    before, after = (was.y - ay) * dx - (was.x - ax) * dy, (now.y - ay) * dx - (now.x - ax) * dy
    if (before > 0) == (after > 0):
        return -1.0
    share = before / (before - after)
    along = (was.x + share * (now.x - was.x) - ax) * dx + (
        was.y + share * (now.y - was.y) - ay
    ) * dy
    return float(share) if 0 <= along <= dx * dx + dy * dy else -1.0


@step
def _left_of(ax: float, ay: float, bx: float, by: float, x: float, y: float) -> float:
    dx, dy = bx - ax, by - ay
    return ((y - ay) * dx - (x - ax) * dy) / math.sqrt(dx * dx + dy * dy)
