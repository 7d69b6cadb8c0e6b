"""Random draws. Each chain has its own generator, so that engines never disturb each other."""

import numpy as np

from streamact.activity.ticks import count, nth
from streamact.activity.window import Window, total
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@step
def uniform(chain: Record) -> float:
    """Draw from [0, 1) with the high bits of Knuth's 64-bit congruential generator."""
    chain.random = chain.random * _MULTIPLIER + _INCREMENT
    return int(chain.random >> np.uint64(32)) / 2.0**32


@step
def below(chain: Record, n: int) -> int:
    return int(uniform(chain) * n)


@step
def any_of(chain: Record, bits: int) -> int:
    return nth(bits, below(chain, count(bits)))


@step
def draw_link(w: Window, person: Record) -> int:
    """Draw one of a person's links by its doubt, which holds still while the chain runs."""
    left = uniform(w.chain) * person.doubt
    for k in range(person.degree):
        left -= w.pairs[person.links[k]].doubt
        if left < 0:
            return person.links[k]
    return NOBODY


@step
def state_weight(w: Window, person: Record, state: int, new: int, old: int) -> float:
    """Detector bias: favour the states that suit the person's speed between two edges."""
    misfit = -total(w, person, w.model.gait[state], new, old) / (old - new)
    return 1 / (1 + misfit) ** 2


@step
def state_chance(w: Window, person: Record, state: int, new: int, old: int, allowed: int) -> float:
    """The chance that `draw_state` gives `state`. `allowed` has a bit for each candidate."""
    weights = 0.0
    for candidate in range(w.model.states):
        if (allowed >> candidate) & 1:
            weights += state_weight(w, person, candidate, new, old)
    return state_weight(w, person, state, new, old) / weights


@step
def draw_state(w: Window, person: Record, new: int, old: int, allowed: int) -> int:
    drawn, weights = NOBODY, 0.0
    for candidate in range(w.model.states):
        if (allowed >> candidate) & 1:
            weight = state_weight(w, person, candidate, new, old)
            weights += weight
            if uniform(w.chain) * weights < weight:
                drawn = candidate
    return drawn
