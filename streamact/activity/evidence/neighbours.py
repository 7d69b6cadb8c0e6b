"""Links each person with those nearby. Only linked people can be together."""

from math import isnan, nan

import numpy as np

from streamact.activity.window import MAX_LINKS, Window, link_between, other, start_sums
from streamact.core.arrays import Floats, Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record
from streamact.core.spatial_hash import Grid, bucket, empty_grid, insert

REACH = 3.5  # metres
VELOCITY_SECONDS = 1.5  # turns a difference of velocities into a distance
NEAREST = 16
SCANNED_PER_CELL = 64  # about five people to a square metre
LINGER_TICKS = 2


@kernel
def relink(w: Window) -> None:
    """Link those who have come near, and unlink those who drifted off and were not together."""
    people, chain = w.people, w.chain
    grid = empty_grid(chain.rows, REACH)
    motion = np.empty((chain.rows, 4))
    for row in range(chain.rows):
        person = people[row]
        if person.present & 1:
            motion[row, 0], motion[row, 1] = person.x, person.y
            motion[row, 2], motion[row, 3] = (
                person.smooth_vx if person.has_velocity else nan,
                person.smooth_vy,
            )
            insert(grid, row, person.x, person.y)

    nearest, squared = np.empty(NEAREST + 1, np.int64), np.empty(NEAREST + 1)
    for row in range(chain.rows):
        if people[row].present & 1:
            found, people[row].crossers = _scan(grid, motion, row, nearest, squared)
            for k in range(found):
                link(w, row, nearest[k])

    for index in range(chain.pairs):
        pair = w.pairs[index]
        if pair.a != NOBODY and not pair.together and chain.tick - pair.near_tick > LINGER_TICKS:
            unlink(w, index)


@step
def _scan(
    grid: Grid, motion: Floats, row: int, nearest: Ints, squared: Floats
) -> tuple[int, float]:
    """List those who are nearest in place and velocity. Returns how many, and the crossers.

    Crossers are neighbours who go another way: the more of them, the less nearness means.
    """
    found, crossers = 0, 0.0
    x, y, vx, vy = motion[row, 0], motion[row, 1], motion[row, 2], motion[row, 3]
    for around in range(9):
        candidate = grid.first[bucket(grid, x, y, around)]
        for _ in range(SCANNED_PER_CELL):
            if candidate == NOBODY:
                break
            gap = (x - motion[candidate, 0]) ** 2 + (y - motion[candidate, 1]) ** 2
            if gap < REACH**2 and candidate != row:
                relative = (vx - motion[candidate, 2]) ** 2 + (vy - motion[candidate, 3]) ** 2
                if not isnan(relative):
                    crossers += relative / (relative + 0.5)
                    gap += relative * VELOCITY_SECONDS**2
                if gap < REACH**2:
                    found = _rank(nearest, squared, found, candidate, gap)
            candidate = grid.next[candidate]
    return found, crossers


@step
def _rank(nearest: Ints, squared: Floats, found: int, candidate: int, gap: float) -> int:
    """Insert into a sorted list that keeps the nearest only."""
    place = found
    while place and squared[place - 1] > gap:
        nearest[place], squared[place] = nearest[place - 1], squared[place - 1]
        place -= 1
    nearest[place], squared[place] = candidate, gap
    return min(found + 1, NEAREST)


@step
def link(w: Window, a: int, b: int) -> None:
    index = link_between(w, a, b)
    if index == NOBODY:
        if max(w.people[a].degree, w.people[b].degree) == MAX_LINKS:
            return
        index = _unused_pair(w)
        if index == NOBODY:
            return
        pair = w.pairs[index]
        pair.a, pair.b, pair.span, pair.together, pair.published = a, b, 1, 0, False
        pair.memory = pair.walked = pair.stayed = pair.usual_weight = pair.p = 0.0
        start_sums(w, pair)
        for row in (a, b):
            person = w.people[row]
            person.links[person.degree], person.neighbours[person.degree] = index, other(pair, row)
            person.degree += 1
    w.pairs[index].near_tick = w.chain.tick


@step
def unlink(w: Window, index: int) -> None:
    pair = w.pairs[index]
    _drop(w.people[pair.a], index)
    _drop(w.people[pair.b], index)
    pair.a, pair.span, pair.together = NOBODY, 0, 0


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
