"""Which formations are published, and under which of the grammar's collective activities."""

import numpy as np

from streamact.activity.evidence.formations.mass import density
from streamact.activity.evidence.formations.records import FILE, MASS, RING, TRAIL
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.records import COLLECTIVE, Groups, Ledger
from streamact.activity.window import Window
from streamact.config.grammar import GAITS
from streamact.core.arrays import Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.compiled.spatial_hash import in_order_of

GAIT_COLUMNS = len(GAITS) + 1  # the last is for an unknown gait


@allocating_step
def find_collectives(w: Window, evidence: Evidence, ledger: Ledger, groups: Groups) -> Ints:
    """Note in each group's summary which collective it is in, since a group is in one as a whole.

    Returns the definition of each collective, by the row that stands for it.
    """
    rows, model, summaries = w.chain.rows, w.model, groups.summaries
    kinds, definitions = np.full(rows, NOBODY), np.full(rows, NOBODY)
    for row in groups.members:
        formed, group = evidence.formed[row], summaries[groups.of[row]]
        if formed.kind != NOBODY and formed.kind != RING and group.collective == NOBODY:
            group.collective, kinds[formed.root] = formed.root, formed.kind
    gaits = np.full(rows * GAIT_COLUMNS, 0)
    for root in range(rows):
        group = summaries[root]
        if group.size and group.collective == NOBODY and group.state != NOBODY:
            kind = model.formation[group.state]  # a site may name rings and ranks too
            if kind != NOBODY and model.is_named[kind]:
                group.collective, kinds[root] = root, kind
        if group.collective != NOBODY:
            gait = len(GAITS) if group.state == NOBODY else model.gait[group.state]
            gaits[group.collective * GAIT_COLUMNS + gait] += group.size
    for root in range(rows):
        if kinds[root] != NOBODY:
            old = ledger.events[ledger.people[root].events[COLLECTIVE]].label
            definitions[root] = _definition(model, kinds[root], gaits, root * GAIT_COLUMNS, old)
    for group in summaries:
        if group.collective != NOBODY and definitions[group.collective] == NOBODY:
            group.collective = NOBODY
    return definitions


@step
def _definition(model: Record, kind: int, gaits: Ints, first: int, old: int) -> int:
    """Return the last definition that fits. A tie of gaits goes to the one that they have."""
    for definition in range(model.definitions - 1, -1, -1):
        if model.collective_formation[definition] == kind:
            size = fitting = 0
            for gait in range(GAIT_COLUMNS):
                size += gaits[first + gait]
                fitting += gaits[first + gait] * (model.collective_gaits[definition] >> gait & 1)
            most = 2 * fitting + (definition == old) > size
            if most and size >= model.collective_people[definition]:
                return definition
    return NOBODY


@allocating_step
def claim_collectives(
    w: Window,
    evidence: Evidence,
    groups: Groups,
    definitions: Ints,
    claims: Record,
    members: Ints,
    offset: int,
) -> int:
    """Make the first claims, each with its rows from front to back. Returns how many."""
    rows, count = w.chain.rows, 0
    homes = np.full(rows, NOBODY)
    for row in groups.members:
        homes[row] = groups.summaries[groups.of[row]].collective
    places = _places(evidence.formed, homes, groups)
    by_place, _ = in_order_of(places, rows + 1)
    for k, row in enumerate(by_place):
        places[k] = homes[row]
    order, starts = in_order_of(places[: len(by_place)], rows)
    for k in range(len(order)):
        members[offset + k] = by_place[order[k]]
    for root in range(rows):
        if starts[root + 1] > starts[root]:
            claim, count = claims[count], count + 1
            claim.first, claim.last = offset + starts[root], offset + starts[root + 1]
            claim.layer, claim.label, claim.phase = COLLECTIVE, definitions[root], 0
            _describe(w, evidence, groups, claim, members)
    return count


@allocating_step
def _places(formed: Record, homes: Ints, groups: Groups) -> Ints:
    """Count the people ahead of each. A file that is a closed loop is cut anywhere."""
    places, path = np.full(len(homes), NOBODY), np.empty(len(homes), np.int64)
    for row in groups.members:
        at, steps = row, 0
        while at != NOBODY and homes[at] == homes[row] != NOBODY and places[at] == NOBODY:
            places[at], path[steps], steps = 0, at, steps + 1
            at = NOBODY if formed[at].kind == MASS else formed[at].ahead
        place = places[at] + 1 if at != NOBODY and homes[at] == homes[row] else 0
        for k in range(steps):
            places[path[steps - 1 - k]] = place + k
    for row in groups.members:  # companions share the place of the last of them
        places[groups.of[row]] = max(places[groups.of[row]], places[row])
    for row in groups.members:
        places[row] = places[groups.of[row]]
    return places


@step
def _describe(w: Window, evidence: Evidence, groups: Groups, claim: Record, members: Ints) -> None:
    """A file or a trail is where its first person is, and any other formation at its centre."""
    size, kind = claim.last - claim.first, w.model.collective_formation[claim.label]
    claim.x = claim.y = claim.p = claim.density = claim.wait = 0.0
    witnesses, front = 0, members[claim.first]
    for k in range(claim.first, claim.last):
        formed, own = evidence.formed[members[k]], evidence.observed[members[k]]
        claim.x, claim.y = claim.x + own.x / size, claim.y + own.y / size
        claim.density += density(formed) / size * (kind == MASS)
        if formed.kind == kind:
            if kind == FILE and not witnesses:
                claim.wait = (w.chain.tick - formed.joined) * TICK_SECONDS
            claim.p, witnesses = claim.p + formed.strength, witnesses + 1
    claim.p = claim.p / witnesses if witnesses else groups.summaries[groups.of[front]].p_company
    if kind == MASS:
        claim.density = _inner_density(evidence.formed, claim, members)
    if kind in (FILE, TRAIL):
        claim.x, claim.y = evidence.observed[front].x, evidence.observed[front].y


@step
def _inner_density(formed: Record, claim: Record, members: Ints) -> float:
    """Those on the edge of a mass have few neighbours, so all below its mean are left out."""
    inner, total = 0, 0.0
    for k in range(claim.first, claim.last):
        around = density(formed[members[k]])
        if around > claim.density - 1e-6:
            inner, total = inner + 1, total + around
    return total / inner
