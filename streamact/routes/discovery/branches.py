"""Divides a label that covers several ways, such as "to the exit", into branches.

Each branch is then fitted as a route of its own, and a label's probability is their sum. One
model for all of them would let a track begin on one way and end on another.
"""

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.routes.discovery.clustering import STRAY, discover, path_distances

MAX_EXTRA_BRANCHES = 16  # in a model; live, each costs as much as a route
ENOUGH_TO_DIVIDE = 400  # tracks
MOST_STRAYS = 0.2  # with more, a label has no distinct ways


def find_branches(paths: Floats, routes: Ints, seed: int) -> tuple[Ints, Ints]:
    """Return each track's branch and each branch's route. The busiest routes are divided first."""
    within, spare = np.zeros_like(routes), MAX_EXTRA_BRANCHES
    counts = np.ones(routes.max() + 1, np.int64)
    for route in np.argsort(-np.bincount(routes), kind="stable"):
        own = np.flatnonzero(routes == route)
        every = len(own) // ENOUGH_TO_DIVIDE + 1
        found = discover(sample := paths[own[::every]], seed)
        if 0 < found.max() <= spare and np.mean(found == STRAY) <= MOST_STRAYS:
            counts[route], spare = found.max() + 1, spare - int(found.max())
            means = np.array([sample[found == each].mean(axis=0) for each in range(counts[route])])
            within[own] = path_distances(paths[own], means).argmin(axis=1)
            within[own[::every][found != STRAY]] = found[found != STRAY]
    return (np.cumsum(counts) - counts)[routes] + within, np.repeat(np.arange(len(counts)), counts)
