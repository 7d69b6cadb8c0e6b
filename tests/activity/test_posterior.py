from dataclasses import replace

import numpy as np
import pytest

from streamact.activity.grammar import GRAMMAR
from streamact.activity.likelihood import log_likelihood
from streamact.activity.sampler import revise
from tests.activity import naive
from tests.activity.windows import milling, random_tree, run_of


@pytest.mark.parametrize("seed", range(6))
def test_the_fast_likelihood_equals_the_dense_gaussian(seed):
    rng = np.random.default_rng(seed)
    run = run_of(milling(rng, people=6, ticks=(12, 25, 45)[seed % 3]))
    tree = random_tree(rng, run)
    run.plant(tree)

    fast = sum(log_likelihood(run.window, row) for row in range(run.window.chain["rows"]))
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

    assert revise(run.window, 0, False) == pytest.approx(naive.log_posterior(run, tree))
