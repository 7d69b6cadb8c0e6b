"""Tracks made ready to learn from, and the densities that any subset of them gives."""

from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.routes.evidence import Densities, final_fits
from streamact.routes.grid import Grid, covering
from streamact.routes.occupancy import Occupancy
from streamact.routes.steps import Scale, Steps, X, Y
from streamact.routes.training.em import Layout, fit_fields
from streamact.routes.training.smoothing import fit_occupancy

PATH_POINTS = 64
# Cells are in strides. The limits on nodes bound the time and the model on a site of any size.
FINEST_PLACE_CELL, PLACE_CELL, MAX_PLACE_NODES = 1 / 12, 1 / 3, 60_000
FIELD_CELL, MAX_FIELD_NODES = 2.0, 1_200
MARGIN = 5.0
ENOUGH_FOR_A_MEDIAN = 20  # tracks


class Examples(NamedTuple):
    steps: Steps
    routes: Ints
    route_count: int
    scale: Scale
    place_grid: Grid
    field_grid: Grid

    def take(self, tracks: Ints) -> Examples:
        return self._replace(steps=self.steps.take(tracks), routes=self.routes[tracks])

    def occupancy(self) -> Occupancy:
        paths = self.steps.paths(PATH_POINTS)
        return fit_occupancy(
            paths, self.routes, self.route_count, self.place_grid, self.scale.stride
        )

    def densities(
        self, occupancy: Occupancy, layout: Layout, seed: int, starts: int = 1
    ) -> Densities:
        """The occupancy is passed in, since it is the same for every layout."""
        motions, courses = (
            fit_fields(steps, self.routes, self.route_count, self.field_grid, layout, starts, seed)
            for steps in (self.steps, self.steps.courses())
        )
        fields = motions.stored_as(np.float32), courses.stored_as(np.float32)
        log_shares = np.log(np.bincount(self.routes) / len(self.routes))
        densities = Densities(log_shares, np.zeros(self.route_count), occupancy, *fields)
        return densities._replace(usual_fit=self._usual_fit(densities))

    def _usual_fit(self, densities: Densities) -> Floats:
        fits = []
        for route in range(self.route_count):
            own = np.flatnonzero(self.routes == route)
            some = self.steps.take(own[:: len(own) // ENOUGH_FOR_A_MEDIAN + 1])
            fits.append(np.median(final_fits(densities, some)[:, route]))
        return np.array(fits)


def examples_of(steps: Steps, routes: Ints, scale: Scale) -> Examples:
    low, high = _extent(steps.table[:, [X, Y]])
    margin = MARGIN * scale.stride
    # Lanes on a long road are far narrower than a stride.
    cell = np.clip(_width(steps, routes) / scale.stride, FINEST_PLACE_CELL, PLACE_CELL)
    place_grid = covering(low - margin, high + margin, cell * scale.stride, MAX_PLACE_NODES)
    field_grid = covering(low, high, FIELD_CELL * scale.stride, MAX_FIELD_NODES)
    return Examples(steps, routes, int(routes.max()) + 1, scale, place_grid, field_grid)


def _width(steps: Steps, routes: Ints) -> float:
    """Return how far the tracks of a route usually spread across it, as a standard deviation."""
    paths, variances = steps.paths(8), []
    for route in np.unique(routes):
        offsets = paths[routes == route] - paths[routes == route].mean(axis=0)
        covariances = np.einsum("nsi,nsj->sij", offsets, offsets) / len(offsets)
        variances.append(np.linalg.eigvalsh(covariances)[:, 0])
    return float(np.sqrt(max(np.median(variances), 0.0)))


def _extent(points: Floats) -> tuple[Floats, Floats]:
    """Return the corners of a box around the points, leaving out a few that are far away."""
    low, high = np.quantile(points, [0.005, 0.995], axis=0)
    reach = np.max(high - low) / 2
    near = points[np.all((points >= low - reach) & (points <= high + reach), axis=1)]
    return near.min(axis=0), near.max(axis=0)
