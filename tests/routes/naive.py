"""The paper's model written out slowly: a sum over every sequence of fields."""

from itertools import product

import numpy as np
from scipy import stats

from streamact.routes.fields import FREEDOM, Fields
from streamact.routes.grid import Grid
from streamact.routes.steps import HEADING_X, LENGTH, MID_X, MID_Y, PACE, STEP_COLUMNS, Steps


def basis(grid, x, y):
    return np.prod(np.maximum(1 - np.abs(grid.nodes() - (x, y)) / grid.cell, 0), axis=1)


def emission(fields, field, move):
    mean = basis(fields.grid, move[MID_X], move[MID_Y]) @ fields.motion[:, field]
    error = move[HEADING_X : PACE + 1] - mean
    sizes = np.hypot(*error[:2]), error[2]
    return np.prod(stats.t.pdf(sizes, FREEDOM, scale=fields.spread[field]))


def sequences(fields, route, table):
    """Return the joint density of a track's steps with each sequence of states."""
    count, table = fields.used.shape[1], table[1:]
    weights = [basis(fields.grid, move[MID_X], move[MID_Y]) for move in table]
    switches = [np.tensordot(weight, fields.switching[:, route], 1) for weight in weights]
    emissions = [[emission(fields, field, move) for field in fields.used[route]] for move in table]
    return {
        path: np.prod(
            [switches[i][(count, *path)[i], new] * emissions[i][new] for i, new in enumerate(path)]
        )
        for path in product(range(count), repeat=len(table))
    }


def random_fields(rng, shared, routes=2, count=3, grid=Grid(-1.0, 2.0, 1.5, 4, 3)):  # noqa: B008
    bank = count if shared else routes * count
    return Fields(
        grid,
        np.arange(routes * count).reshape(routes, count) % bank,
        rng.normal(0, 0.6, (grid.size, bank, 3)),
        rng.uniform(0.3, 1, (bank, 2)),
        rng.dirichlet(np.ones(count), (grid.size, routes, count + 1)),
    )


def random_steps(rng, grid, counts):
    bounds = np.concatenate([[0], np.cumsum(counts)])
    table = np.zeros((bounds[-1], STEP_COLUMNS))
    table[:, [MID_X, MID_Y]] = rng.uniform(*grid.nodes()[[0, -1]], (len(table), 2))
    angle = rng.uniform(0, 2 * np.pi, len(table))
    table[:, HEADING_X : PACE + 1] = np.column_stack(
        [np.cos(angle), np.sin(angle), np.sin(3 * angle)]
    )
    table[:, LENGTH] = 1.0
    table[bounds[:-1], LENGTH] = 0.0
    return Steps(table, bounds)
