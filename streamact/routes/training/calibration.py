"""Fits the weights of the evidence, and the threshold of `unusual`, to held-out tracks."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from streamact.core.arrays import Floats, Ints
from streamact.routes.model import Alarm

# The prior mean of the weights, which matters where held-out tracks say little, as when routes
# never overlap. The columns are the terms of evidence.py, and the second row is multiplied by the
# track's decay. `python -m benchmarks.routes.prior` fits them.
PRIOR_WEIGHTS = np.array(
    [
        [0.87, 0.5, 0.82, -0.53, 0.48, 0.18, -0.05, 0.19, 1.85, 1.89, 0.92, 0.53, 0.17],
        [-0.05, 0.26, -0.36, 0.88, 0.4, 0.17, 0.02, 0.1, -0.65, 0.44, 0.65, -0.57, -0.12],
    ]
).ravel()
PRIOR_PRECISION = 1.5  # the precision of that prior, against one unit of weight for each track
# However neat the training tracks are, one stray step must not raise the alarm. Nor must looping
# alone, since jitter in a long pause looks the same.
LEAST_MISFIT = 8.0
LOOP_SHARE = 0.6


def fit_weights(terms: Floats, routes: Ints, importance: float) -> tuple[Floats, Floats]:
    """Fit a multinomial logit to `terms` (rows, routes, terms).

    Returns the weights, and each row's log loss under them.
    """
    rows = np.arange(len(routes))
    terms = terms - terms[rows, routes][:, None]
    flat = terms.reshape(-1, len(PRIOR_WEIGHTS))

    def log_p(weights: Floats) -> Floats:
        return log_softmax((flat @ weights).reshape(terms.shape[:2]), axis=1)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logs, shift = log_p(weights), weights - PRIOR_WEIGHTS
        loss = PRIOR_PRECISION / 2 * shift @ shift - importance * logs[rows, routes].sum()
        return loss, PRIOR_PRECISION * shift + importance * np.exp(logs).ravel() @ flat

    best = minimize(loss_and_gradient, PRIOR_WEIGHTS, jac=True, method="L-BFGS-B", tol=1e-5).x
    return best, -log_p(best)[rows, routes]


def fit_alarm(anomalies: Floats, false_alarms: float) -> Alarm:
    """Scale the score so that the given share of tracks like these, or fewer, will pass 1."""
    misfit, looping = anomalies.T
    unit = max(_conformal_quantile(misfit, false_alarms), LEAST_MISFIT)
    threshold = max(_conformal_quantile(misfit / unit + LOOP_SHARE * looping, false_alarms), 1.0)
    return Alarm(1 / (unit * threshold), LOOP_SHARE / threshold, false_alarms)


def _conformal_quantile(scores: Floats, false_alarms: float) -> float:
    """Return the score that a new ordinary track passes with at most the given probability.

    This is the conformal quantile. Where tracks are too few to show so rare a score, it is the
    prediction bound for an exponential tail, fitted to their highest quarter.
    """
    ranked = np.sort(scores)
    rank = math.ceil((len(ranked) + 1) * (1 - false_alarms))
    if rank <= len(ranked):
        return float(ranked[rank - 1])
    foot, *tail = ranked[-max(len(ranked) // 4, 2) :]
    rarity = (len(tail) + 1) / (len(ranked) + 1) / false_alarms
    bound = foot + np.sum(tail - foot) * (rarity ** (1 / len(tail)) - 1)
    return float(max(bound, ranked[-1]))
