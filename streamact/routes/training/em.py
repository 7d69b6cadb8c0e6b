"""Fits fields and switching by maximum a posteriori EM: equation (4) of Nascimento et al."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from streamact.core.arrays import Bools, Floats, Ints
from streamact.routes.fields import Fields
from streamact.routes.grid import Grid
from streamact.routes.steps import HEADING_X, LENGTH, PACE, STRIDES_PER_TRACK, Steps
from streamact.routes.training.expectation import NEIGHBOURS, Expected, expect

# Precision of the difference between neighbouring nodes, in heading and in pace.
SMOOTHNESS = np.array([15.0, 15.0])
RIDGE = 1e-6  # keeps a field that explains no step solvable
# Tracks that agree too well, such as simulated ones, must not make any other seem impossible.
LEAST_SPREAD = np.array([0.03, 0.08])
BORROWED_STEPS = 300  # about ten tracks: the weight of all the fields' noise in each one's own
STAY = 0.8  # the prior probability of keeping a field, beyond an even share of the rest
PRIOR_SWITCHES = 4.0  # that prior's weight at each node, in steps
# EM is stopped early: past these, fields start to copy single tracks and predict new ones worse.
TRIAL_ITERATIONS, ITERATIONS = 3, 2

Ascent = Callable[[Floats, Floats], Floats]


class Layout(NamedTuple):
    """The paper's K is the sum of these."""

    own: int = 0  # fields for each route
    shared: int = 0  # fields for all routes, which is the paper's choice on real data


class FieldPrior(NamedTuple):
    """Fields that were fitted to other tracks, and which no two routes share."""

    fields: Fields
    usage: Floats  # (nodes, routes, K) the steps behind them


class Fit(NamedTuple):
    objective: float  # log likelihood plus log prior
    fields: Fields


def natural_ascent(switching: Floats, gradient: Floats) -> Floats:
    """Take the natural-gradient step of equations (7) and (8), of size 1 / (gradient . switching).

    That size keeps every row on the simplex and never lowers Q, so there is none to tune.
    """
    moved = switching * gradient
    return moved / moved.sum(axis=-1, keepdims=True)


def fit_fields(
    steps: Steps,
    routes: Ints,
    route_count: int,
    grid: Grid,
    layout: Layout,
    starts: int,
    seed: int,
    prior: FieldPrior | None = None,
) -> Fields:
    """Run EM briefly from several starts, and carry on from the best."""
    rng = np.random.default_rng(seed)
    trials = []
    for _ in range(starts if sum(layout) > 1 and not prior else 1):
        start = initial_fields(steps, routes, route_count, grid, layout, rng)
        if prior:
            known = prior.usage.any(axis=(0, 2))
            bank = start.used[known]
            start.motion[:, bank] = prior.fields.motion[:, bank]
            start.spread[bank] = prior.fields.spread[bank]
            start.switching[:, known] = prior.fields.switching[:, known]
        fits = iterate_em(start, steps, routes, prior=prior)
        trials.append((after(TRIAL_ITERATIONS, fits), fits))
    _, fits = max(trials, key=lambda trial: trial[0].objective)
    return after(ITERATIONS - 1, fits).fields


def after(iterations: int, fits: Iterator[Fit]) -> Fit:
    return next(islice(fits, iterations, None))


def iterate_em(
    fields: Fields,
    steps: Steps,
    routes: Ints,
    ascend: Ascent = natural_ascent,
    prior: FieldPrior | None = None,
) -> Iterator[Fit]:
    """Yield the fields given, and then the result of each EM iteration, without end."""
    switches = PRIOR_SWITCHES * _prior_switching(fields.used.shape[1])
    while True:
        likelihood, sums = expect(fields, steps, routes)
        log_prior = np.sum(switches * np.log(fields.switching)) - _roughness(fields) / 2
        yield Fit(likelihood + float(log_prior), fields)
        if prior:
            _add_earlier_steps(prior, fields, sums)
        spread = _pooled_spread(sums)
        fields = fields._replace(
            spread=spread,
            motion=_solve_fields(fields.grid, sums, spread),
            switching=ascend(fields.switching, sums.gradient + switches / fields.switching),
        )


def _pooled_spread(sums: Expected) -> Floats:
    """A field fits a few tracks too well, so its noise is drawn towards that of all the fields."""
    borrowed = BORROWED_STEPS * sums.errors.sum(axis=0) / sums.steps.sum()
    variance = (sums.errors + borrowed) / (sums.steps[:, None] + BORROWED_STEPS + 1e-12)
    return np.maximum(np.sqrt(variance), LEAST_SPREAD)


def _add_earlier_steps(prior: FieldPrior, fields: Fields, sums: Expected) -> None:
    """Count each earlier step as one that did, at its node, just what the earlier field does."""
    old, usage = prior.fields, prior.usage.reshape(fields.grid.size, -1).T
    sums.steps[:] += usage.sum(axis=1)
    sums.errors[:] += usage.sum(axis=1)[:, None] * old.spread**2
    sums.gram[..., NEIGHBOURS.index((0, 0))] += usage[:, None]
    sums.moments[:] += usage[..., None] * old.motion.swapaxes(0, 1)
    first_steps = prior.usage.sum(axis=2, keepdims=True) / STRIDES_PER_TRACK
    left = np.concatenate([prior.usage, first_steps], axis=2)
    sums.gradient[:] += left[..., None] * old.switching / fields.switching


def initial_fields(
    steps: Steps,
    routes: Ints,
    route_count: int,
    grid: Grid,
    layout: Layout,
    rng: np.random.Generator,
) -> Fields:
    """Start from uniform fields, each copying a step that is unlike those already copied."""
    moved = steps.table[:, LENGTH] > 0
    motions = steps.table[moved, HEADING_X : PACE + 1]
    owners = np.repeat(routes, steps.counts)[moved]
    pools = [motions[owners == route] for route in range(route_count)]
    own = [_kmeans_plus_plus(pool if len(pool) else motions, layout.own, rng) for pool in pools]
    bank = np.vstack([_kmeans_plus_plus(motions, layout.shared, rng), *own])
    used = np.tile(np.arange(sum(layout)), (route_count, 1))
    used[:, layout.shared :] += layout.own * np.arange(route_count)[:, None]
    switching = np.tile(_prior_switching(sum(layout)), (grid.size, route_count, 1, 1))
    motion = np.tile(bank, (grid.size, 1, 1))
    return Fields(grid, used, motion, np.full((len(bank), 2), 0.5), switching)


def _kmeans_plus_plus(motions: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draw rows as k-means++ does."""
    motions = rng.choice(motions, min(len(motions), 2000))
    chosen, distance = [], np.full(len(motions), 1e3)
    for _ in range(count):
        chosen.append(rng.choice(motions, p=distance / distance.sum()))
        distance = np.minimum(distance, np.sum((motions - chosen[-1]) ** 2, axis=1) + 1e-9)
    return np.reshape(chosen, (count, 3))


def _prior_switching(count: int) -> Floats:
    even = np.full(count, 1 / count)
    return np.vstack([STAY * np.eye(count) + (1 - STAY) * even, even])


def _roughness(fields: Fields) -> float:
    motion = fields.motion.reshape(fields.grid.rows, fields.grid.columns, -1, 3)
    squares = RIDGE * np.sum(motion**2, axis=(0, 1, 2))
    for axis in (0, 1):
        squares += np.sum(np.diff(motion, axis=axis) ** 2, axis=(0, 1, 2))
    return float(squares @ SMOOTHNESS[[0, 0, 1]])


def _solve_fields(grid: Grid, sums: Expected, spread: Floats) -> Floats:
    """Solve each field's penalised least squares, whose matrix is banded."""
    row, column = np.divmod(np.arange(grid.size), grid.columns)
    right, above = column < grid.columns - 1, row < grid.rows - 1
    laplacian = np.zeros((grid.size, len(NEIGHBOURS)))
    laplacian[:, NEIGHBOURS.index((0, 0))] = RIDGE + right + above + (column > 0) + (row > 0)
    laplacian[:, NEIGHBOURS.index((0, 1))] -= right
    laplacian[:, NEIGHBOURS.index((1, 0))] -= above
    rank, coupled, entries = _banding(grid)
    order, width = np.argsort(rank), min(grid.rows, grid.columns) + 2
    motion = np.empty((grid.size, len(spread), 3))
    for field, variances in enumerate(spread**2):
        for part, channels in enumerate((slice(0, 2), slice(2, 3))):
            couplings = sums.gram[field, part] + laplacian * (SMOOTHNESS[part] * variances[part])
            bands = np.zeros((width, grid.size), order="F")
            bands[entries] = couplings[coupled]
            moments = sums.moments[field, order, channels]
            motion[order, field, channels] = solveh_banded(bands, moments, True, lower=True)
    return motion


def _banding(grid: Grid) -> tuple[Ints, Bools, tuple[Ints, Ints]]:
    """Number the nodes across the grid's shorter side, which makes the band narrowest.

    Returns their numbers, which of their NEIGHBOURS exist, and where the band holds those pairs.
    """
    row, column = np.divmod(np.arange(grid.size)[:, None], grid.columns)
    up, across = np.transpose(NEIGHBOURS)
    row, column = row + up, column + across
    coupled = (row < grid.rows) & (column >= 0) & (column < grid.columns)
    other = column * grid.rows + row if grid.rows < grid.columns else row * grid.columns + column
    own = other[:, [NEIGHBOURS.index((0, 0))]]
    return own[:, 0], coupled, (np.abs(other - own)[coupled], np.minimum(other, own)[coupled])
