"""Gives each training track its branch, and each branch its route's name."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from streamact.config.rules import Zone
from streamact.core.arrays import Floats, Ints
from streamact.routes.discovery.branches import find_branches
from streamact.routes.discovery.clustering import NEAR, POINTS, STRAY, discover, path_distances
from streamact.routes.discovery.naming import name_routes
from streamact.routes.model import RouteModel

NEW = -1


class Branches(NamedTuple):
    of_track: Ints  # or STRAY
    names: list[str]  # of each branch's route
    sources: Ints  # each branch's index in the model that is being updated, or NEW

    def keep(self, kept: Ints) -> Branches:
        """Return only these branches, which must include all that have tracks."""
        of_track = np.where(self.of_track == STRAY, STRAY, np.searchsorted(kept, self.of_track))
        return Branches(of_track, [self.names[branch] for branch in kept], self.sources[kept])


def assign(
    paths: Floats,
    stride: float,
    labels: Mapping[int, str] | None,
    earlier: RouteModel | None,
    zones: Sequence[Zone],
    seed: int,
) -> Branches:
    """Put tracks on the nearest branch of an earlier model, and make new branches for the rest.

    `paths` is (tracks, POINTS, 2) in metres, and `labels` is by index.
    """
    of_track, names, known = np.full(len(paths), STRAY), [], np.empty((0, POINTS, 2))
    if earlier:
        names, known = [earlier.names[route] for route in earlier.route_of], _thinned(earlier)
        distances = path_distances(paths, known)
        if labels is None:
            fits = distances <= NEAR
        else:
            fits = np.array([labels.get(i, "") for i in range(len(paths))])[:, None] == names
        nearest = np.where(fits, distances, np.inf).argmin(axis=1)
        of_track = np.where(fits.any(axis=1), nearest, STRAY)
    rest = np.array([i for i in labels or range(len(paths)) if of_track[i] == STRAY], np.int64)
    if len(rest):
        if labels is None:
            found = discover(paths[rest] / stride, seed)
            means = [paths[rest[found == route]].mean(axis=0) for route in range(found.max() + 1)]
            new = name_routes(np.array([*means, *known]), len(means), zones) if means else []
            new = _unlike(new, names)
            # In the order of their names, as they would be if the same labels had been given.
            found = np.append(np.argsort(np.argsort(new)), STRAY)[found]
            new.sort()
        else:
            labelled, routes = np.unique([labels[i] for i in rest.tolist()], return_inverse=True)
            found, route_of = find_branches(paths[rest] / stride, routes, seed)
            new = labelled[route_of].tolist()
        of_track[rest] = np.where(found == STRAY, STRAY, found + len(names))
        names += new
    sources = np.arange(len(names))
    return Branches(of_track, names, np.where(sources < len(known), sources, NEW))


def _thinned(model: RouteModel) -> Floats:
    points = np.linspace(0, 1, model.branch_paths.shape[1])
    even = np.linspace(0, 1, POINTS)
    return np.apply_along_axis(lambda side: np.interp(even, points, side), 1, model.branch_paths)


def _unlike(new: list[str], old: list[str]) -> list[str]:
    """Number any new name that an earlier route has."""
    for i, name in enumerate(new):
        if name in old:
            new[i] = next(free for n in count(2) if (free := f"{name}-{n}") not in (*old, *new))
    return new
