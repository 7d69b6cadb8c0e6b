from itertools import islice

import numpy as np
import pytest
from numba import njit

from streamact.routes.evidence import LASTING, PACE_FLOOR, RECENT, SHORT_MEMORY, Densities, trace
from streamact.routes.fields import FREEDOM, Local, forward
from streamact.routes.grid import Grid, corners
from streamact.routes.occupancy import ALONG, LAYERS, Occupancy
from streamact.routes.steps import (
    COURSE,
    HEADING_X,
    LENGTH,
    MID_X,
    MID_Y,
    PACE,
    STEP_COLUMNS,
    Steps,
    T,
    X,
    Y,
)
from streamact.routes.training import em
from streamact.routes.training.expectation import expect
from streamact.routes.vector import take_logs
from tests.routes import naive

either_layout = pytest.mark.parametrize("shared", [True, False])


def test_interpolation_is_bilinear_and_holds_the_edge_off_the_grid():
    grid = Grid(-1.0, 2.0, 1.5, 4, 3)
    for point in np.random.default_rng(0).uniform(-3, 7, (50, 2)):
        nodes, weights = corners(grid, *point)
        due = naive.basis(grid, *point.clip(*grid.nodes()[[0, -1]]))
        assert np.bincount(nodes, weights, grid.size) == pytest.approx(due)


@either_layout
def test_the_forward_filter_equals_enumeration(shared):
    rng = np.random.default_rng(1)
    fields = naive.random_fields(rng, shared)
    table = naive.random_steps(rng, fields.grid, [6]).table
    belief, likelihood = np.array([0.0, 0.0, 0.0, 1.0]), 1.0
    for i in range(1, len(table)):
        before = belief.copy()
        weights = naive.basis(fields.grid, table[i, MID_X], table[i, MID_Y])
        local = Local(*(np.tensordot(weights, v, 1) for v in (fields.motion, fields.switching)))
        likelihood *= np.prod(forward(fields, local, 1, table[i], before, belief))
        joint = naive.sequences(fields, 1, table[: i + 1])
        last = np.bincount([path[-1] for path in joint], list(joint.values()), 4)
        assert likelihood == pytest.approx(last.sum(), rel=1e-9, abs=0)
        assert belief == pytest.approx(last / last.sum())


@pytest.mark.parametrize("count", [1, 3])
def test_the_compiled_evidence_equals_enumeration(count):
    rng = np.random.default_rng(5)
    fields = naive.random_fields(rng, False, count=count)
    grid, table = fields.grid, naive.random_steps(rng, fields.grid, [5]).table
    table[:, COURSE:T] = table[:, :COURSE]
    log_density = rng.normal(size=(LAYERS, grid.size, 2)).astype(np.float32)
    stored = fields.stored_as(np.float32)
    occupancy, zeros = Occupancy(grid, log_density), np.zeros(2)
    densities = Densities(zeros, zeros, occupancy, log_density[0], stored, stored)
    terms, _ = trace(densities, table, np.arange(5), table[:, [LENGTH, X, Y]])
    kept = np.exp(-1 / SHORT_MEMORY)
    fits = (terms[1:, RECENT:LASTING] - kept * terms[:-1, RECENT:LASTING]) / (1 - kept)
    for route in range(2):
        place, heading, pace, *course = fits[..., route].T.astype(float)
        due = [naive.basis(grid, *xy) @ log_density[ALONG, :, route] for xy in table[1:, [X, Y]]]
        assert place == pytest.approx(due, abs=1e-5)
        likelihood = np.prod(np.exp(heading) / (2 * np.pi) * (np.exp(pace) - PACE_FLOOR))
        assert likelihood == pytest.approx(
            sum(naive.sequences(fields, route, table).values()), 1e-3, 0
        )
        np.testing.assert_allclose(course, [heading, pace], atol=1e-5)


def test_the_vectorised_logarithm_equals_numpys():
    values = np.exp(np.linspace(-60, 60, 10_001)).astype(np.float32)
    njit(lambda array: take_logs(array))(logs := values.copy())
    np.testing.assert_allclose(logs, np.log(values), rtol=1e-6, atol=1e-6)


@either_layout
def test_forward_backward_equals_enumeration(shared):
    rng = np.random.default_rng(2)
    fields, routes = naive.random_fields(rng, shared), np.array([0, 1, 1, 0])
    steps = naive.random_steps(rng, fields.grid, [5, 2, 6, 1])
    likelihood, sums = expect(fields, steps, routes)

    total, followed, gradient = 0.0, np.zeros(len(fields.spread)), np.zeros_like(fields.switching)
    for route, table in zip(routes, np.split(steps.table, steps.bounds[1:-1]), strict=True):
        joint = naive.sequences(fields, route, table)
        evidence = sum(joint.values())
        total += np.log(evidence)
        weights = [naive.basis(fields.grid, move[MID_X], move[MID_Y]) for move in table[1:]]
        for path, density in joint.items():
            for weight, old, new in zip(weights, (3, *path), path, strict=False):
                followed[fields.used[route, new]] += density / evidence
                probability = weight @ fields.switching[:, route, old, new]
                gradient[:, route, old, new] += density / evidence * weight / probability
    assert likelihood == pytest.approx(total)
    assert sums.steps == pytest.approx(followed)
    np.testing.assert_allclose(sums.gradient, gradient, atol=1e-12)


@either_layout
@pytest.mark.parametrize("sides", [(5, 3), (3, 5), (2, 2), (2, 4), (4, 2)])
def test_em_never_lowers_its_objective(shared, sides):
    rng = np.random.default_rng(sides)
    fields = naive.random_fields(rng, shared, grid=Grid(0.0, 0.0, 1.0, *sides))
    steps = naive.random_steps(rng, fields.grid, rng.integers(1, 20, 30))
    fits = list(islice(em.iterate_em(fields, steps, np.arange(30) % 2), 25))
    gains = np.diff([fit.objective for fit in fits])
    assert gains.min() > -1e-8
    assert gains.sum() > 10
    assert fits[-1].fields.switching.min() > 0
    np.testing.assert_allclose(fits[-1].fields.switching.sum(axis=-1), 1)


@pytest.mark.parametrize("sides", [(4, 3), (3, 4)])
def test_em_ends_where_no_small_change_to_a_field_helps(sides):
    rng = np.random.default_rng(3)
    fields = naive.random_fields(rng, True, 1, 1, Grid(0.0, 0.0, 1.0, *sides))
    steps, routes = naive.random_steps(rng, fields.grid, [20] * 10), np.zeros(10, np.int64)
    best = em.after(200, em.iterate_em(fields, steps, routes))
    for _ in range(20):
        nudge = rng.normal(0, 1e-4, fields.motion.shape)
        moved = best.fields._replace(motion=best.fields.motion + nudge)
        assert next(em.iterate_em(moved, steps, routes)).objective < best.objective


def true_motion(field, x):
    """One field heads east and speeds up. The other is slower, and bends as it goes."""
    angle = np.where(field, 0.9 + 0.05 * x, 0.0)
    return np.stack([np.cos(angle), np.sin(angle), np.where(field, -0.4, 0.03 * x)], axis=-1)


def test_em_recovers_known_fields_and_where_they_switch():
    """Route 0 keeps to the first field. Route 1 leaves it with probability 0.3 past x = 5."""
    rng, tracks, length = np.random.default_rng(4), 600, 21
    routes, table = np.arange(tracks) % 2, np.zeros((tracks, length, STEP_COLUMNS))
    field = np.zeros(tracks, bool)
    for i in range(1, length):
        x = (i - rng.random(tracks)) / 2
        field |= (routes == 1) & (x > 5) & (rng.random(tracks) < 0.3)
        table[:, i, MID_X], table[:, i, MID_Y], table[:, i, LENGTH] = x, rng.random(tracks), 1
        noise = 0.1 * rng.standard_t(FREEDOM, (tracks, 3))
        table[:, i, HEADING_X : PACE + 1] = true_motion(field, x) + noise
    steps = Steps(table.reshape(-1, STEP_COLUMNS), np.arange(tracks + 1) * length)
    grid = Grid(0.0, 0.0, 1.0, 11, 2)

    fitted = em.fit_fields(steps, routes, 2, grid, em.Layout(shared=2), starts=3, seed=0)
    east = int(np.argmin(fitted.motion[7, :, 1]))
    x = grid.nodes()[:, 0]
    assert np.abs(fitted.motion[:, east] - true_motion(False, x)).max() < 0.05
    assert np.abs(fitted.motion[:, 1 - east] - true_motion(True, x))[x > 5].max() < 0.05
    assert fitted.spread[:, 1] == pytest.approx([0.1, 0.1], rel=0.1)
    leaving = fitted.switching[:, :, east, 1 - east]
    assert leaving[:, 0].max() < 0.03
    assert leaving[x < 4, 1].max() < 0.03
    assert leaving[(x == 6) | (x == 7), 1].mean() == pytest.approx(0.3, abs=0.06)
