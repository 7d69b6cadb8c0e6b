"""Metropolis-Hastings over the tree, and the marginals of its newest tick."""

import numpy as np

from streamact.activity.chance import below, uniform
from streamact.activity.edits import settle
from streamact.activity.posterior import log_share
from streamact.activity.regroup import merge_or_split, transfer
from streamact.activity.restate import (
    birth_or_death,
    forecast,
    relabel,
    sequence_or_unsequence,
    shift,
)
from streamact.activity.ticks import count, has
from streamact.activity.window import NOBODY, Record, Window, state_at
from streamact.arrays import Ints
from streamact.jit import kernel, step

MOVES = ("merge_split", "transfer", "sequence", "relabel", "birth_death", "shift", "forecast")
MERGE_SPLIT, TRANSFER, SEQUENCE, RELABEL, BIRTH_DEATH, SHIFT, FORECAST = range(len(MOVES))
# What to try when a person's company, or their state, is in doubt.
COMPANY_MOVES = (MERGE_SPLIT,) * 14 + (TRANSFER, SHIFT)
STATE_MOVES = (SEQUENCE,) * 10 + (RELABEL, BIRTH_DEATH, SHIFT) * 2
SWEEPS = 2
FEW_SAMPLES = 3.0
IN_DOUBT = 0.02  # the least p(1 - p) that earns the full budget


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
    return forecast(w, row)


@kernel
def revise(w: Window, budget: int, thorough: bool) -> float:
    """Run the chain on from the tree it has, and return the log posterior that it ends with.

    A person gets `budget` proposals for each of their company and their state that is in doubt.
    With `thorough`, everything is in doubt, also for those who have left.
    """
    people, chain = w.people, w.chain
    for row in range(chain.rows):
        person = people[row]
        if person.present:
            person.share = log_share(w, row)
            _plan(w, person, budget, thorough)
    for sweep in range(SWEEPS):
        for row in range(chain.rows):
            if people[row].present & chain.editable:
                _visit(w, row, budget, 1.0 + sweep)

    log_posterior = 0.0
    for row in range(chain.rows):
        if people[row].present:
            log_posterior += people[row].share
        if people[row].present & 1:
            _average_person(w, people[row])
    for index in range(chain.pairs):
        pair = w.pairs[index]
        if pair.span & 1:
            recency = max(w.model.pair_recency, 2 / (count(pair.span) + 1))
            pair.p = _blend(pair.p, pair.tally, pair.samples, recency)
            pair.tally = pair.samples = 0.0
    return log_posterior


@step
def _plan(w: Window, person: Record, budget: int, thorough: bool) -> None:
    """Share out the proposals. Someone whom chain and detectors agree on gets almost none."""
    company = state = 0.0
    person.appeal = 0.0
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        person.appeal += pair.appeal
        if pair.span & 1:
            against = -pair.odds if pair.together & 1 else pair.odds
            company = max(company, pair.p * (1 - pair.p) / IN_DOUBT, (against + 2.5) / 2.5)
    if person.present & 1:
        now = state_at(person, 0)
        p = min(person.p_state[now], person.belief[w.model.gait[now]])
        state = max((0.95 - p) * 5, 0.0)
        company = max(company, 0.5 * person.regrouped, state if person.degree else 0.0)
    if thorough:
        company, state = min(person.degree, 1.0), 1.0
    least = 0.03 * (person.present & 1)
    person.company_quota = budget * min(company + least * (person.degree > 0), 1.0) / SWEEPS
    person.state_quota = budget * min(state + least, 1.0) / SWEEPS


@step
def _visit(w: Window, row: int, budget: int, weight: float) -> None:
    person, chain = w.people[row], w.chain
    quota = person.company_quota + person.state_quota
    if person.host != NOBODY and (person.approaching or person.log_approach > -3.0):
        quota += budget / SWEEPS / 2
    for turn in range(int(quota + uniform(chain))):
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
            _tally(w, person, weight)
    if weight == SWEEPS and person.present & 1:
        _tally(w, person, 1.0)


@step
def _tally(w: Window, person: Record, weight: float) -> None:
    person.samples += weight
    person.state_tally[state_at(person, 0)] += weight
    person.approach_tally += weight * person.approaching
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        pair.samples += weight
        pair.tally += weight * (pair.together & 1)


@step
def _average_person(w: Window, person: Record) -> None:
    recency = w.model.recency if person.seen > 3 else 1.0
    for state in range(w.model.states):
        tally, person.state_tally[state] = person.state_tally[state], 0.0
        person.p_state[state] = _blend(person.p_state[state], tally, person.samples, recency)
    person.p_approach = _blend(person.p_approach, person.approach_tally, person.samples, recency)
    person.samples = person.approach_tally = 0.0


@step
def _blend(p: float, tally: float, samples: float, recency: float) -> float:
    """Mix this tick's frequency into a running marginal. A stray sample or two count for little."""
    if recency < 1:
        recency *= samples / (samples + FEW_SAMPLES)
    return p + recency * (tally / samples - p)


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
