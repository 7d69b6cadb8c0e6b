"""Turns evidence into probabilities and an alarm, by what it was worth on held-out tracks."""

import math

import numpy as np
from scipy.special import log_softmax

from streamact.core.arrays import Floats, Ints
from streamact.routes.model import Alarm

# What the weights come to on most sites, and so where they stay when held-out tracks say little,
# as when routes never overlap. In the order of evidence.py's terms; the second row is added in
# youth. `python -m benchmarks.routes.prior` fits them.
USUAL_WEIGHTS = np.array(
    [
        [0.87, 0.5, 0.82, -0.53, 0.48, 0.18, -0.05, 0.19, 1.85, 1.89, 0.92, 0.53, 0.17],
        [-0.05, 0.26, -0.36, 0.88, 0.4, 0.17, 0.02, 0.1, -0.65, 0.44, 0.65, -0.57, -0.12],
    ]
).ravel()
CONVICTION = 1.5  # the precision of that prior, against one unit of weight for each track
# However neat the training tracks are, one stray step must not raise the alarm. Nor must looping
# alone, since jitter in a long pause looks the same.
LEAST_MISFIT = 8.0
LOOP_SHARE = 0.6


def fit_weights(terms: Floats, routes: Ints, importance: float) -> tuple[Floats, Floats]:
    """Fit a multinomial logit to `terms` (rows, routes, terms) by Newton's method.

    Returns the weights, and each row's log loss under them.
    """
    rows = np.arange(len(routes))
    terms = terms - terms[rows, routes][:, None]
    flat = terms.reshape(-1, len(USUAL_WEIGHTS))

    def assess(weights: Floats) -> tuple[float, Floats]:
        log_p = log_softmax((flat @ weights).reshape(terms.shape[:2]), axis=1)
        penalty = CONVICTION / 2 * np.sum((weights - USUAL_WEIGHTS) ** 2)
        return penalty - importance * log_p[rows, routes].sum(), log_p

    weights = USUAL_WEIGHTS
    loss, log_p = assess(weights)
    for _ in range(30):
        p = np.exp(log_p)
        mean = np.einsum("rc,rct->rt", p, terms)
        slope = importance * mean.sum(axis=0) + CONVICTION * (weights - USUAL_WEIGHTS)
        curvature = importance * ((flat.T * p.ravel()) @ flat - mean.T @ mean)
        curvature += CONVICTION * np.eye(len(weights))
        change = np.linalg.solve(curvature, slope)
        if change @ slope < 1e-2:
            break
        while (trial := assess(weights - change))[0] > loss:
            change /= 2
        weights, (loss, log_p) = weights - change, trial
    return weights, -log_p[rows, routes]


def fit_alarm(oddities: Floats, false_alarms: float) -> Alarm:
    """Scale the score so that the given share of tracks like these, or fewer, will pass 1."""
    misfit, looping = oddities.T
    unit = max(_rarely_passed(misfit, false_alarms), LEAST_MISFIT)
    threshold = max(_rarely_passed(misfit / unit + LOOP_SHARE * looping, false_alarms), 1.0)
    return Alarm(1 / (unit * threshold), LOOP_SHARE / threshold, false_alarms)


def _rarely_passed(scores: Floats, false_alarms: float) -> float:
    """Return the score that a new ordinary track passes with at most the given chance.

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
