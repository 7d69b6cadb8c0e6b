"""The synthetic experiment of Nascimento et al., section 4.1: natural gradient or projection.

python -m benchmarks.routes.switching

Tracks cross the unit square. `straight` ones keep going; in the middle, `disperse` ones may turn
up or down. Three shared fields are fitted by seven EM iterations from each of eight starts, the
same for both methods, and noisier tracks are then named by their likelihood alone. The paper
gives no step length or width of the middle, so those are ours, and we draw a `disperse` track
again if it never turned.
"""

from functools import partial

import numpy as np

from benchmarks.harness import cpu_seconds
from streamact.core.arrays import Floats, Ints
from streamact.routes.fields import Fields
from streamact.routes.grid import Grid
from streamact.routes.steps import Scale, Steps, cut
from streamact.routes.training import em
from streamact.routes.training.expectation import expect

TRACKS, FRAMES, STEP = 100, 10, 0.1
MOTIONS = STEP * np.array([[1, 0], [0.5**0.5, 0.5**0.5], [0.5**0.5, -(0.5**0.5)]])
MIDDLE, STAY = (0.3, 0.7), 0.8
TRAINING_VARIANCE = 1e-4
NOISE_FACTORS = (1, 2, 5, 8, 10, 16, 20, 32, 50, 100)
RUNS, ITERATIONS, PROJECTIONS = 8, 7, 10
STEP_SIZES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
GRID = Grid(0.0, 0.0, 0.1, 11, 11)
EVERY_FRAME = Scale(stride=1e-6, substep=1e-6, speed=STEP)

Sample = tuple[Steps, Ints]


def track(disperse: bool, variance: float, rng: np.random.Generator) -> Floats:
    points, field, turned = [rng.normal((0, 0.5), 0.02)], 0, False
    for _ in range(FRAMES):
        if disperse and MIDDLE[0] < points[-1][0] < MIDDLE[1] and rng.random() > STAY:
            field, turned = (field + int(rng.integers(1, 3))) % 3, True
        points.append(points[-1] + rng.normal(MOTIONS[field], variance**0.5))
    if turned != disperse:
        return track(disperse, variance, rng)
    return np.column_stack([np.arange(len(points)), points])


def sample(variance: float, rng: np.random.Generator) -> Sample:
    routes = np.arange(TRACKS) % 2
    return cut([track(bool(route), variance, rng) for route in routes], EVERY_FRAME), routes


def onto_simplex(rows: Floats) -> Floats:
    """Return the nearest rows of probabilities, kept off zero, where the gradient is infinite."""
    ranked = -np.sort(-rows, axis=-1)
    shifts = (np.cumsum(ranked, axis=-1) - 1) / np.arange(1, rows.shape[-1] + 1)
    nearest = np.maximum(rows - shifts.max(axis=-1, keepdims=True), 1e-3)
    return nearest / nearest.sum(axis=-1, keepdims=True)


def projected_ascent(size: float, switching: Floats, gradient: Floats) -> Floats:
    counts = switching * gradient
    for _ in range(PROJECTIONS):
        switching = onto_simplex(switching + size * counts / switching)
    return switching


def fit(ascend: em.Ascent, training: list[Sample]) -> list[em.Fit]:
    fits = []
    for run, (steps, routes) in enumerate(training):
        layout, rng = em.Layout(shared=len(MOTIONS)), np.random.default_rng(run)
        start = em.initial_fields(steps, routes, 2, GRID, layout, rng)
        fits.append(em.after(ITERATIONS, em.iterate_em(start, steps, routes, ascend)))
    return fits


def accuracy(fields: Fields, steps: Steps, routes: Ints) -> float:
    tracks = (steps.take(np.array([i])) for i in range(len(routes)))
    fits = [[expect(fields, one, np.array([route]))[0] for route in (0, 1)] for one in tracks]
    return float(np.mean(np.argmax(fits, axis=1) == routes))


def accuracies(fits: list[em.Fit], samples: list[Sample]) -> Floats:
    return np.array([accuracy(one.fields, *s) for one, s in zip(fits, samples, strict=True)])


def main() -> None:
    rng = np.random.default_rng(0)

    def samples(factor: float) -> list[Sample]:
        return [sample(factor * TRAINING_VARIANCE, rng) for _ in range(RUNS)]

    training, validation = samples(1), samples(1) + samples(10)
    projections = {size: partial(projected_ascent, size) for size in STEP_SIZES}
    size = max(
        STEP_SIZES, key=lambda s: accuracies(2 * fit(projections[s], training), validation).mean()
    )
    methods: dict[str, em.Ascent] = {
        "natural gradient": em.natural_ascent,
        f"projection, {size:g}": projections[size],
    }
    seconds, fits = zip(
        *(cpu_seconds(partial(fit, ascend, training)) for ascend in methods.values()), strict=True
    )

    def row(title: str, cells: list[str]) -> None:
        print(f"{title:18}" + "".join(f"{cell:>20}" for cell in cells))

    row("", list(methods))
    row("objective", [f"{np.mean([one.objective for one in each]):.0f}" for each in fits])
    row("time, relative", [f"{each / seconds[0]:.2f}" for each in seconds])
    for factor in NOISE_FACTORS:
        test = samples(factor)
        right = [100 * accuracies(each, test) for each in fits]
        row(f"right at noise {factor}", [f"{r.mean():.1f}% ± {r.std():.1f}" for r in right])


if __name__ == "__main__":
    main()
