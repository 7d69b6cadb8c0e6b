"""Fits `PRIOR_WEIGHTS` of streamact/routes/training/calibration.py to the scenes' training halves.

python -m benchmarks.routes.prior SCENE...

Scenes are as in `benchmarks.routes.accuracy`. For each, it also prints the log loss on held-out
tracks under that prior, and under one fitted to the other scenes alone.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.routes.sharing import examples
from streamact.core.arrays import Floats
from streamact.routes.evidence import TERMS
from streamact.routes.training.em import Layout
from streamact.routes.training.validation import HeldOut, hold_out

ROUNDS = 3


def fit_prior(scenes: list[HeldOut]) -> Floats:
    """From zero, move the prior to the mean of the weights that the scenes come to under it."""
    prior = np.zeros(2 * TERMS)
    for _ in range(ROUNDS):
        prior = np.mean([scene.weights(prior)[0] for scene in scenes], axis=0)
    return prior


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[1:]))
    scenes = [hold_out(examples(path), Layout(own=1), 0, lambda: None) for path in paths]
    print((prior := fit_prior(scenes)).round(2).reshape(2, -1).tolist())
    for path, scene in zip(paths, scenes, strict=True):
        others = fit_prior([other for other in scenes if other is not scene])
        print(path.name, *(f"{scene.weights(one)[1].mean():.3f}" for one in (prior, others)))
