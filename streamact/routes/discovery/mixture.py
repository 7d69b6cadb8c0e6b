"""Tests whether points fall into a few separate clusters, with a small Gaussian mixture."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints

STRAYS = 0.02  # the share of points expected to belong to no cluster
FINEST = 0.05  # differences smaller than this are not told apart


class Mixture(NamedTuple):
    log_likelihood: float
    members: Ints  # each point's cluster
    separation: float  # between the two closest clusters, in standard deviations
    smallest: int  # the number of points in the smallest


def fit_mixture(points: Floats, count: int) -> Mixture:
    """Fit clusters of one shape, starting from several ways to cut the first coordinate."""
    first, even = points[:, 0], np.arange(1, count) / count
    low, high = np.quantile(first, [STRAYS, 1 - STRAYS])
    starts = [low + even * (high - low)]
    if count > 1:
        starts += [np.quantile(first, even**skew) for skew in (0.3, 1.0, 2.5)]
    fits = [_improve(points, np.eye(count)[np.searchsorted(cuts, first)]) for cuts in starts]
    return max(fits, key=lambda fit: fit.log_likelihood)


def _improve(points: Floats, shares: Floats) -> Mixture:
    count, floor = shares.shape[1], FINEST**2 * np.eye(points.shape[1])
    stray_density = STRAYS / np.prod(np.ptp(points, axis=0) + 1)
    previous = -np.inf
    for _ in range(60):
        sizes = shares.sum(axis=0) + 1e-9
        means = shares.T @ points / sizes[:, None]
        offsets = points[:, None] - means
        covariance = np.einsum("nk,nki,nkj->ij", shares, offsets, offsets) / sizes.sum() + floor
        whiten = np.linalg.cholesky(np.linalg.inv(covariance))
        height = (1 - STRAYS) * sizes / sizes.sum() / np.linalg.det(2 * np.pi * covariance) ** 0.5
        log_densities = np.log(height) - np.sum((offsets @ whiten) ** 2, axis=2) / 2
        densities = np.exp(log_densities)
        totals = densities.sum(axis=1) + stray_density
        shares = densities / totals[:, None]
        log_likelihood = float(np.log(totals).sum())
        if abs(log_likelihood - previous) < 1e-5 * len(points):
            break
        previous = log_likelihood
    members = log_densities.argmax(axis=1)
    gaps = [float(np.linalg.norm((a - b) @ whiten)) for a, b in combinations(means, 2)]
    smallest = int(np.bincount(members, minlength=count).min())
    return Mixture(log_likelihood, members, min(gaps, default=np.inf), smallest)
