"""The grammar, compiled into one Markov chain over the states that a leaf can have."""

from typing import NamedTuple

import numpy as np

from streamact.config.grammar import END, GAITS, ROOT, START, Definition, Grammar, Role
from streamact.core.arrays import Floats

TICK_SECONDS = 0.4
STAND = GAITS.index("STAND")
ANY_START = 0.01  # a track can begin, and the window can open, in the middle of anything


class State(NamedTuple):
    """What a leaf is: a gait, and the intentional activity directly above it."""

    activity: str
    gait: str


def states(grammar: Grammar) -> tuple[State, ...]:
    return tuple(
        State(name, gait) for name, definition in grammar.items() for gait in definition.seconds
    )


def leaf_chain(grammar: Grammar) -> tuple[Floats, Floats]:
    """Flatten the grammar into one Markov chain over `states`, with one step to a tick.

    An activity recurs only at the start of a role, so the sequences of leaves form a regular
    language, and the nesting can be read off them afterwards (see `parse`).

    Returns the chance of being first seen in each state, and the transition matrix.
    """
    leaves = states(grammar)

    def enters(after: str, state: State) -> float:
        definition = grammar[state.activity]
        first = [role.share * _first_gait(role, state.gait) for role in definition.roles.values()]
        return _chance(grammar[ROOT], after, state.activity) * sum(first)

    def follows(old: State, new: State) -> float:
        definition = grammar[old.activity]
        inside = _chance(definition, old.gait, new.gait) if new.activity == old.activity else 0.0
        return inside + _chance(definition, old.gait, END) * enters(old.activity, new)

    start = np.array([enters(START, state) for state in leaves]) + ANY_START
    jumps = np.array([[follows(old, new) for new in leaves] for old in leaves])
    seconds = np.array([grammar[state.activity].seconds[state.gait] for state in leaves])
    stays = np.exp(-TICK_SECONDS / seconds)
    return start / start.sum(), np.diag(stays) + (1 - stays)[:, None] * jumps


def _chance(definition: Definition, earlier: str, later: str) -> float:
    return sum(
        role.share * role.then.get(earlier, {}).get(later, 0.0)
        for role in definition.roles.values()
    )


def _first_gait(role: Role, gait: str, part: str = START) -> float:
    """The chance that `gait` is the first one that the role does itself."""
    return sum(
        chance * (later == gait if later in (*GAITS, END) else _first_gait(role, gait, later))
        for later, chance in role.then[part].items()
    )
