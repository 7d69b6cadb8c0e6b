"""Metropolis-Hastings over the tree (Brau et al., section 4)."""

import numpy as np

from streamact.activity.evidence.tables import Evidence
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
from streamact.activity.inference.schedule import plan
from streamact.activity.ticks import has
from streamact.activity.window import Window, state_at
from streamact.core.arrays import Ints
from streamact.core.compiled.jit import kernel, step, unchecked_kernel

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
COMPANY_MOVES = (MERGE_SPLIT,) * 12 + (TRANSFER,) * 3 + (SHIFT,)
STATE_MOVES = (REDRAW,) * 9 + (BIRTH_DEATH,) * 3 + (SEQUENCE,) * 2 + (RELABEL, SHIFT)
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


@unchecked_kernel
def sample(w: Window, evidence: Evidence, budget: int, thorough: bool) -> None:
    """Make the proposals that `schedule.plan` allots, and update the marginals."""
    people, pairs, chain = w.people, w.pairs, w.chain
    rows, starts = plan(w, evidence, budget, thorough)
    run_chain(w, rows, starts)
    for row in range(chain.rows):
        if people[row].present & 1:
            average_person(w.model, people[row])
    for index in range(chain.pairs):
        if pairs[index].span & 1:
            average_pair(w.model, pairs[index])


@step
def run_chain(w: Window, rows: Ints, starts: Ints) -> None:
    """Sweep over each area's people, with the quotas that they have."""
    for row in range(w.chain.rows):
        w.people[row].scored = False
    for area in range(len(starts) - 1):
        for sweep in range(SWEEPS):
            for k in range(starts[area], starts[area + 1]):
                _visit(w, rows[k], 1.0 + sweep)


@step
def _visit(w: Window, row: int, weight: float) -> None:
    person, chain = w.people[row], w.chain
    quota = person.company_quota + person.state_quota + person.forecast_quota
    for turn in range(int(quota / SWEEPS + uniform(chain))):
        draw = uniform(chain) * quota
        if draw < person.company_quota:
            move = COMPANY_MOVES[below(chain, len(COMPANY_MOVES))]
        elif draw < person.company_quota + person.state_quota:
            move = STATE_MOVES[below(chain, len(STATE_MOVES))]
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
