"""Fits the prior weights of route evidence, and measures each scene under the other scenes' prior.

python -m benchmarks.routes.prior SCENE...

Scenes are as in `benchmarks.routes.accuracy`. The first line printed is `PRIOR_WEIGHTS` for
streamact/routes/training/calibration.py.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.routes.accuracy import HEADER, as_row, figures, read
from benchmarks.routes.training import Site
from streamact import train_routes
from streamact.routes.training.calibration import PRIOR_WEIGHTS

ROUNDS = 3


def fit_prior(sites: list[Site]) -> None:
    """From zero, move the prior to the mean of the weights that the sites come to under it."""
    PRIOR_WEIGHTS[:] = 0
    for _ in range(ROUNDS):
        PRIOR_WEIGHTS[:] = np.mean([train_routes(*site).model.weights for site in sites], axis=0)


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[1:]))
    training = {path: read(path, "train") for path in paths}
    fit_prior(list(training.values()))
    print(PRIOR_WEIGHTS.round(2).reshape(2, -1).tolist(), HEADER, sep="\n")
    for path in paths:
        fit_prior([site for other, site in training.items() if other != path])
        print(as_row(path.name, figures(training[path], read(path, "test"))), flush=True)
