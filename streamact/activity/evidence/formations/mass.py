"""A mass: people who fill the ground. As in DBSCAN, it is dense cores and those beside them."""

from math import pi

from streamact.activity.evidence.dbscan import unite
from streamact.activity.evidence.formations.records import MASS
from streamact.activity.evidence.neighbours import CLOSE, PACKED
from streamact.activity.evidence.tables import Evidence
from streamact.activity.window import Window
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record

RATE = 0.3  # of the running mean for each tick, so that streams which cross are no mass
LOOSENING = 2.5  # the close neighbours that a core may lose before it stops being one
EDGE_METRES = 1.6  # how far someone on its edge may then drift from a core


@step
def density(formed: Record) -> float:
    """Return the people to a square metre around someone."""
    return (formed.close + 1) / (pi * CLOSE**2)


@step
def find_masses(w: Window, evidence: Evidence, roots: Ints, strength: Floats) -> None:
    for row in range(w.chain.rows):
        if w.people[row].present & 1:
            formed, rate = evidence.formed[row], RATE if w.people[row].present > 1 else 1.0
            formed.close += rate * (evidence.surroundings[row].close - formed.close)
    for row in range(w.chain.rows):
        person, formed = w.people[row], evidence.formed[row]
        if not person.present & 1 or formed.close < PACKED - (
            LOOSENING if formed.kind == MASS else 0.5
        ):
            continue
        sure = min(formed.close / (PACKED + LOOSENING), 1.0)
        strength[row] = max(strength[row], sure)
        for k in range(person.degree):
            near = person.neighbours[k]
            reach = EDGE_METRES if evidence.formed[near].kind == MASS else CLOSE
            if w.people[near].present & 1 and w.pairs[person.links[k]].gap < reach:
                unite(roots, row, near)
                strength[near] = max(strength[near], sure)
