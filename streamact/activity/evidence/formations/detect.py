"""Puts each person in at most one formation."""

import numpy as np

from streamact.activity.evidence.dbscan import root_of
from streamact.activity.evidence.formations.file import find_files, note_step
from streamact.activity.evidence.formations.mass import find_masses
from streamact.activity.evidence.formations.records import FILE, MASS, RING, TRAIL
from streamact.activity.evidence.formations.ring import find_rings
from streamact.activity.evidence.formations.shapes import find_shapes, is_still
from streamact.activity.evidence.formations.trail import FURTHEST, find_trails
from streamact.activity.evidence.neighbours import PACKED
from streamact.activity.evidence.tables import Evidence
from streamact.activity.window import LENGTH, Window
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.compiled.spatial_hash import empty_grid

PRIORITY = (RING, MASS, FILE, TRAIL)
# A few who stroll behind one another are no file. Until they stand in line, each counts for less.
STROLLER, STANDER = 0.4, 0.55
# A mass must have a filled middle, or rings that stand back to back would be one.
IN_THE_THICK, ON_THE_EDGE = 1.6, 0.7
PLACE_KEPT_TICKS = 20  # A wait goes on through so short a break, as when someone strides forward.


@allocating_step
def find_formations(w: Window, evidence: Evidence) -> None:
    shapes, members = find_shapes(w, evidence)
    rows, formed = w.chain.rows, evidence.formed
    roots, strength = np.empty((len(PRIORITY), rows), np.int64), np.zeros((len(PRIORITY), rows))
    for row in range(rows):
        for k in range(len(PRIORITY)):
            roots[k, row] = row
        if w.people[row].present == 1:
            _begin(formed[row], evidence.observed[row], w.chain.tick)
        if w.people[row].present & 1:
            formed[row].ahead = NOBODY
            note_step(formed[row], evidence.observed[row], w.chain.tick)
    find_rings(w, evidence, shapes, members, roots[0], strength[0])
    find_masses(w, evidence, roots[1], strength[1])
    find_files(w, evidence, shapes, members, roots[2], strength[2])
    find_trails(w, evidence, empty_grid(rows, FURTHEST), roots[3], strength[3])

    kinds = np.full(rows, NOBODY)
    for k, kind in enumerate(PRIORITY):
        sizes, lowest = np.zeros(rows), np.full(rows, rows)
        for row in range(rows):  # nobody joins a formation while hidden
            if strength[k, row] and formed[row].kind != kind:
                strength[k, row] *= evidence.observed[row].seen & 1
        _count(w, evidence, kind, kinds, roots[k], strength[k], sizes)
        for row in range(rows):
            if kinds[row] == NOBODY and strength[k, row]:
                root = root_of(roots[k], row)
                if sizes[root] >= w.model.fewest_in[kind]:
                    lowest[root] = min(lowest[root], row)
                    kinds[row], formed[row].root = kind, lowest[root]
                    formed[row].strength = strength[k, row]
    for row in range(rows):
        formed[row].kind = kinds[row]
        if kinds[row] == FILE:
            if w.chain.tick - formed[row].queued > PLACE_KEPT_TICKS:
                formed[row].joined = formed[row].hurried
            formed[row].queued = w.chain.tick
        if kinds[row] == NOBODY:
            formed[row].root = row


@step
def _begin(formed: Record, observed: Record, tick: int) -> None:
    formed.kind, formed.anchor_x, formed.anchor_y = NOBODY, observed.x, observed.y
    formed.on_ring = formed.heading_x = formed.heading_y = formed.facing_x = formed.facing_y = 0.0
    formed.stepped, formed.lined_up, formed.hurried = -LENGTH, -LENGTH, tick
    formed.queued = -LENGTH


@step
def _count(
    w: Window,
    evidence: Evidence,
    kind: int,
    kinds: Ints,
    roots: Ints,
    strength: Floats,
    sizes: Floats,
) -> None:
    """Count each formation's people. In a file, friends who walk together count as one."""
    formed = evidence.formed
    for row in range(w.chain.rows):
        if kinds[row] == NOBODY and strength[row]:
            person, root, counts = w.people[row], root_of(roots, row), 1.0
            if kind == FILE and formed[row].kind != FILE and formed[row].lined_up != w.chain.tick:
                counts = STANDER if is_still(evidence.observed[row]) else STROLLER
            if kind == MASS and formed[row].kind != MASS:
                counts = IN_THE_THICK if formed[row].close > PACKED - 0.5 else ON_THE_EDGE
            for k in range(person.degree if kind == FILE else 0):
                near = person.neighbours[k]
                if near < row and root_of(roots, near) == root:
                    counts *= not w.pairs[person.links[k]].came_together
            sizes[root] += counts
