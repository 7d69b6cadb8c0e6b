"""Estimates the model's numbers from examples. Each is drawn towards what it was before."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from streamact.config.fitted import FittedModel
from streamact.config.grammar import GAITS
from streamact.core.arrays import Floats
from streamact.tools.fitting.examples import Examples

# Ticks of the same people are far from independent. So a site's examples count for at most so many,
# which also makes large sites count equally.
MOST_PER_SITE = {"affinity": 1500, "approach": 400}
MOST_OF_THE_REST = 1500
LEAST_SPEED = 0.05  # m/s
EVIDENCE = ("affinity", "approach", "speed_mean", "ring_radius")
CALIBRATIONS = ("group_calibration", "state_calibration")  # of what the model says, given the rest
HELD = {"local_rate": 100.0}  # By Bayes' rule its weight is one, so its prior is this much stiffer.


def estimate(
    sites: Sequence[Mapping[str, Examples]],
    prior: FittedModel,
    stiffness: float,
    fields: Sequence[str] = EVIDENCE,
) -> FittedModel:
    """`stiffness` is the precision of a Gaussian prior on each number, in examples."""
    fitted = prior.model_dump()
    for name in fields:
        before = fitted[name]
        parts = [site[name] for site in sites if name in site and len(site[name].t)]
        if not parts:
            continue
        _, features, answers = Examples.joined(parts)
        weights = np.concatenate([np.full(len(part.t), _weight(name, part)) for part in parts])
        old = np.array([*before.values()] if isinstance(before, dict) else before)
        if name == "speed_mean":
            design = np.equal.outer(answers, range(len(GAITS))) * 1.0
            new = _ridge(design, features, weights, old, stiffness).clip(LEAST_SPEED)
            new = new if np.all(np.diff(new) > 0) else old
        elif name == "ring_radius":
            design = np.column_stack([np.ones(len(features)), features])
            new = _ridge(design, answers, weights, old, stiffness).clip(0, 5)
        else:
            held = np.array([HELD.get(key, 1.0) for key in before])
            new = _logistic(features, answers, weights, old, stiffness * held)
        values = new.round(3).tolist()
        fitted[name] = (
            dict(zip(before, values, strict=True)) if isinstance(before, dict) else values
        )
    return FittedModel.model_validate(fitted)


def _weight(name: str, part: Examples) -> float:
    """Strangers outnumber companions by far, so a site's pairs are measured by the companions."""
    size = part.answers.sum() if name == "affinity" else len(part.answers)
    most = MOST_PER_SITE.get(name, MOST_OF_THE_REST)
    return most / max(size, most)


def _ridge(
    design: Floats, answers: Floats, weights: Floats, prior: Floats, stiffness: float
) -> Floats:
    precision = (design.T * weights) @ design + stiffness * np.eye(len(prior))
    return prior + np.linalg.solve(precision, (design.T * weights) @ (answers - design @ prior))


def _logistic(
    features: Floats, answers: Floats, weights: Floats, prior: Floats, stiffness: Floats
) -> Floats:
    def loss(coefficients: Floats) -> tuple[float, Floats]:
        odds, pull = features @ coefficients, stiffness * (coefficients - prior)
        misfit = weights @ (np.logaddexp(0, odds) - answers * odds)
        gradient = (weights * (expit(odds) - answers)) @ features + pull
        return float(misfit + pull @ (coefficients - prior) / 2), gradient

    return minimize(loss, prior, jac=True, method="BFGS").x
