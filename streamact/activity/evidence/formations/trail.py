"""A trail: someone keeps to another's path. Only shared turns and stops count as evidence."""

from math import acos

from streamact.activity.evidence.dbscan import unite
from streamact.activity.evidence.formations.records import FILE, MASS
from streamact.activity.evidence.observed import is_standing
from streamact.activity.evidence.tables import Evidence
from streamact.activity.window import Window, link_between
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.compiled.spatial_hash import Grid, bucket, insert, length
from streamact.core.limits import SLOWEST_MOVING

POINTS = 16  # of each person's path, a metre apart
FURTHEST, NEAREST = 11.0, 1.7  # metres between the two
ON_PATH, MATCHED_METRES = 1.0, 3  # how near the path one must be, now and so far back
SCANNED_PER_CELL = 24
# Evidence is in radians. A right angle gives about 1.2, so two corners of a corridor are too few.
WEAVING, SEARCH_ABOVE = 0.25, 0.25
WEAVING_PER_METRE = 1.6  # of the error in a position
SHARED_STOP, JOINS_ABOVE, LEAVES_BELOW, MOST = 0.7, 2.6, 0.7, 4.0
RETENTION = 0.99  # for each metre
MOST_MISSES, MOST_TICKS_NEAR, STOP_TICKS = 3, 20, 12

TRAIL_RECORD = record(  # by row
    ("i8", "points", "leader"),  # how many have been laid, and a row or NOBODY
    ("i8", "misses", "ticks_near"),  # metres off the leader's path, and ticks spent beside them
    ("?", "holds", "stopped"),
    ("f8", "evidence"),
    (("f8", (POINTS, 2)), "path"),
)


@step
def find_trails(w: Window, evidence: Evidence, grid: Grid, roots: Ints, strength: Floats) -> None:
    observed, trails = evidence.observed, evidence.trails
    for row in range(w.chain.rows):
        if w.people[row].present == 1:
            trails[row].points, trails[row].leader, trails[row].holds = 0, NOBODY, False
        if observed[row].slot != NOBODY and trails[row].points > MATCHED_METRES + 2:
            insert(grid, row, observed[row].x, observed[row].y)
    for row in range(w.chain.rows):
        own, trail, kind = observed[row], trails[row], evidence.formed[row].kind
        if own.slot == NOBODY:
            continue
        if trail.leader != NOBODY and not _keeps_distance(w, evidence, trail, row):
            trail.leader = NOBODY
        while own.seen & 1 and _lay_point(trail, own):
            if trail.points > 4 and kind != FILE and kind != MASS:
                _weigh_point(grid, observed, trails, row)
        needed = LEAVES_BELOW if trail.holds else JOINS_ABOVE
        trail.holds = trail.leader != NOBODY and trail.evidence > needed
        if trail.holds:
            unite(roots, row, trail.leader)
            for either in (row, trail.leader):
                strength[either] = max(strength[either], (1 + trail.evidence / MOST) / 2)
            if evidence.formed[row].ahead == NOBODY:
                evidence.formed[row].ahead = trail.leader


@step
def _keeps_distance(w: Window, evidence: Evidence, trail: Record, row: int) -> bool:
    """Also count a stop that the two share."""
    own, leader = evidence.observed[row], evidence.observed[trail.leader]
    just_stopped = w.chain.tick - evidence.formed[trail.leader].stepped < STOP_TICKS
    gap, link = length(own.x - leader.x, own.y - leader.y), link_between(w, row, trail.leader)
    near = gap < NEAREST or (link != NOBODY and w.pairs[link].published)
    trail.ticks_near = trail.ticks_near + 1 if near else 0
    if is_standing(own) and is_standing(leader) and just_stopped and not (near or trail.stopped):
        trail.evidence, trail.stopped = min(trail.evidence + SHARED_STOP, MOST), True
    patience = MOST_TICKS_NEAR if trail.evidence > LEAVES_BELOW else 1
    return leader.slot != NOBODY and gap < POINTS and trail.ticks_near < patience


@step
def _lay_point(trail: Record, own: Record) -> bool:
    last = (trail.points - 1) % POINTS
    dx, dy = own.x - trail.path[last, 0], own.y - trail.path[last, 1]
    moved = length(dx, dy)
    if trail.points and moved < 1:
        return False
    if not trail.points or moved > POINTS:
        trail.points, trail.leader, trail.path[0, 0], trail.path[0, 1] = 1, NOBODY, own.x, own.y
        return False
    trail.path[trail.points % POINTS, 0] = trail.path[last, 0] + dx / moved
    trail.path[trail.points % POINTS, 1] = trail.path[last, 1] + dy / moved
    trail.points, trail.stopped = trail.points + 1, False
    return True


@step
def _weigh_point(grid: Grid, observed: Record, trails: Record, row: int) -> None:
    trail, own = trails[row], observed[row]
    turn = _turn(trail, own.error) * (length(own.smooth_vx, own.smooth_vy) > SLOWEST_MOVING)
    if trail.leader != NOBODY:
        trail.misses = 0 if _is_on_path(trail, trails[trail.leader]) else trail.misses + 1
        if trail.misses > MOST_MISSES:
            trail.leader = NOBODY
    if turn > SEARCH_ABOVE and not (trail.holds and trail.leader != NOBODY):
        nearest, found = _search(grid, observed, trails, row)
        turn /= max(found - 1, 1)  # where everyone turns, turning says little
        if trail.leader == NOBODY:
            trail.leader, trail.evidence, trail.holds = nearest, 0.0, False
            trail.misses = trail.ticks_near = 0
    trail.evidence = min(RETENTION * trail.evidence + turn * (trail.misses == 0), MOST)


@step
def _search(grid: Grid, observed: Record, trails: Record, row: int) -> tuple[int, int]:
    """Return the nearest of those whose path this person is on, and how many they are."""
    own, nearest, least, found = observed[row], NOBODY, FURTHEST, 0
    for around in range(9):
        candidate = grid.first[bucket(grid, own.x, own.y, around)]
        for _ in range(SCANNED_PER_CELL):
            if candidate == NOBODY:
                break
            gap = length(observed[candidate].x - own.x, observed[candidate].y - own.y)
            if NEAREST < gap < FURTHEST and _is_on_path(trails[row], trails[candidate]):
                found += 1
                if gap < least:
                    nearest, least = candidate, gap
            candidate = grid.next[candidate]
    return nearest, found


@step
def _point(trail: Record, back: int) -> tuple[float, float]:
    index = (trail.points - 1 - back) % POINTS
    return trail.path[index, 0], trail.path[index, 1]


@step
def _turn(trail: Record, error: float) -> float:
    """Chords of two metres see each corner twice, so half of their angle counts."""
    (x0, y0), (x1, y1), (x2, y2) = _point(trail, 0), _point(trail, 2), _point(trail, 4)
    lengths = length(x0 - x1, y0 - y1) * length(x1 - x2, y1 - y2)
    cosine = ((x0 - x1) * (x1 - x2) + (y0 - y1) * (y1 - y2)) / (lengths + 1e-6)
    return max(acos(cosine) - max(WEAVING, WEAVING_PER_METRE * error), 0.0) / 2


@step
def _is_on_path(trail: Record, leader: Record) -> bool:
    start = 1
    for back in (0, MATCHED_METRES):
        x, y = _point(trail, back)
        while start < min(leader.points, POINTS):
            their_x, their_y = _point(leader, start)
            if (x - their_x) ** 2 + (y - their_y) ** 2 < ON_PATH**2:
                break
            start += 1
        start += 1
    return start <= min(leader.points, POINTS)
