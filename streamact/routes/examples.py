"""Tracks made ready to learn from, and the densities that any subset of them gives."""

from typing import NamedTuple

import numpy as np

from streamact.arrays import Floats, Ints
from streamact.routes.em import Layout, fit_fields
from streamact.routes.evidence import Densities
from streamact.routes.grid import Grid, covering
from streamact.routes.places import Places
from streamact.routes.smoothing import fit_places
from streamact.routes.steps import Scale, Steps, X, Y

PATH_POINTS = 64
# Cells are in strides. The limits on nodes bound the time and the model on a site of any size.
PLACE_CELL, MAX_PLACE_NODES = 1 / 3, 60_000
FIELD_CELL, MAX_FIELD_NODES = 2.0, 1_200
MARGIN = 5.0


class Examples(NamedTuple):
    steps: Steps
    routes: Ints
    route_count: int
    scale: Scale
    place_grid: Grid
    field_grid: Grid

    def take(self, tracks: Ints) -> "Examples":
        return self._replace(steps=self.steps.take(tracks), routes=self.routes[tracks])

    def places(self) -> Places:
        paths = self.steps.paths(PATH_POINTS)
        return fit_places(paths, self.routes, self.route_count, self.place_grid, self.scale.stride)

    def densities(self, places: Places, layout: Layout, seed: int, starts: int = 1) -> Densities:
        """Places are passed in, since they are the same for every layout."""
        motions, courses = (
            fit_fields(steps, self.routes, self.route_count, self.field_grid, layout, starts, seed)
            for steps in (self.steps, self.steps.courses())
        )
        log_shares = np.log(np.bincount(self.routes) / len(self.routes))
        return Densities(log_shares, places, motions, courses)


def examples_of(steps: Steps, routes: Ints, scale: Scale) -> Examples:
    low, high = _extent(steps.table[:, [X, Y]])
    margin = MARGIN * scale.stride
    place_grid = covering(low - margin, high + margin, PLACE_CELL * scale.stride, MAX_PLACE_NODES)
    field_grid = covering(low, high, FIELD_CELL * scale.stride, MAX_FIELD_NODES)
    return Examples(steps, routes, int(routes.max()) + 1, scale, place_grid, field_grid)


def _extent(points: Floats) -> tuple[Floats, Floats]:
    """Return the corners of a box around the points, leaving out a few that are far away."""
    low, high = np.quantile(points, [0.005, 0.995], axis=0)
    reach = np.max(high - low) / 2
    near = points[np.all((points >= low - reach) & (points <= high + reach), axis=1)]
    return near.min(axis=0), near.max(axis=0)
