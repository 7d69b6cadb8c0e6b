from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

from streamact.activity.evidence.dbscan import RADIUS, dbscan
from streamact.activity.evidence.gait import PRIOR, SWITCHES_PER_SECOND, filter_gait
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.parameters import build_model, default_parameters
from streamact.core.compiled.jit import kernel
from tests.activity import naive


@kernel
def compiled_dbscan(points):
    return dbscan(points, RADIUS)


def clusters(labels):
    groups = (np.flatnonzero(labels == label) for label in set(labels.tolist()) - {-1})
    return {frozenset(group.tolist()) for group in groups if len(group) > 1}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.integers(1, 400),
    st.sampled_from([0.3, 3.0, 15.0, 80.0]),
    st.sampled_from([0.0, 0.3, 2.0]),
    st.sampled_from([0.0, -5e6]),
)
def test_dbscan_equals_scikit_learns(seed, people, size, spread_of_velocity, origin):
    rng = np.random.default_rng(seed)
    places = origin + rng.uniform(-size, size, (people, 2))
    points = np.hstack([places, rng.normal(0, spread_of_velocity, (people, 2))])
    theirs = DBSCAN(RADIUS, min_samples=2, algorithm="kd_tree").fit_predict(points)
    assert clusters(compiled_dbscan(points)) == clusters(theirs)


@pytest.mark.parametrize("seed", range(5))
def test_the_gait_filter_equals_enumeration(seed):
    rng, model = np.random.default_rng(seed), build_model(default_parameters())
    speeds, gaps = rng.uniform(0, 1.8, 6) ** 2, rng.choice([0.04, 0.1, 0.4, 1.0], 6)
    belief = np.array(PRIOR)
    for speed, seconds in zip(speeds, gaps, strict=True):
        filter_gait(model, belief, speed, seconds)

    switches = 1 - np.exp(-SWITCHES_PER_SECOND * gaps)
    evidence = np.array([naive.speed_densities(model, speed) for speed in speeds])
    evidence *= np.minimum(gaps / TICK_SECONDS, 1)[:, None]
    chance = np.zeros(3)
    for path in product(range(3), repeat=7):
        moves = switches / 3 + (1 - switches) * (np.diff(path) == 0)
        chance[path[-1]] += (
            PRIOR[path[0]] * moves.prod() * np.exp(evidence[range(6), path[1:]].sum())
        )
    assert belief == pytest.approx(chance / chance.sum())
