"""A site's trained routes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.errors import Refusal
from streamact.routes.evidence import Densities
from streamact.routes.steps import Scale

UNUSUAL = "unusual"  # the label of a track that fits no route
MAX_ROUTES = 200
MAX_NAME_LENGTH = 128


class Alarm(NamedTuple):
    """A track's `unusual` score is its weighted misfit and looping, or its weighted counterflow.

    The higher of the two counts. Past 1, the track is announced.
    """

    per_misfit: float
    per_loop: float
    per_counterflow: float
    false_alarms: float  # the share of ordinary tracks expected to pass 1
    poor_fit: float  # the misfit that at most a tenth of the routes' own tracks passed in training
    strays: float  # the share of all tracks that followed no route and passed `poor_fit`


@dataclass(frozen=True, eq=False)
class RouteModel:
    """A route that covers several ways has a branch for each, and densities belong to branches."""

    names: tuple[str, ...]
    route_of: Ints  # (branches,) indices into `names`
    branch_paths: Floats  # (branches, points, 2) a typical path of each
    usage: Floats  # (nodes, branches, K) training steps that followed each field
    scale: Scale
    densities: Densities
    weights: Floats  # of each term of evidence in a route's log odds, then of each times decay
    alarm: Alarm
    tracks: float  # that were learned from; each update makes the earlier ones count for less

    def __post_init__(self) -> None:
        check_names(self.names)

    @property
    def paths(self) -> Floats:
        """A typical path of each route: that of its busiest branch."""
        order = np.lexsort((-self.densities.log_shares, self.route_of))
        return self.branch_paths[order[np.unique(self.route_of[order], return_index=True)[1]]]

    def renamed(self, changes: Mapping[str, str]) -> RouteModel:
        """Return the same model with some names changed, from each key to its value."""
        for old in changes:
            if old not in self.names:
                raise Refusal(f"no route is named {old!r}; there are {', '.join(self.names)}")
        return replace(self, names=tuple(changes.get(name, name) for name in self.names))


def check_names(names: Sequence[str]) -> None:
    if len(names) > MAX_ROUTES:
        raise Refusal(f"there are {len(names):,} routes; a model holds at most {MAX_ROUTES}")
    for name in names:
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise Refusal(
                f"a route's name is 1 to {MAX_NAME_LENGTH} printable characters, not {name[:40]!r}"
            )
        if name.casefold() == UNUSUAL:
            raise Refusal(f"the name {UNUSUAL!r} is kept for tracks that fit no route")
        if names.count(name) > 1:
            raise Refusal(f"two routes are named {name!r}")
