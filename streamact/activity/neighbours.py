"""Links each person with those nearby. Only linked people can be together."""

import numpy as np

from streamact.activity.grid import bucket, empty_grid, insert
from streamact.activity.window import (
    MAX_LINKS,
    NOBODY,
    RING,
    Record,
    Window,
    link_between,
)
from streamact.arrays import Floats, Ints
from streamact.jit import kernel, step

REACH = 3.5  # metres
NEAREST = 16
SCANNED_PER_CELL = 64  # about five people to a square metre
LINGER_TICKS = 3


@kernel
def relink(w: Window) -> None:
    """Link those who have come near, and unlink those who drifted off and were not together."""
    people, chain = w.people, w.chain
    grid = empty_grid(chain.rows, REACH)
    xy = np.empty((chain.rows, 2))
    for row in range(chain.rows):
        if people[row].present & 1:
            xy[row, 0], xy[row, 1] = people[row].x, people[row].y
            insert(grid, row, xy[row, 0], xy[row, 1])

    nearest, squared = np.empty(NEAREST + 1, np.int64), np.empty(NEAREST + 1)
    for row in range(chain.rows):
        if not people[row].present & 1:
            continue
        found = 0
        for around in range(9):
            candidate = grid.first[bucket(grid, xy[row, 0], xy[row, 1], around)]
            for _ in range(SCANNED_PER_CELL):
                if candidate == NOBODY:
                    break
                gap = (xy[row, 0] - xy[candidate, 0]) ** 2 + (xy[row, 1] - xy[candidate, 1]) ** 2
                if gap < REACH**2 and candidate != row:
                    found = _rank(nearest, squared, found, candidate, gap)
                candidate = grid.next[candidate]
        for k in range(found):
            link(w, row, nearest[k])

    for index in range(chain.pairs):
        pair = w.pairs[index]
        if pair.a != NOBODY and not pair.together and chain.tick - pair.near_tick > LINGER_TICKS:
            _drop(people[pair.a], index)
            _drop(people[pair.b], index)
            pair.a, pair.span = NOBODY, 0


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
        pair = w.pairs[index]
        pair.a, pair.b, pair.span, pair.together, pair.said = a, b, 1, 0, False
        pair.memory = pair.walked = pair.stayed = pair.usual_weight = pair.p = 0.0
        for column in range(4):
            pair.sums[(w.chain.tick - 1) & (RING - 1), column] = 0.0
        for person in (w.people[a], w.people[b]):
            person.links[person.degree] = index
            person.degree += 1
    w.pairs[index].near_tick = w.chain.tick


@step
def _unused_pair(w: Window) -> int:
    chain = w.chain
    while chain.free_pair < chain.pairs and w.pairs[chain.free_pair].a != NOBODY:
        chain.free_pair += 1
    chain.pairs = max(chain.pairs, chain.free_pair + 1)
    return chain.free_pair


@step
def _drop(person: Record, index: int) -> None:
    for k in range(person.degree):
        if person.links[k] == index:
            person.degree -= 1
            person.links[k] = person.links[person.degree]
            return
