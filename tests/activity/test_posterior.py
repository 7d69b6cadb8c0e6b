from dataclasses import replace

import numpy as np
import pytest

from streamact.activity.evidence.base_rates import JITTER_PRIOR
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.inference.likelihood import log_likelihood
from streamact.activity.inference.posterior import log_posterior
from streamact.config.grammar import GRAMMAR
from streamact.core.frame import Frame
from tests.activity import naive
from tests.activity.windows import milling, random_tree, run_of


@pytest.mark.parametrize("seed", range(6))
def test_the_fast_likelihood_equals_the_dense_gaussian(seed):
    rng = np.random.default_rng(seed)
    run = run_of(milling(rng, people=6, ticks=(12, 25, 45)[seed % 3]))
    tree = random_tree(rng, run)
    run.plant(tree)

    people = run.window.people[: run.window.chain["rows"]]
    every_link = ((row, (1 << int(degree)) - 1) for row, degree in enumerate(people["degree"]))
    fast = sum(log_likelihood(run.window, *person) for person in every_link)
    assert fast == pytest.approx(naive.dense_log_likelihood(run, tree), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_shares_add_up_to_the_posterior_written_tick_by_tick(seed):
    rng = np.random.default_rng(seed)
    grammar = {**GRAMMAR, "MEET": replace(GRAMMAR["MEET"], concentration=0.4)}
    run = run_of(milling(rng, people=5, ticks=(14, 40)[seed % 2]), grammar=grammar)
    tree = random_tree(rng, run)
    run.plant(tree)
    model = run.window.model
    model["log_next"] = model["log_next"].clip(-9)  # random trees break the grammar

    assert log_posterior(run.window) == pytest.approx(naive.log_posterior(run, tree))


@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_speed_is_less_the_jitter_that_the_tracks_own_steps_show(noise):
    rng, ticks = np.random.default_rng(0), 25
    run = run_of(
        Frame(k * TICK_SECONDS, [1], [rng.normal((0.3 * k, 0), noise)]) for k in range(ticks)
    )
    (track,) = np.stack(run.observed, axis=1)
    innovations = np.diff(np.column_stack([track["x"], track["y"]]), 2, axis=0) / TICK_SECONDS
    undone = -(innovations[1:] * innovations[:-1]).sum(axis=1)
    jitter = max(undone.sum() / (len(undone) + JITTER_PRIOR), 0)

    last = track[-1]
    squared = last["vx"] ** 2 + last["vy"] ** 2 - run.window.model["jitter_margin"] * jitter
    assert last["speed"] == pytest.approx(np.sqrt(max(squared, 0)))
    assert (jitter > 0.05) == (noise > 0)
