"""Which activities exist and what they are made of (Brau et al., section 3.4).

Events, rules, `--states`, the page and the plots all take their labels from this table.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

GAITS = ("STAND", "WALK", "RUN")
ROOT = "FFA"
START, END = "start", "end"

# Round an open middle, side by side, one behind another, packed, and along another's path.
Formation = Literal["ring", "rank", "file", "mass", "trail"]
FORMATIONS: tuple[Formation, ...] = get_args(Formation)


@dataclass(frozen=True)
class Role:
    """A Markov chain over parts: `then[a][b]` is the chance that part b follows part a."""

    share: float
    then: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Definition:
    roles: Mapping[str, Role]
    seconds: Mapping[str, float]  # the mean duration of each gait directly under the activity
    formation: Formation | None = None
    min_people: int = 1
    concentration: float = 1.0  # of the Chinese restaurant process that forms its groups
    gaits: tuple[str, ...] = GAITS  # most of a collective activity's people have one of these

    @property
    def is_collective(self) -> bool:
        """Whether it holds whole groups and strangers alike, who each go on with their own parts.

        A collective activity does not make its people a group, and the `party` column skips it.
        """
        return self.formation is not None and not self.seconds


Grammar = Mapping[str, Definition]


def collective(
    formation: Formation, roles: Sequence[str], min_people: int, gaits: Sequence[str] = GAITS
) -> Definition:
    """Define a collective activity. Of two roles, the first is for whoever is in front."""
    shares = {name: Role(1 / len(roles)) for name in roles}
    return Definition(shares, {}, formation, min_people, gaits=tuple(gaits))


GRAMMAR: Grammar = {
    ROOT: Definition(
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
    "MEET": Definition(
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
        formation="ring",
        min_people=2,
    ),
    "MOVE_TO": Definition(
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
        formation="rank",
    ),
    "QUEUE": collective("file", ["HEAD", "QUEUER"], min_people=3),
    "CROWD": collective("mass", ["MEMBER"], min_people=10),
    "FOLLOW": collective("trail", ["LEADER", "FOLLOWER"], min_people=2),
}

_WORDS = {
    ROOT: "everyone",
    "STAND": "standing",
    "WALK": "walking",
    "RUN": "running",
    "MOVE_TO": "going somewhere",
    "MEET": "meeting",
    "FOLLOW": "following",
    "APPROACHER": "arriving",
    "WAITER": "waiting",
}
_PHRASES = {
    "MOVE_TO": "on the move",
    "MEET": "gathered",
    "QUEUE": "queueing",
    "CROWD": "in a crowd",
    "FOLLOW": "following one another",
}


def phrase(label: str) -> str:
    """Give the words that follow "4 people" in a sentence about an activity."""
    return _PHRASES.get(label) or _WORDS.get(label) or f"in {label}"


def words(grammar: Grammar = GRAMMAR) -> dict[str, str]:
    """Give each label and role the plain words that people are shown."""
    roles = (role for definition in grammar.values() for role in definition.roles)
    names = (*GAITS, *grammar, *roles)
    return {name: _WORDS.get(name, name.lower().replace("_", " ")) for name in names}


def labels(grammar: Grammar = GRAMMAR) -> tuple[str, ...]:
    """List every label that an `activity` event can have, the gaits first."""
    return (*GAITS, *(name for name in grammar if name != ROOT))


def may_precede(definition: Definition, earlier: str, later: str) -> bool:
    return any(later in role.then.get(earlier, ()) for role in definition.roles.values())


def is_gathering(grammar: Grammar, label: str) -> bool:
    """Whether people come to this activity by way of another, so that it has a `forming` phase."""
    if (definition := grammar.get(label)) is None:
        return False
    return any(may_precede(definition, way, gait) for way in grammar for gait in definition.seconds)


def role_of(definition: Definition, part: str, in_front: bool = False) -> str:
    """Name the role of people whose first part in an activity is `part`."""
    names = list(definition.roles)
    if definition.is_collective:
        return names[0 if in_front else -1]
    return next((name for name in names if part in definition.roles[name].then[START]), names[0])
