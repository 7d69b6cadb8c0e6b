"""Fits the weights of the evidence, and the threshold of `unusual`, to held-out tracks."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from streamact.core.arrays import Floats, Ints
from streamact.core.errors import Refusal
from streamact.routes.model import Alarm

# The prior mean of the weights, which matters where held-out tracks say little, as when routes
# never overlap. The columns are the terms of evidence.py, and the second row is multiplied by the
# track's decay. `python -m benchmarks.routes.prior` fits them.
PRIOR_WEIGHTS = np.array([
    [0.8, 0.6, 0.6, -0.5, 0.1, 0.2, 0.1, 0, 1, 0.8, 0.6, 0.4, 0.1, -0.7, -0.6, -0.2, 0, 0.1],
    [-0.1, 0, -0.4, 0.7, 0.8, 0.1, 0, 0.5, -0.2, 0.3, 0.3, -0.5, 0.1, 0.9, 0.3, 0.8, -0.5, 0.5],
]).ravel()  # fmt: skip
PRIOR_PRECISION = 1.5  # the precision of that prior, against one unit of weight for each track
LEAST_LOG_P = -30.0  # smaller probabilities add nothing, and are slow to multiply
# However neat the training tracks are, one stray step must not raise the alarm. Nor must looping
# alone, since jitter in a long pause looks the same.
LEAST_MISFIT = 8.0
LOOP_SHARE = 0.6
LEAST_COUNTERFLOW = 1.0
# Times the highest score seen. A tail of a few tracks can reach so far that no alarm ever sounds.
FURTHEST_BOUND = 4.0
FALSE_ALARMS, ALERTS_PER_HOUR = 0.01, 1.0  # the default budget
POOR_FITS = 0.1  # the share of the routes' tracks that the drift monitor expects to fit poorly


class AlertBudget(NamedTuple):
    false_alarms: float  # the share of the tracks that follow a route
    alerts_per_hour: float  # over all tracks

    @staticmethod
    def of(false_alarms: float | None, alerts_per_hour: float | None) -> AlertBudget:
        """Only the limits that are given apply. If neither is, both defaults do."""
        if false_alarms is not None and not 0 < false_alarms < 1:
            raise Refusal(f"the false-alarm rate must be between 0 and 1, not {false_alarms}")
        if alerts_per_hour is not None and not alerts_per_hour > 0:
            raise Refusal(f"the alerts an hour must be over 0, not {alerts_per_hour}")
        if false_alarms is None and alerts_per_hour is None:
            return AlertBudget(FALSE_ALARMS, ALERTS_PER_HOUR)
        return AlertBudget(false_alarms or 1.0, alerts_per_hour or math.inf)


def fit_weights(
    terms: Floats, routes: Ints, importance: float, prior: Floats
) -> tuple[Floats, Floats]:
    """Fit a multinomial logit to `terms` (rows, routes, terms).

    Returns the weights, and each row's log loss under them.
    """
    rows = np.arange(len(routes))
    # With the routes first, a sum over them is a few long loops and not many short ones.
    contrasts = (terms - terms[rows, routes][:, None]).transpose(2, 1, 0)
    flat = np.ascontiguousarray(contrasts, np.float32).reshape(len(prior), -1)

    def log_p(weights: Floats) -> Floats:
        return log_softmax((weights.astype(np.float32) @ flat).reshape(-1, len(rows)), axis=0)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logs, shift = log_p(weights), weights - prior
        loss = -importance * logs[routes, rows].sum(dtype=float)
        gradient = importance * (flat @ np.exp(np.maximum(logs, LEAST_LOG_P)).ravel())
        return float(loss + PRIOR_PRECISION / 2 * shift @ shift), gradient + PRIOR_PRECISION * shift

    best = minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", tol=1e-5).x
    return best, -log_p(best)[routes, rows]


def fit_alarm(held_out: Floats, strays: Floats, budget: AlertBudget, per_hour: float) -> Alarm:
    """Scale the score so that tracks like these keep within the budget.

    Rows are of misfit, counterflow and looping. Half of the budget goes to counterflow, so that
    the tracks that wander do not hide one that goes the wrong way.
    """
    everyone = np.vstack([held_out, strays])
    hourly_share = min(budget.alerts_per_hour / per_hour, 1)
    limits = [(held_out, budget.false_alarms), (everyone, hourly_share)]

    def threshold(score: Callable[[Floats], Floats], least: float) -> float:
        bounds = (_conformal_quantile(score(rows), p / 2) for rows, p in limits if p < 1)
        return max([least, *bounds])

    poor_fit = max(_conformal_quantile(held_out[:, 0], POOR_FITS), LEAST_MISFIT)
    return Alarm(
        per_misfit=1 / threshold(_misfit_with_looping, LEAST_MISFIT),
        per_loop=LOOP_SHARE,
        per_counterflow=1 / threshold(lambda rows: rows[:, 1], LEAST_COUNTERFLOW),
        false_alarms=min(budget.false_alarms, hourly_share),
        poor_fit=poor_fit,
        strays=int(np.sum(strays[:, 0] > poor_fit)) / len(everyone),
    )


def _misfit_with_looping(rows: Floats) -> Floats:
    """Return the threshold of misfit at which each track's score would be just 1."""
    return rows[:, 0] / (1 - LOOP_SHARE * rows[:, 2])


def _conformal_quantile(scores: Floats, false_alarms: float) -> float:
    """Return the score that a new ordinary track passes with at most the given probability.

    This is the conformal quantile. Where tracks are too few to show so rare a score, it is the
    prediction bound for an exponential tail, fitted to their highest quarter.
    """
    ranked = np.sort(scores)
    rank = math.ceil((len(ranked) + 1) * (1 - false_alarms))
    if rank <= len(ranked):
        return float(ranked[rank - 1])
    if len(ranked) == 1:
        return float(ranked[0])
    foot, *tail = ranked[-max(len(ranked) // 4, 2) :]
    rarity = (len(tail) + 1) / (len(ranked) + 1) / false_alarms
    bound = foot + np.sum(tail - foot) * (rarity ** (1 / len(tail)) - 1)
    return float(np.clip(bound, ranked[-1], FURTHEST_BOUND * ranked[-1]))
