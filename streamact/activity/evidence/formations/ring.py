"""A large ring: more people round an open middle than can all be each other's neighbours.

Smaller rings are the sampler's to find, by the term in `inference/formation.py`.
"""

from math import sqrt

from streamact.activity.evidence.dbscan import unite
from streamact.activity.evidence.formations.records import FILE, RING
from streamact.activity.evidence.formations.shapes import is_still
from streamact.activity.evidence.tables import Evidence
from streamact.activity.window import Window
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record
from streamact.core.compiled.spatial_hash import length

FEWEST, FEWEST_KEPT = 10, 8  # to become a large ring, and to stay one
THICKNESS, LOPSIDED, MIDDLE = 0.2, 0.7, 0.55  # shares of the radius; a half circle just passes
FIRST_THICKNESS = 0.12  # A new ring must be rounder, or it may be several small ones.
SPEAKERS_IN = 20  # one in so many may stand in the middle, and always one
RATE, JOINS_ABOVE, LEAVES_BELOW = 0.35, 0.7, 0.2


@step
def find_rings(
    w: Window, evidence: Evidence, shapes: Record, members: Ints, roots: Ints, strength: Floats
) -> None:
    formed, observed = evidence.formed, evidence.observed
    for shape in shapes:
        if shape.last - shape.first < FEWEST_KEPT or not _is_ring(evidence, shape, members):
            continue
        first = members[shape.first]
        for k in range(shape.first, shape.last):
            strength[members[k]] = 1.0
            unite(roots, first, members[k])
        for row in range(w.chain.rows):
            if is_still(observed[row]) and _from_centre(shape, observed[row]) < shape.radius:
                strength[row] = 1.0
                unite(roots, first, row)

    for row in range(w.chain.rows):
        if w.people[row].present & 1:
            own = formed[row]
            own.on_ring += RATE * (strength[row] - own.on_ring)
            is_on = own.on_ring > (LEAVES_BELOW if own.kind == RING else JOINS_ABOVE)
            strength[row] = own.on_ring * is_on
            if is_on and own.kind == RING and strength[own.root]:
                unite(roots, row, own.root)


@step
def _is_ring(evidence: Evidence, shape: Record, members: Ints) -> bool:
    size, kept, inside, squares, onward = shape.last - shape.first, 0, 0, 0.0, 0.0
    for k in range(shape.first, shape.last):
        formed = evidence.formed[members[k]]
        if formed.kind == FILE:
            return False
        kept += formed.kind == RING
        own = evidence.observed[members[k]]
        dx, dy = own.x - shape.centre_x, own.y - shape.centre_y
        share = length(dx, dy) / shape.radius
        onward += (dx * formed.heading_y - dy * formed.heading_x) / shape.radius
        inside += share < MIDDLE
        squares += (share - 1) ** 2 * (share >= MIDDLE)
    if abs(onward) > size / 2:  # Most have moved up along it, so it is a queue with a bend.
        return False
    fewest, thickness = (FEWEST_KEPT, THICKNESS) if 2 * kept > size else (FEWEST, FIRST_THICKNESS)
    enough = size - inside >= fewest
    hollow = inside <= max(size // SPEAKERS_IN, 1) and sqrt(squares / size) < thickness
    return enough and hollow and shape.lopsided < LOPSIDED * shape.radius


@step
def _from_centre(shape: Record, observed: Record) -> float:
    return length(observed.x - shape.centre_x, observed.y - shape.centre_y)
