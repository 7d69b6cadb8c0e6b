"""What one proposal costs, against one evaluation of the paper's dense Gaussian likelihood.

python -m benchmarks.activity.likelihood

The dense form has a row for each person at each tick of the window, and is factorised anew for
every proposal. Only that factorisation and its solve are timed, not the building of the matrix.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from benchmarks.activity.warm_start import just_slid
from benchmarks.harness import cpu_seconds
from streamact.activity.window import LENGTH


def proposal_seconds(people: int) -> float:
    """A whole proposal: drawing it, scoring the prior and likelihood, and keeping or undoing it."""
    recogniser = next(just_slid(people, seed=0))
    window = recogniser.window
    before = window.chain["proposed"].sum()
    seconds, _ = cpu_seconds(lambda: recogniser.revise(20_000, True))
    return seconds / (window.chain["proposed"].sum() - before)


def dense_seconds(people: int) -> float:
    ticks = np.arange(LENGTH)
    own = np.exp(-(np.subtract.outer(ticks, ticks) ** 2) / 50) + 0.01 * np.eye(LENGTH)
    covariance = np.kron(np.eye(people) + 1, own)
    positions = np.random.default_rng(0).normal(size=(len(covariance), 2))
    return min(
        cpu_seconds(lambda: cho_solve(cho_factor(covariance), positions))[0] for _ in range(5)
    )


if __name__ == "__main__":
    print("| people | a proposal, µs | dense, µs | ratio |\n| --- | --- | --- | --- |")
    for size in (8, 20, 50):
        fast, dense = proposal_seconds(size), dense_seconds(size)
        print(f"| {size} | {fast * 1e6:.2f} | {dense * 1e6:,.0f} | {dense / fast:,.0f}x |")
