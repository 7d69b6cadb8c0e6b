"""How much work an engine may do. An overloaded service lowers it, and nothing else does."""

from math import inf
from typing import NamedTuple

OVERLOAD = "overload"  # the reason with which events end when their people are no longer followed
ANY_GAIT = -1


class Profile(NamedTuple):
    """Describes people by what the detectors can see. Kernels take a table of these, as floats."""

    left: float = -inf  # the sides of a box around them, in metres
    bottom: float = -inf
    right: float = inf
    top: float = inf
    gait: int = ANY_GAIT  # an index into the grammar's gaits
    company: int = 1  # the fewest who are near each other and move alike


class Budget(NamedTuple):
    effort: float = 1.0
    """The share of the sampler's proposals. Below 1, a gap between frames counts as shed."""

    wanted: frozenset[Profile] = frozenset()
    """The activity model always follows the people who fit one of these."""

    breadth: float = 1.0
    """The share of everyone else that it follows."""

    routes: frozenset[str] | None = None
    """The routes to announce, if not all. If there are none, no track's route is followed."""

    degraded: tuple[str, ...] = ()
    """The rules that may miss things, which a `degraded` event names."""

    paused: frozenset[str] = frozenset()
    """The rules that are given up, since the models no longer follow their people."""


FULL = Budget()
