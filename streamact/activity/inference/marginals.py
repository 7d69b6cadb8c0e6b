"""Running marginals of the newest tick, from the chain's samples."""

from math import exp, sqrt, tanh

from streamact.activity.ticks import count
from streamact.activity.window import Window, state_at
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record

FEW_SAMPLES = 3.0


@step
def tally(w: Window, person: Record, weight: float) -> None:
    """Whether they approach is known exactly given the rest, which is steadier than a count."""
    state, size = state_at(person, 0), 1
    may_approach, odds = person.target != NOBODY, person.log_approach - person.log_pass
    person.samples += weight
    person.state_tally[state] += weight
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        pair.samples += weight
        if pair.together & 1:
            pair.tally += weight
            if may_approach:
                companion = w.people[person.neighbours[k]]
                may_approach, size = companion.target != NOBODY, size + 1
                odds += companion.log_approach - companion.log_pass
    if may_approach and w.model.travels[state]:
        person.approach_tally += weight / (1 + exp(-odds / size))


@step
def average_person(model: Record, person: Record) -> None:
    recency = model.recency if person.present > 0b11 else 1.0
    for state in range(model.states):
        visits, person.state_tally[state] = person.state_tally[state], 0.0
        person.p_state[state] = _blend(person.p_state[state], visits, person.samples, recency)
    person.p_approach += model.forecast_recency * (
        person.approach_tally / person.samples - person.p_approach
    )
    person.samples = person.approach_tally = 0.0


@step
def average_pair(model: Record, pair: Record) -> None:
    """Samples count at once where the pair's own odds bear them out, and sooner for a parting."""
    if pair.tally or pair.p > 1e-4:
        backing = max((2 * pair.tally / pair.samples - 1) * tanh(pair.odds / 2), 0.0)
        trust = sqrt(backing) * (backing if pair.odds > 0 else 1.0)
        recency = model.pair_recency + (0.98 - model.pair_recency) * trust
        pair.p = _blend(pair.p, pair.tally, pair.samples, max(recency, 2 / (count(pair.span) + 1)))
    pair.tally = pair.samples = 0.0


@step
def _blend(p: float, visits: float, samples: float, recency: float) -> float:
    """Mix this tick's frequency into a running marginal. A stray sample or two count for little."""
    if recency < 1:
        recency *= samples / (samples + FEW_SAMPLES)
    return p + recency * (visits / samples - p)
