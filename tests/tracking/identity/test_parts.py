"""The kernels of the identity stage, each against something independent."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from streamact.core.compiled.records import NOBODY
from streamact.tracking.identity.assignment import LEAST_BID, assign
from streamact.tracking.identity.line_fit import LINE_FIT, add_fit, add_point, slope
from streamact.tracking.identity.overlaps import LEAST_OVERLAP, count_overlaps


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(3, 12))
def test_the_auction_finds_what_the_hungarian_method_does(seed, bidders, objects):
    rng = np.random.default_rng(seed)
    choices = np.array([rng.permutation(objects)[:3] for _ in range(bidders)])
    scores = rng.normal(2, 3, choices.shape).round(rng.integers(3))  # Rounding makes ties.
    table = np.zeros((bidders, objects))
    np.put_along_axis(table, choices, scores.clip(0), axis=1)

    won = assign(choices, scores, objects)
    gains = table[won != NOBODY, won[won != NOBODY]]
    assert len(set(won[won != NOBODY])) == len(gains) and (gains > 0).all()
    best = table[linear_sum_assignment(table, maximize=True)].sum()
    assert gains.sum() >= best - bidders * LEAST_BID


def test_a_line_fit_is_weighted_least_squares_even_at_map_coordinates():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 3, 20))
    at = 5e6 + np.outer(t, [1.3, -0.4]) + rng.normal(0, 0.1, (20, 2))
    earlier, later = np.zeros(2, LINE_FIT)
    for k in range(20):
        add_point(earlier if k < 12 else later, 2, 0.9, 0.1, t[k], at[k])
    add_fit(later, 2, earlier, 0.9**8)
    line = np.polynomial.Polynomial.fit(t, at[:, 0], 1, w=np.sqrt(0.9 ** np.arange(20)[::-1]))
    assert slope(later, 0, 0.0) == pytest.approx(line.deriv()(0), abs=1e-6)
    assert later.at[0] == pytest.approx(line(later.t), abs=1e-6)


def test_overlaps_are_those_of_all_pairs():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 900, (200, 2))
    boxes = np.hstack([corners, corners + np.outer(rng.uniform(60, 120, 200), [0.4, 1])])
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(
        boxes[:, None, :2], boxes[:, :2]
    )
    shared = sides.clip(0).prod(axis=2)
    union = shared.diagonal()[:, None] + shared.diagonal() - shared
    expected = (shared / union > LEAST_OVERLAP).sum(axis=1) - 1
    assert expected.any() and count_overlaps(boxes).tolist() == expected.tolist()
