"""Tracks made ready to learn from, and the densities that any subset of them gives."""

from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.routes.evidence import HEADING, LASTING, PLACE, Densities, trace_whole
from streamact.routes.fields import Fields
from streamact.routes.grid import Grid, covering
from streamact.routes.occupancy import Occupancy
from streamact.routes.steps import LONG_MEMORY, WALKED, Steps, X, Y
from streamact.routes.training.em import FieldPrior, Layout, fit_fields
from streamact.routes.training.selection import TrackSet
from streamact.routes.training.smoothing import fit_occupancy, fit_offsets
from streamact.routes.training.update import Earlier
from streamact.routes.vector import Singles

PATH_POINTS = 64
# Cells are in strides. The limits on nodes bound the time and the model on a site of any size.
FINEST_PLACE_CELL, PLACE_CELL, MAX_PLACE_NODES = 1 / 12, 1 / 3, 60_000
FIELD_CELL, MAX_FIELD_NODES = 2.0, 1_200
MARGIN = 5.0
ENOUGH_FOR_A_MEDIAN = 20  # tracks
COURSE_LAYOUT = Layout(own=1)  # more fields name no track sooner, since a course turns slowly


class Common(NamedTuple):
    """The densities that are the same whatever the layout of the fields."""

    occupancy: Occupancy
    offsets: Singles
    courses: Fields


class Examples(NamedTuple):
    tracks: TrackSet
    routes: Ints
    route_count: int
    place_grid: Grid
    field_grid: Grid
    earlier: Earlier | None  # what the model that is being updated knew

    def take(self, tracks: Ints) -> Examples:
        return self._replace(tracks=self.tracks.take(tracks), routes=self.routes[tracks])

    @property
    def counts(self) -> Floats:
        """The number of tracks of each route, with those of the earlier model."""
        counts = np.bincount(self.routes, minlength=self.route_count).astype(np.float64)
        return counts + self.earlier.counts if self.earlier else counts

    def common(self, seed: int) -> Common:
        paths, timed = self.tracks.steps.paths(PATH_POINTS), self.tracks.timed_paths(PATH_POINTS)
        of_routes = self.routes, self.route_count, self.tracks.scale.stride
        density = fit_occupancy(paths, timed, *of_routes, self.place_grid)
        offsets = fit_offsets(paths[:, ::2], *of_routes, self.field_grid)
        if self.earlier:
            density = self._mixed(np.exp(self.earlier.log_density), density)
            offsets = self._mixed(self.earlier.offsets, offsets)
        prior = self.earlier.courses if self.earlier else None
        courses = self._fit(self.tracks.steps.courses(), COURSE_LAYOUT, 1, seed, prior)
        occupancy = Occupancy.of(self.place_grid, density)
        return Common(occupancy, offsets.astype(np.float32, order="C"), courses)

    def densities(self, common: Common, layout: Layout, seed: int, starts: int = 1) -> Densities:
        steps, earlier, (occupancy, offsets, courses) = self.tracks.steps, self.earlier, common
        motions = self._fit(steps, layout, starts, seed, earlier.motions if earlier else None)
        log_shares, usual_fit = np.log(self.counts / self.counts.sum()), np.zeros(self.route_count)
        densities = Densities(log_shares, usual_fit, occupancy, offsets, motions, courses)
        for route in np.unique(self.routes):
            own = np.flatnonzero(self.routes == route)
            some = steps.take(own[:: len(own) // ENOUGH_FOR_A_MEDIAN + 1])
            usual_fit[route] = np.median(_final_fits(densities, some)[:, route])
        if earlier:
            usual_fit[:] = self._mixed(earlier.usual_fit, usual_fit)
        return densities

    def typical_paths(self, points: int) -> Floats:
        """Return each route's mean path near its most central track, which strays do not bend."""
        paths, typical = self.tracks.steps.paths(points), np.zeros((self.route_count, points, 2))
        for route in np.unique(self.routes):
            own = paths[self.routes == route]
            central = own[np.argmin(np.sum((own - np.median(own, axis=0)) ** 2, axis=(1, 2)))]
            distances = np.sum((own - central) ** 2, axis=(1, 2))
            typical[route] = own[distances <= np.median(distances)].mean(axis=0)
        return self._mixed(self.earlier.paths.T, typical.T).T.copy() if self.earlier else typical

    def _fit(
        self, steps: Steps, layout: Layout, starts: int, seed: int, prior: FieldPrior | None
    ) -> Fields:
        of_routes = self.routes, self.route_count, self.field_grid
        return fit_fields(steps, *of_routes, layout, starts, seed, prior).stored_as(np.float32)

    def _mixed(self, old: Floats, new: Floats) -> Floats:
        """Average two arrays whose last axis is the routes, by the tracks behind each."""
        share = np.bincount(self.routes, minlength=self.route_count) / self.counts
        return old + share * (new - old)


def examples_of(tracks: TrackSet, routes: Ints, earlier: Earlier | None = None) -> Examples:
    stride, (low, high) = tracks.scale.stride, _extent(tracks.steps.table[:, [X, Y]])
    wide = low - MARGIN * stride, high + MARGIN * stride
    if earlier:
        place_grid = earlier.place_grid.extended(*wide, MAX_PLACE_NODES)
        field_grid = earlier.motions.fields.grid.extended(low, high, MAX_FIELD_NODES)
        earlier = earlier.on(place_grid, field_grid)
        return Examples(tracks, routes, len(earlier.counts), place_grid, field_grid, earlier)
    # Lanes on a long road are far narrower than a stride.
    cell = np.clip(_width(tracks.steps, routes) / stride, FINEST_PLACE_CELL, PLACE_CELL)
    place_grid = covering(*wide, cell * stride, MAX_PLACE_NODES)
    field_grid = covering(low, high, FIELD_CELL * stride, MAX_FIELD_NODES)
    return Examples(tracks, routes, int(routes.max()) + 1, place_grid, field_grid, None)


def _final_fits(densities: Densities, steps: Steps) -> Floats:
    """Return each track's average log density of place and heading, as (tracks, routes)."""
    ends = steps.bounds[1:] - 1
    terms, _ = trace_whole(densities, steps)
    weight = 1 - np.exp(-steps.table[ends, WALKED, None] / LONG_MEMORY)
    return (terms[:, LASTING + PLACE] + terms[:, LASTING + HEADING]) / weight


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
