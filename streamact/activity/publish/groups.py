"""Who is published as together, and in which state. Samples flicker, so both follow marginals."""

from math import exp

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.evidence.formations.records import RING
from streamact.activity.evidence.tables import Evidence
from streamact.activity.publish.summary import forget
from streamact.activity.window import MAX_STATES, Window, other
from streamact.core.arrays import Floats, Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record


@kernel
def find_groups(
    w: Window, evidence: Evidence, published: Record, new_tick: bool
) -> tuple[Ints, Ints]:
    """Return, for each row, the lowest row that it is with, and by that row each group's state."""
    rows, observed, formed = w.chain.rows, evidence.observed, evidence.formed
    group = np.arange(rows)
    ring = group.copy()  # leads from each person to the next of their group, and round
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        pair.published = (
            pair.published and _is_current(observed, pair) and pair.p > w.model.part_below
        )
        if pair.published:
            _join(group, ring, pair)
    for index in range(w.chain.pairs if new_tick else 0):
        pair = w.pairs[index]
        if pair.p > w.model.join_above and not pair.published and _is_current(observed, pair):
            pair.published = _groups_agree(w, group, ring, pair)
            if pair.published:
                _join(group, ring, pair)

    company = np.zeros((rows, 2))  # the sum and the number of a person's links' marginals
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        if pair.published:
            p = (pair.p + 1 / (1 + exp(-pair.odds))) / 2  # the marginal alone saturates
            for row in (pair.a, pair.b):
                company[row, 0] += p
                company[row, 1] += 1
    first = np.full(rows, NOBODY)  # of each large ring, which is a group whatever its pairs say
    for row in range(rows):
        own = formed[row]
        if own.kind == RING and observed[row].slot != NOBODY:
            first[own.root] = row if first[own.root] == NOBODY else first[own.root]
            unite(group, row, first[own.root])
            company[row, 0], company[row, 1] = own.strength, 1.0

    votes, state = np.zeros((rows, MAX_STATES)), np.full(rows, NOBODY)
    for row in range(rows):
        group[row] = group[group[row]]
        if not published[row].is_known:
            forget(published[row])
        published[row].next_p_company = company[row, 0] / max(company[row, 1], 1.0)
        if observed[row].slot != NOBODY and observed[row].has_velocity:
            _vote(w.model, w.people[row], published[row].state, votes[group[row]])
    for row in range(rows):
        if group[row] == row and observed[row].slot != NOBODY:
            state[row] = _winner(w.model, votes[row])
    return group, state


@step
def _is_current(observed: Record, pair: Record) -> bool:
    return pair.span & 1 == 1 and min(observed[pair.a].slot, observed[pair.b].slot) != NOBODY


@step
def _vote(model: Record, person: Record, old: int, votes: Floats) -> None:
    for state in range(model.states):
        # Once someone is published as having stopped, that cannot turn back into a pause.
        settled = old != NOBODY and model.gathers[old] and model.gait[old] == model.gait[state]
        votes[old if settled else state] += person.p_state[state] + model.hysteresis * (
            old == state
        )


@step
def _winner(model: Record, votes: Floats) -> int:
    """Choose the gait first, so that doubt between two ways of standing cannot elect walking."""
    winner, lead = NOBODY, 0.0
    for state in range(model.states):
        support = 1e-3 * votes[state]
        for alike in range(model.states):
            support += votes[alike] * (model.gait[alike] == model.gait[state])
        if support > lead:
            winner, lead = state, support
    return winner


@step
def _join(group: Ints, ring: Ints, pair: Record) -> None:
    if root_of(group, pair.a) != root_of(group, pair.b):
        unite(group, pair.a, pair.b)
        ring[pair.a], ring[pair.b] = ring[pair.b], ring[pair.a]


@step
def _groups_agree(w: Window, group: Ints, ring: Ints, pair: Record) -> bool:
    """One pair cannot join two groups: all pairs between them count, and more must be surer."""
    theirs = root_of(group, pair.b)
    if root_of(group, pair.a) == theirs:
        return True
    row, ours, total = pair.a, 0, 0.0
    while not ours or row != pair.a:
        person = w.people[row]
        for k in range(person.degree):
            link = w.pairs[person.links[k]]
            if link.span & 1 and root_of(group, other(link, row)) == theirs:
                total += link.p
        row, ours = ring[row], ours + 1
    row, pairs = ring[pair.b], ours
    while row != pair.b:
        row, pairs = ring[row], pairs + ours
    return total / pairs > w.model.join_above + w.model.join_margin * (1 - 1 / pairs)
