"""A file: people who stand in a line, or move up behind one another."""

from math import inf, sqrt

from streamact.activity.evidence.dbscan import unite
from streamact.activity.evidence.formations.records import FILE
from streamact.activity.evidence.tables import Evidence
from streamact.activity.window import Window
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.compiled.spatial_hash import length

STEP_METRES = 0.4  # a shorter move tells no heading
MOVING_UP_TICKS = 12  # how long a step counts as moving up
LONGEST_IDLE_TICKS = 150  # of a file that is not straight and does not move
FASTEST = 0.9  # m/s; a faster file is only traffic
LINK_METRES, STRETCH_METRES = 1.6, 2.4  # to become neighbours in a file, and to stay so
BEHIND, ALIGNED, ASKEW = 0.88, 0.62, 0.45  # cosines
LINE_WIDTH, LINE_RATIO = 0.33, 0.2  # a line's deviation across, in metres and to that along it
# A short row may be friends abreast, unless two came along it. A long one needs less proof.
SHORTEST_UNPROVEN, LONG_LINE, MOSTLY = 5, 6, 0.6
TAUT = 0.18  # metres across; a long line this straight needs none
LEAST_SPACING = 0.45  # metres of line for each person; any less is two rows who face each other
RATE, JOINS_ABOVE, LEAVES_BELOW = 0.2, 0.75, 0.3

FILE_LINK = record(("f4", "strength"), ("?", "holds"))  # by pair


@step
def note_step(formed: Record, observed: Record, tick: int) -> None:
    dx, dy = observed.x - formed.anchor_x, observed.y - formed.anchor_y
    moved = length(dx, dy)
    if observed.speed > FASTEST:
        formed.hurried = tick
    if observed.seen & 1 and moved > STEP_METRES + 2 * observed.error:
        formed.anchor_x, formed.anchor_y, formed.stepped = observed.x, observed.y, tick
        formed.heading_x = formed.facing_x = dx / moved
        formed.heading_y = formed.facing_y = dy / moved


@step
def find_files(
    w: Window, evidence: Evidence, shapes: Record, members: Ints, roots: Ints, strength: Floats
) -> None:
    formed, observed, tick = evidence.formed, evidence.observed, w.chain.tick
    for shape in shapes:
        sign = _line_direction(formed, shape, members, tick)
        if sign != 0:
            for k in range(shape.first, shape.last):
                own = formed[members[k]]
                own.facing_x, own.facing_y = sign * shape.axis_x, sign * shape.axis_y
                own.lined_up = tick

    for index in range(w.chain.pairs):
        pair, link = w.pairs[index], evidence.file_links[index]
        if not pair.span & 1:
            continue
        gap = pair.gap
        if pair.span == 1 or gap > (STRETCH_METRES if link.holds else LINK_METRES):
            link.strength, link.holds = 0.0, False
            if gap > LINK_METRES:
                continue
        a, b = observed[pair.a], observed[pair.b]
        slow = max(a.smooth_vx**2 + a.smooth_vy**2, b.smooth_vx**2 + b.smooth_vy**2) < FASTEST**2
        if not slow and link.strength == 0:
            continue
        own, theirs = formed[pair.a], formed[pair.b]
        ux, uy = (b.x - a.x) / gap, (b.y - a.y) / gap
        forward = ux * (own.facing_x + theirs.facing_x) + uy * (own.facing_y + theirs.facing_y)
        in_file = slow and _are_in_file(own, theirs, abs(forward) / 2, link.holds, tick)
        is_plain = not slow or (in_file and own.lined_up == theirs.lined_up == tick)
        link.strength += RATE * (1 + is_plain) * (in_file - link.strength)
        link.holds = link.strength > (LEAVES_BELOW if link.holds else JOINS_ABOVE)
        if link.holds:
            unite(roots, pair.a, pair.b)
            for row in (pair.a, pair.b):
                strength[row] = max(strength[row], link.strength)
            behind, ahead = (pair.a, pair.b) if forward > 0 else (pair.b, pair.a)
            if gap < _gap_ahead(formed, observed, behind):
                formed[behind].ahead = ahead


@step
def _gap_ahead(formed: Record, observed: Record, row: int) -> float:
    if formed[row].ahead == NOBODY:
        return inf
    ahead = observed[formed[row].ahead]
    return length(ahead.x - observed[row].x, ahead.y - observed[row].y)


@step
def _are_in_file(a: Record, b: Record, alignment: float, holds: bool, tick: int) -> bool:
    """People who converse drift about too, so old headings alone make no file."""
    if a.lined_up == b.lined_up == tick:
        return alignment > ASKEW
    steps = (tick - a.stepped < MOVING_UP_TICKS) + (tick - b.stepped < MOVING_UP_TICKS)
    queueing = (a.kind == FILE) + (b.kind == FILE)
    if holds and queueing:
        idle = tick - max(a.stepped, b.stepped, a.lined_up, b.lined_up)
        return alignment > ALIGNED and idle < LONGEST_IDLE_TICKS
    return alignment > BEHIND and (steps == 2 or (steps == 1 and queueing > 0))


@step
def _line_direction(formed: Record, shape: Record, members: Ints, tick: int) -> int:
    """Return which way along its axis a chain faces, or 0 if it is no line of people who wait."""
    if not shape.wide < min(LINE_WIDTH, LINE_RATIO * shape.long):
        return 0
    size, unmoved, forward, vote = shape.last - shape.first, 0, 0.0, 0.0
    if sqrt(12 / (size**2 - 1)) * shape.long < LEAST_SPACING:
        return 0
    for k in range(shape.first, shape.last):
        own = formed[members[k]]
        along = own.heading_x * shape.axis_x + own.heading_y * shape.axis_y
        unmoved += own.heading_x == own.heading_y == 0
        forward += along
        vote += along / (MOVING_UP_TICKS + tick - own.stepped)
    if size >= LONG_LINE:
        if shape.wide > TAUT and abs(forward) + unmoved < MOSTLY * size:
            return 0
    elif (
        abs(forward) + unmoved * (size >= SHORTEST_UNPROVEN or abs(forward) > 2 * BEHIND)
        < BEHIND * size
    ):
        return 0
    return -1 if vote < 0 else 1
