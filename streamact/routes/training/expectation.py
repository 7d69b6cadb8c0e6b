"""The E-step: forward-backward gives the weights of equation (5), summed for the M-step."""

import math
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import inlined, kernel
from streamact.routes.fields import FREEDOM, Fields, Local, density, empty_local, forward, residuals
from streamact.routes.grid import Corners, corners, interpolate
from streamact.routes.steps import HEADING_X, HEADING_Y, MID_X, MID_Y, PACE, Steps

NEIGHBOURS = ((0, 0), (0, 1), (1, -1), (1, 0), (1, 1))  # of a node, in rows and columns


class Expected(NamedTuple):
    """Sums over steps, weighted by the posterior of each field. Pairs are (heading, pace)."""

    steps: Floats  # (bank,)
    errors: Floats  # (bank, 2) squared errors
    # The normal equations of a field's nodes. `gram` couples a node with its NEIGHBOURS.
    gram: Floats  # (bank, 2, nodes, NEIGHBOURS)
    moments: Floats  # (bank, nodes, 3)
    gradient: Floats  # shaped like `switching`: the differential of Q in equation (5)


def expect(fields: Fields, steps: Steps, routes: Ints) -> tuple[float, Expected]:
    """Return the log likelihood of tracks whose routes are known, and the expected sums."""
    nodes, bank, _ = fields.motion.shape
    count = fields.used.shape[1]
    sums = Expected(
        np.zeros(bank),
        np.zeros((bank, 2)),
        np.zeros((bank, 2, nodes, len(NEIGHBOURS))),
        np.zeros((bank, nodes, 3)),
        np.zeros_like(fields.switching),
    )
    beliefs = np.zeros((steps.counts.max(), count + 1))
    beliefs[0, count] = 1.0
    scratch = np.zeros(len(beliefs)), np.zeros(count + 1), np.zeros(count + 1)
    return _expect(fields, steps, routes, empty_local(fields), beliefs, *scratch, sums), sums


def usage(fields: Fields, steps: Steps, routes: Ints) -> Floats:
    """Return the expected number of steps that follow each field, as (nodes, routes, K)."""
    _, sums = expect(fields.stored_as(np.float64), steps, routes)
    return np.sum(fields.switching * sums.gradient, axis=2)


@kernel
def _expect(
    fields: Fields,
    steps: Steps,
    routes: Ints,
    local: Local,
    beliefs: Floats,
    densities: Floats,
    beta: Floats,
    beta_before: Floats,
    sums: Expected,
) -> float:
    total = 0.0
    for track in range(len(routes)):
        table = steps.table[steps.bounds[track] : steps.bounds[track + 1]]
        total += _forward_pass(fields, table, routes[track], local, beliefs, densities)
        _backward_pass(
            fields, table, routes[track], local, beliefs, densities, beta, beta_before, sums
        )
    return total


@inlined
def _interpolate_fields(fields: Fields, route: int, move: Floats, local: Local) -> Corners:
    """Interpolate only what one route needs."""
    at = corners(fields.grid, move[MID_X], move[MID_Y])
    interpolate(fields.switching, at, route, route + 1, local.switching)
    for state in range(fields.used.shape[1]):
        field = fields.used[route, state]
        interpolate(fields.motion, at, field, field + 1, local.motion)
    return at


@inlined
def _forward_pass(
    fields: Fields, table: Floats, route: int, local: Local, beliefs: Floats, densities: Floats
) -> float:
    total = 0.0
    for i in range(1, len(table)):
        _interpolate_fields(fields, route, table[i], local)
        of_heading, of_pace = forward(fields, local, route, table[i], beliefs[i - 1], beliefs[i])
        densities[i] = of_heading * of_pace
        total += math.log(densities[i])
    return total


@inlined
def _backward_pass(
    fields: Fields,
    table: Floats,
    route: int,
    local: Local,
    beliefs: Floats,
    densities: Floats,
    beta: Floats,
    beta_before: Floats,
    sums: Expected,
) -> None:
    """`beta` is Rabiner's scaled beta: how well each state explains the steps still to come."""
    count = fields.used.shape[1]
    for state in range(count + 1):
        beta[state] = 1.0
    for i in range(len(table) - 1, 0, -1):
        at = _interpolate_fields(fields, route, table[i], local)
        nodes, weights = at
        for old in range(count + 1):
            beta_before[old] = 0.0
        for new in range(count):
            field = fields.used[route, new]
            errors = residuals(local, field, table[i])
            _add_step(fields, at, field, table[i], errors, beliefs[i, new] * beta[new], sums)
            onward = beta[new] / densities[i]
            for part in range(2):
                onward *= density(errors[part], fields.spread[field, part])
            for old in range(count + 1):
                if beliefs[i - 1, old] > 0:
                    beta_before[old] += local.switching[route, old, new] * onward
                    gradient = beliefs[i - 1, old] * onward
                    for corner in range(4):
                        sums.gradient[nodes[corner], route, old, new] += weights[corner] * gradient
        beta, beta_before = beta_before, beta


@inlined
def _add_step(
    fields: Fields,
    at: Corners,
    field: int,
    move: Floats,
    errors: tuple[float, float],
    posterior: float,
    sums: Expected,
) -> None:
    nodes, weights = at
    sums.steps[field] += posterior
    for part in range(2):
        # Student's t is a Gaussian of hidden precision, and this holds its expectation.
        precision = (
            posterior * (FREEDOM + 1) / (FREEDOM + errors[part] / fields.spread[field, part] ** 2)
        )
        sums.errors[field, part] += precision * errors[part]
        gram = sums.gram[field, part]
        for corner in range(4):
            node, share = nodes[corner], precision * weights[corner]
            gram[node, 0] += share * weights[corner]
            if part == 0:
                sums.moments[field, node, 0] += share * move[HEADING_X]
                sums.moments[field, node, 1] += share * move[HEADING_Y]
            else:
                sums.moments[field, node, 2] += share * move[PACE]
        gram[nodes[0], 1] += precision * weights[0] * weights[1]
        gram[nodes[2], 1] += precision * weights[2] * weights[3]
        gram[nodes[1], 2] += precision * weights[1] * weights[2]
        gram[nodes[0], 3] += precision * weights[0] * weights[2]
        gram[nodes[1], 3] += precision * weights[1] * weights[3]
        gram[nodes[0], 4] += precision * weights[0] * weights[3]
