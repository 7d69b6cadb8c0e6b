"""Metropolis-Hastings over the tree (Brau et al., section 4)."""

import numpy as np

from streamact.activity.evidence.base_rates import rows_by_area
from streamact.activity.inference.draws import below, uniform
from streamact.activity.inference.edits import settle
from streamact.activity.inference.marginals import average_pair, average_person, tally
from streamact.activity.inference.moves.forecast import forecast
from streamact.activity.inference.moves.merge_split import merge_or_split
from streamact.activity.inference.moves.redraw import redraw
from streamact.activity.inference.moves.relabel import birth_or_death, relabel
from streamact.activity.inference.moves.sequence import sequence_or_unsequence
from streamact.activity.inference.moves.shift import shift
from streamact.activity.inference.moves.transfer import transfer
from streamact.activity.inference.posterior import log_share
from streamact.activity.inference.schedule import set_quotas, weigh_link
from streamact.activity.ticks import has
from streamact.activity.window import Window, state_at
from streamact.core.arrays import Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY

MOVES = (
    "merge_split",
    "transfer",
    "sequence",
    "relabel",
    "birth_death",
    "shift",
    "redraw",
    "forecast",
)
MERGE_SPLIT, TRANSFER, SEQUENCE, RELABEL, BIRTH_DEATH, SHIFT, REDRAW, FORECAST = range(len(MOVES))
# What to try when a person's company, or their state, is in doubt.
COMPANY_MOVES = (MERGE_SPLIT,) * 14 + (TRANSFER, SHIFT)
STATE_MOVES = (REDRAW,) * 10 + (SEQUENCE,) * 3 + (RELABEL, BIRTH_DEATH, SHIFT)
SWEEPS = 2


@step
def propose(w: Window, row: int, move: int) -> float:
    """Each move is its own reverse, so any fixed mixture of them keeps the posterior."""
    if move == MERGE_SPLIT:
        return merge_or_split(w, row)
    if move == TRANSFER:
        return transfer(w, row)
    if move == SEQUENCE:
        return sequence_or_unsequence(w, row)
    if move == RELABEL:
        return relabel(w, row)
    if move == BIRTH_DEATH:
        return birth_or_death(w, row)
    if move == SHIFT:
        return shift(w, row)
    if move == REDRAW:
        return redraw(w, row)
    return forecast(w, row)


@kernel
def revise(w: Window, budget: int, thorough: bool) -> float:
    """Run the chain on from the tree it has, and return the log posterior that it ends with.

    A person gets about `budget` proposals when their company or their state is in doubt. With
    `thorough`, everything is in doubt, also for those who have left.
    """
    people, pairs, chain = w.people, w.pairs, w.chain
    for index in range(chain.pairs):
        if pairs[index].a != NOBODY:
            weigh_link(w, pairs[index], thorough)
    for row in range(chain.rows):
        if people[row].present:
            people[row].share = log_share(w, row)
            set_quotas(w, people[row], budget, thorough)
    rows, starts = rows_by_area(w)
    for area in range(chain.areas):
        for sweep in range(SWEEPS):
            for row in rows[starts[area] : starts[area + 1]]:
                _visit(w, row, 1.0 + sweep)

    log_posterior = 0.0
    for row in range(chain.rows):
        if people[row].present:
            log_posterior += people[row].share
        if people[row].present & 1:
            average_person(w.model, people[row])
    for index in range(chain.pairs):
        if pairs[index].span & 1:
            average_pair(w.model, pairs[index])
    return log_posterior


@step
def _visit(w: Window, row: int, weight: float) -> None:
    person, chain = w.people[row], w.chain
    quota = person.company_quota + person.state_quota + person.forecast_quota
    for turn in range(int(quota / SWEEPS + uniform(chain))):
        draw = uniform(chain) * quota
        if draw < person.company_quota:
            move = COMPANY_MOVES[below(chain, 16)]
        elif draw < person.company_quota + person.state_quota:
            move = STATE_MOVES[below(chain, 16)]
        else:
            move = FORECAST
        chain.proposed[move] += 1
        chain.accepted[move] += settle(w, propose(w, row, move))
        if turn & 1 and person.present & 1:
            tally(w, person, weight)
    if weight == SWEEPS and person.present & 1:
        tally(w, person, 1.0)


@kernel
def leaves_at(w: Window, age: int) -> Ints:
    """Return, for each row, its state at a tick and the lowest row that it is with."""
    leaves = np.empty((w.chain.rows, 2), np.int64)
    for row in range(w.chain.rows):
        leaves[row, 0], leaves[row, 1] = state_at(w.people[row], age), row
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        if has(pair.together, age):
            later = max(pair.a, pair.b)
            leaves[later, 1] = min(leaves[later, 1], pair.a, pair.b)
    return leaves
