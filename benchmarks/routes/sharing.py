"""Whether routes gain by sharing fields, on all of a scene's training tracks and on three a route.

python -m benchmarks.routes.sharing SCENE...

Scenes are as in `benchmarks.routes.accuracy`. Only their training halves are used, in folds.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.routes.accuracy import SHARES, as_row, read
from streamact.routes.training import selection, validation
from streamact.routes.training.calibration import PRIOR_WEIGHTS
from streamact.routes.training.em import Layout
from streamact.routes.training.examples import Examples, examples_of

LAYOUTS = (Layout(own=1), Layout(own=2), Layout(shared=6), Layout(own=1, shared=2))
FEW, FOLDS = 3, 3


def examples(scene: Path) -> Examples:
    tracks, labels = read(scene, "train")
    usable = selection.long_enough(tracks, None, Counter())
    named = selection.labelled(usable, labels, (), Counter())
    routes = np.unique(list(named.values()), return_inverse=True)[1]
    return examples_of(usable.take(np.array(list(named))), routes)


def figures(scene: Examples, most: int | None) -> list[list[float]]:
    """Return for each layout its accuracy after each share, and its log loss along the way."""
    order, tried = validation.interleaved(scene.routes, np.random.default_rng(0)), []
    for fold in range(FOLDS):
        unseen = order[fold::FOLDS]
        rest = order[~np.isin(order, unseen)]
        rank = np.arange(len(rest)) - np.searchsorted(scene.routes[rest], scene.routes[rest])
        seen = scene.take(rest[rank < (most or len(rest))])
        common = seen.common(seed=0)
        fitted = (seen.densities(common, layout, seed=0) for layout in LAYOUTS)
        tried.append([validation.evaluate(one, scene.take(unseen), 0) for one in fitted])
    rows, routes = [], np.arange(scene.route_count)
    for folds in zip(*tried, strict=True):
        held_out = validation.joined(list(folds))
        weights, losses = held_out.weights(PRIOR_WEIGHTS)
        right = [held_out.guesses(weights, routes, share) == held_out.routes for share in SHARES]
        rows.append([*np.mean(right, axis=1), losses.mean()])
    return rows


if __name__ == "__main__":
    scenes = [examples(Path(folder)) for folder in sys.argv[1:]]
    print("| tracks a route | own fields | shared | 25% | 50% | whole | log loss |")
    for most in (None, FEW):
        means = np.mean([figures(scene, most) for scene in scenes], axis=0)
        for (own, shared), row in zip(LAYOUTS, means, strict=True):
            print(as_row(f"{most or 'all'} | {own} | {shared}", row), flush=True)
