"""Links each person with those nearby. Only linked people can be together."""

from math import isnan, log, nan

import numpy as np

from streamact.activity.evidence.base_rates import learn_room, learn_traffic
from streamact.activity.evidence.observed import is_standing
from streamact.activity.window import MAX_LINKS, Window, is_turn_of, link_between, other, start_sums
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.compiled.spatial_hash import Grid, bucket, empty_grid, insert, length

REACH, LEAST_REACH = 3.5, 2.0  # metres, in a quiet place and in the thick of traffic
NEAREST_GAP = 0.5  # metres; being nearer says no more
CLOSE = 1.2  # metres; density is counted within this, and in a crush nobody further is linked
VELOCITY_SECONDS = 1.5  # turns a difference of velocities into a distance
NEAREST_PACKED = 4  # the neighbours whom someone looks for in a crush
PACKED = 8  # close neighbours, which with oneself is about two people to a square metre
SCANNED_PER_CELL = 48

SURROUNDINGS = record(  # by row
    ("f8", "close"),  # how many people are within CLOSE
    ("f8", "log_nearest"),  # of the metres to their nearest neighbour
    ("f8", "crossers", "log_crossers"),  # the neighbours who go another way
)


@allocating_step
def relink(w: Window, observed: Record, surroundings: Record, areas: Record) -> None:
    """Link those who have come near, and unlink those who drifted off and were not together."""
    people, chain = w.people, w.chain
    wide, fine = empty_grid(chain.rows, REACH), empty_grid(chain.rows, CLOSE)
    motion = np.empty((chain.rows, 5))  # position, velocity, and whether they are seen
    for row in range(chain.rows):
        if people[row].present & 1:
            own = observed[row]
            motion[row, 0], motion[row, 1] = own.x, own.y
            motion[row, 2], motion[row, 3] = (
                own.smooth_vx if own.has_velocity else nan,
                own.smooth_vy,
            )
            motion[row, 4] = own.seen & 1
            insert(wide, row, own.x, own.y)
            insert(fine, row, own.x, own.y)

    nearest, squared = np.empty(MAX_LINKS + 1, np.int64), np.empty(MAX_LINKS + 1)
    for row in range(chain.rows):
        if not people[row].present & 1:
            continue
        own, around = observed[row], surroundings[row]
        if own.seen & 1 and people[row].present > 1:
            learn_traffic(areas[own.area], around.crossers)
            if is_standing(own) and around.log_nearest < log(w.model.apart_from):
                learn_room(areas[own.area], around.log_nearest)
        if people[row].present > 0b11 and not is_turn_of(w, row):
            continue
        packed = people[row].present > 1 and around.close >= PACKED
        wanted = w.model.nearest_standing if is_standing(own) else w.model.nearest_moving
        wanted = NEAREST_PACKED if packed else wanted
        grid = fine if packed else wide
        found = _scan(grid, motion, row, wanted, nearest, squared, around)
        reach = REACH**2 / (1 + w.model.narrowing * around.crossers)
        for k in range(found):
            if squared[k] < max(reach, LEAST_REACH**2):
                _link(w, row, nearest[k])

    for index in range(chain.pairs):
        pair = w.pairs[index]
        if pair.a == NOBODY:
            continue
        if pair.span & 1:
            a, b = pair.a, pair.b
            pair.gap = length(motion[a, 0] - motion[b, 0], motion[a, 1] - motion[b, 1])
        if pair.unchosen <= w.model.search_ticks:
            pair.unchosen += 1
        elif not pair.together:
            _drop(people[pair.a], index)
            _drop(people[pair.b], index)
            pair.a, pair.span, pair.published = NOBODY, 0, False


@step
def _scan(
    grid: Grid,
    motion: Floats,
    row: int,
    wanted: int,
    nearest: Ints,
    squared: Floats,
    surroundings: Record,
) -> int:
    """List the nearest in position and velocity, note the surroundings, and return how many.

    Crossers are neighbours who go another way: the more of them, the less nearness means.
    """
    found, crossers, close, least = 0, 0.0, 0, REACH**2
    x, y, vx, vy = motion[row, 0], motion[row, 1], motion[row, 2], motion[row, 3]
    for around in range(9):
        candidate = grid.first[bucket(grid, x, y, around)]
        for _ in range(SCANNED_PER_CELL):
            if candidate == NOBODY:
                break
            gap = (x - motion[candidate, 0]) ** 2 + (y - motion[candidate, 1]) ** 2
            if gap < REACH**2 and candidate != row:
                close += gap < CLOSE**2 and motion[candidate, 4] > 0
                least = min(least, gap)
                relative = (vx - motion[candidate, 2]) ** 2 + (vy - motion[candidate, 3]) ** 2
                if not isnan(relative):
                    crossers += relative / (relative + 0.5)
                    gap += relative * VELOCITY_SECONDS**2
                if gap < REACH**2:
                    _rank(nearest, squared, found, candidate, gap)
                    found = min(found + 1, wanted)
            candidate = grid.next[candidate]
    surroundings.close, surroundings.log_nearest = close, log(max(least, NEAREST_GAP**2)) / 2
    surroundings.crossers, surroundings.log_crossers = crossers, log(1 + crossers)
    return found


@step
def _rank(nearest: Ints, squared: Floats, place: int, candidate: int, gap: float) -> None:
    while place and squared[place - 1] > gap:
        nearest[place], squared[place] = nearest[place - 1], squared[place - 1]
        place -= 1
    nearest[place], squared[place] = candidate, gap


@step
def _link(w: Window, a: int, b: int) -> None:
    index = link_between(w, a, b)
    if index == NOBODY:
        if max(w.people[a].degree, w.people[b].degree) == MAX_LINKS:
            return
        index = _unused_pair(w)
        if index == NOBODY:
            return
        pair = w.pairs[index]
        pair.a, pair.b, pair.span, pair.together, pair.p = a, b, 1, 0, 0.0
        pair.came_together = False
        start_sums(w, pair)
        for row in (a, b):
            person = w.people[row]
            person.links[person.degree], person.neighbours[person.degree] = index, other(pair, row)
            person.degree += 1
    w.pairs[index].unchosen = 0


@step
def _unused_pair(w: Window) -> int:
    chain = w.chain
    while chain.free_pair < chain.pairs and w.pairs[chain.free_pair].a != NOBODY:
        chain.free_pair += 1
    if chain.free_pair == len(w.pairs):
        return NOBODY
    chain.pairs = max(chain.pairs, chain.free_pair + 1)
    return chain.free_pair


@step
def _drop(person: Record, index: int) -> None:
    for k in range(person.degree):
        if person.links[k] == index:
            person.degree -= 1
            person.links[k] = person.links[person.degree]
            person.neighbours[k] = person.neighbours[person.degree]
            return
