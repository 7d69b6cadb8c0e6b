"""Which activities exist and what they are made of. Everything else reads this table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats

TICK_SECONDS = 0.4
GAITS = ("STAND", "WALK", "RUN")
ROOT = "FFA"
START, END = "start", "end"


@dataclass(frozen=True)
class Role:
    """A Markov chain over parts: `then[a][b]` is the chance that part b follows part a."""

    share: float
    then: Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Rule:
    roles: Mapping[str, Role]
    seconds: Mapping[str, float]  # the mean duration of each gait directly under the activity
    min_people: int = 1  # with fewer, the gaits hang on the root
    concentration: float = 1.0  # of the Chinese restaurant process that forms its groups


Grammar = Mapping[str, Rule]

GRAMMAR: Grammar = {
    ROOT: Rule(
        roles={
            "ANYONE": Role(
                1.0,
                {
                    START: {"MEET": 0.25, "MOVE_TO": 0.75},
                    "MEET": {"MOVE_TO": 1.0},
                    "MOVE_TO": {"MEET": 1.0},
                },
            )
        },
        seconds={},
    ),
    "MEET": Rule(
        roles={
            "APPROACHER": Role(
                0.7,
                {
                    START: {"MOVE_TO": 0.9, "MEET": 0.1},
                    "MEET": {"MOVE_TO": 1.0},
                    "MOVE_TO": {"STAND": 1.0},
                    "STAND": {END: 1.0},
                },
            ),
            "WAITER": Role(0.3, {START: {"STAND": 1.0}, "STAND": {END: 1.0}}),
        },
        seconds={"STAND": 30.0},
        min_people=2,
    ),
    "MOVE_TO": Rule(
        roles={
            "MOVER": Role(
                1.0,
                {
                    START: {"WALK": 0.95, "RUN": 0.05},
                    "STAND": {"WALK": 0.9, "RUN": 0.05, END: 0.05},
                    "WALK": {"STAND": 0.4, "RUN": 0.15, END: 0.45},
                    "RUN": {"WALK": 0.8, "STAND": 0.1, END: 0.1},
                },
            )
        },
        seconds={"STAND": 1.2, "WALK": 12.0, "RUN": 5.0},
    ),
}


class State(NamedTuple):
    """What a leaf is: a gait, and the intentional activity directly above it."""

    activity: str
    gait: str


def states(grammar: Grammar) -> tuple[State, ...]:
    return tuple(State(name, gait) for name, rule in grammar.items() for gait in rule.seconds)


def may_precede(rule: Rule, earlier: str, later: str) -> bool:
    return any(later in role.then.get(earlier, ()) for role in rule.roles.values())


def role_starting_with(rule: Rule, part: str) -> str:
    """Name the role of people whose first part in an activity is `part`."""
    opening = (name for name, role in rule.roles.items() if part in role.then[START])
    return next(opening, next(iter(rule.roles)))


def leaf_chain(grammar: Grammar) -> tuple[Floats, Floats]:
    """Flatten the grammar into one Markov chain over `states`, with one step to a tick.

    An activity recurs only at the start of a role, so the sequences of leaves form a regular
    language, and the nesting can be read off them afterwards (see `parse`).

    Returns the chance of being first seen in each state, and the transition matrix.
    """
    leaves = states(grammar)

    def enters(after: str, state: State) -> float:
        rule = grammar[state.activity]
        first = [role.share * _first_gait(role, state.gait) for role in rule.roles.values()]
        return _chance(grammar[ROOT], after, state.activity) * sum(first)

    def follows(old: State, new: State) -> float:
        rule = grammar[old.activity]
        inside = _chance(rule, old.gait, new.gait) if new.activity == old.activity else 0.0
        return inside + _chance(rule, old.gait, END) * enters(old.activity, new)

    # A track can begin, and the window can open, in the middle of anything.
    start = np.array([enters(START, state) for state in leaves]) + 0.01
    jumps = np.array([[follows(old, new) for new in leaves] for old in leaves])
    seconds = np.array([grammar[state.activity].seconds[state.gait] for state in leaves])
    stays = np.exp(-TICK_SECONDS / seconds)
    return start / start.sum(), np.diag(stays) + (1 - stays)[:, None] * jumps


def _chance(rule: Rule, earlier: str, later: str) -> float:
    return sum(
        role.share * role.then.get(earlier, {}).get(later, 0.0) for role in rule.roles.values()
    )


def _first_gait(role: Role, gait: str, part: str = START) -> float:
    """The chance that `gait` is the first one that the role does itself."""
    return sum(
        chance * (later == gait if later in (*GAITS, END) else _first_gait(role, gait, later))
        for later, chance in role.then[part].items()
    )
