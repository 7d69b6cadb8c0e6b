"""Which formations are published, and under which of the grammar's collective activities."""

import numpy as np

from streamact.activity.evidence.dbscan import carry_identities
from streamact.activity.evidence.formations.mass import density
from streamact.activity.evidence.formations.records import FILE, MASS, RING, TRAIL
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.window import Window
from streamact.config.grammar import GAITS
from streamact.core.arrays import Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record, record
from streamact.core.spatial_hash import in_order_of

KEYS_PER_IDENTITY = 64  # a key is a lasting identity and a definition, so a new label is a new key
IDENTITIES_PER_TICK = 2**20

COLLECTIVE = record(
    ("i8", "key", "definition", "first", "last"),  # and its part of the sorted rows
    ("f8", "x", "y", "p", "density"),  # where the first of a file or trail is, or else the centre
    ("f8", "waited"),  # seconds that its first person has been in it
)


@kernel
def find_collectives(
    w: Window, evidence: Evidence, published: Record, group: Ints, state: Ints
) -> tuple[Record, Ints]:
    """Return the collective activities, and their rows, each one's from the front to the back.

    A group is in one as a whole. This notes each row's key in `published.next_collective`.
    """
    rows, model, formed = w.chain.rows, w.model, evidence.formed
    owner, kind = np.full(rows, NOBODY), np.full(rows, NOBODY)  # by group, and by owner
    for row in range(rows):
        apart = formed[row].kind != NOBODY and formed[row].kind != RING
        if apart and evidence.observed[row].slot != NOBODY and owner[group[row]] == NOBODY:
            owner[group[row]], kind[formed[row].root] = formed[row].root, formed[row].kind
    roots, before = np.arange(rows), np.full(rows, NOBODY)
    gaits = np.zeros((rows, len(GAITS) + 1), np.int64)  # the last column is for an unknown gait
    for row in range(rows):
        own, now = group[row], state[group[row]]
        if evidence.observed[row].slot != NOBODY:
            if owner[own] == NOBODY and now != NOBODY:
                owner[own], kind[own] = own, model.formation[now]
            if owner[own] != NOBODY:
                gaits[owner[own], len(GAITS) if now == NOBODY else model.gait[now]] += 1

    chosen, homes = np.full(rows, NOBODY), np.full(rows, NOBODY)
    for row in range(rows):
        if kind[row] != NOBODY:
            chosen[row] = _definition(model, kind[row], gaits[row], published[row].collective)
    for row in range(rows):
        root, key = owner[group[row]], published[row].collective
        if evidence.observed[row].slot != NOBODY and root != NOBODY and chosen[root] != NOBODY:
            roots[row] = homes[row] = root
            before[row] = NOBODY if key == NOBODY else key // KEYS_PER_IDENTITY
    identities = carry_identities(roots, before, w.chain.tick * IDENTITIES_PER_TICK)

    places = _places(formed, homes, group)
    by_place, _ = in_order_of(places, rows + 1)
    for k in range(len(by_place)):
        places[k] = homes[by_place[k]]
    members, starts = in_order_of(places[: len(by_place)], rows)
    for k in range(len(members)):
        members[k] = by_place[members[k]]
    for row in range(rows):
        published[row].next_collective = NOBODY
    found, count = np.empty(len(members), COLLECTIVE), 0
    for root in range(rows):
        if starts[root + 1] > starts[root]:
            one, count = found[count], count + 1
            one.first, one.last, one.definition = starts[root], starts[root + 1], chosen[root]
            one.key = identities[members[one.first]] * KEYS_PER_IDENTITY + one.definition
            _describe(w, evidence, published, one, members, kind[root])
    return found[:count], members


@step
def _definition(model: Record, kind: int, gaits: Ints, old_key: int) -> int:
    """Return the last definition that fits. A tie of gaits goes to the one that they have."""
    for definition in range(model.definitions - 1, -1, -1):
        if model.collective_formation[definition] == kind:
            size, fitting = 0, 0
            for gait in range(len(GAITS) + 1):
                size += gaits[gait]
                fitting += gaits[gait] * (model.collective_gaits[definition] >> gait & 1)
            kept = old_key != NOBODY and old_key % KEYS_PER_IDENTITY == definition
            if size >= model.collective_people[definition] and 2 * fitting + kept > size:
                return definition
    return NOBODY


@kernel
def _places(formed: Record, homes: Ints, group: Ints) -> Ints:
    """Count the people ahead of each. A file that is a closed loop is cut anywhere."""
    rows = len(homes)
    places, path = np.full(rows, NOBODY), np.empty(rows, np.int64)
    for row in range(rows):
        at, steps = row, 0
        while at != NOBODY and homes[at] == homes[row] != NOBODY and places[at] == NOBODY:
            places[at], path[steps], steps = 0, at, steps + 1
            at = NOBODY if formed[at].kind == MASS else formed[at].ahead
        place = places[at] + 1 if at != NOBODY and homes[at] == homes[row] else 0
        for k in range(steps):
            places[path[steps - 1 - k]] = place + k
    for row in range(rows):  # companions share the place of the last of them
        places[group[row]] = max(places[group[row]], places[row])
    for row in range(rows):
        places[row] = places[group[row]]
    return places


@step
def _describe(
    w: Window, evidence: Evidence, published: Record, one: Record, members: Ints, kind: int
) -> None:
    size, formed, observed = one.last - one.first, evidence.formed, evidence.observed
    one.x = one.y = one.p = one.density = 0.0
    one.waited, witnesses = 0.0, 0
    for k in range(one.first, one.last):
        row = members[k]
        published[row].next_collective = one.key
        one.x, one.y = one.x + observed[row].x / size, one.y + observed[row].y / size
        one.density += density(formed[row]) / size
        if formed[row].kind == kind:
            if not witnesses:
                one.waited = (w.chain.tick - formed[row].joined) * TICK_SECONDS
            one.p, witnesses = one.p + formed[row].strength, witnesses + 1
    one.p = one.p / witnesses if witnesses else published[members[one.first]].next_p_company
    if kind in (FILE, TRAIL):
        one.x, one.y = observed[members[one.first]].x, observed[members[one.first]].y
