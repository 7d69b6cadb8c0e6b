"""The chain against the exact posterior of a scene small enough to enumerate."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from streamact.activity.inference.posterior import log_posterior, log_share
from streamact.activity.inference.sampler import MOVES
from streamact.activity.window import LENGTH
from streamact.config.grammar import GRAMMAR
from streamact.core.frame import Frame
from tests.activity import naive
from tests.activity.chains import (
    ANY_MOVE,
    AS_PLANNED,
    DROPPED,
    HONEST,
    REPLANNED,
    TILTED,
    run_chains,
)
from tests.activity.windows import milling, run_of

TICKS = 3
SYMMETRIC = ("birth_death", "shift", "forecast")  # there is no ratio to drop
SIGNIFICANCE = 1e-4


def run_chain(run, *arguments):
    run_chains(run.window, run.recogniser.evidence, *arguments)


def masks_of(run, leaves, age, approaching=False):
    doing = [
        any(row in rows and state == its for rows, its in leaves)
        for row in range(3)
        for state in range(4)
    ]
    together = [any(key <= rows for rows, _ in leaves) for key in run.links()]
    return np.array([*doing, *together, approaching], np.int64) << age


def small_scene():
    """Two people and a latecomer, under a loose model in which many trees are likely."""
    brief = {
        name: replace(rule, seconds=dict.fromkeys(rule.seconds, 0.9))
        for name, rule in GRAMMAR.items()
    }
    frames = [
        Frame(0.0, [1, 2], [[0.0, 0.0], [0.0, 0.9]]),
        Frame(0.4, [1, 2, 3], [[0.15, 0.0], [0.1, 0.9], [0.9, 0.3]]),
        Frame(0.8, [1, 2, 3], [[0.35, 0.0], [0.25, 0.8], [0.9, 0.35]]),
    ]
    loose = {"regroup_cost": 0.5, "speed_power": 0.12, "affinity_power": (0.25, 0.25)}
    run = run_of(frames, grammar=brief, ring_power=0.15, rank_power=0.15, **loose)
    for people in (run.window.people, run.people[-1]):
        people["target"][:3] = [2, -1, -1]
        people["log_approach"][0], people["log_pass"][0] = np.log([0.75, 0.25])
    return run


def shapes_of(run, ticks, row):
    """A person's share of the rings and ranks in every tree, with an axis for each tick."""
    numbers, total, later, score = {}, 0.0, -1, 0.0
    for age, options in enumerate(ticks):
        leaves = [next((leaf for leaf in tick if row in leaf[0]), None) for tick in options]
        shape = [-1 if axis == age else 1 for axis in range(TICKS)]
        now = np.reshape([numbers.setdefault(leaf, len(numbers)) for leaf in leaves], shape)
        fresh = {
            leaf: naive.log_shape(run, age, leaf, row) if leaf else 0.0 for leaf in set(leaves)
        }
        score = np.where(now == later, score, np.reshape([fresh[leaf] for leaf in leaves], shape))
        total, later = total + score, now
    return total


@pytest.fixture(scope="module")
def exact():
    """Every possible tree, with its posterior probability."""
    run = small_scene()
    ticks = [naive.all_ticks(run.present(age), 4) for age in range(TICKS)]
    own = [[naive.log_tick(run, age, leaves) for leaves in ticks[age]] for age in range(TICKS)]
    steps = [
        np.array([[naive.log_step(run, age, a, b) for a in ticks[age + 1]] for b in ticks[age]])
        for age in range(TICKS - 1)
    ]
    score = (np.add.outer(own[0], own[1]) + steps[0])[:, :, None] + steps[1] + own[2]
    score += sum(shapes_of(run, ticks, row) for row in range(3))
    now, last, first = ([masks_of(run, leaves, age) for leaves in ticks[age]] for age in range(3))
    masks = np.array(now)[:, None, None] + np.array(last)[:, None] + np.array(first)

    trees, scores = [], []
    for approaching in (set(), {0}):
        forecast = np.array([naive.log_forecast(run, leaves, approaching) for leaves in ticks[0]])
        scores.append((score + forecast[:, None, None]).ravel())
        trees.append(masks.reshape(-1, 16) + masks_of(run, [], 0, bool(approaching)))
    chance = np.exp(np.concatenate(scores))
    return np.vstack(trees)[chance > 0], chance[chance > 0] / chance.sum()


def places_of(exact, visited):
    keys, seen = (rows @ 8 ** np.arange(16) for rows in (exact[0], visited))
    assert np.isin(seen, keys).all()
    order = np.argsort(keys)
    return order[np.searchsorted(keys, seen, sorter=order)]


def agreement(chance, places):
    """The p-value of a chi-squared test of the visits to each tree, the rare ones pooled."""
    by_chance = np.argsort(chance)
    counts = np.bincount(places, minlength=len(chance))[by_chance]
    expected = chance[by_chance] * len(places)
    bins = np.unique(expected.cumsum() // 300, return_inverse=True)[1]
    return stats.chisquare(np.bincount(bins, counts), np.bincount(bins, expected)).pvalue


def agreement_after(exact, move, fault):
    """Start many chains from the exact posterior, so that one move alone can be put to the test.

    They must still follow it afterwards, and as many must have gone uphill as downhill.
    """
    trees, chance = exact
    before = np.random.default_rng(0).choice(len(trees), 60_000, p=chance)
    moved = trees[before]
    run_chain(small_scene(), move, fault, 15, moved, True)
    after = places_of(exact, moved)
    up, down = (chance[after] > chance[before]).sum(), (chance[after] < chance[before]).sum()
    assert up + down > 200
    return min(agreement(chance, after), stats.binomtest(up, up + down).pvalue)


def test_the_chain_finds_the_exact_posterior_from_one_start(exact):
    visited = np.empty((5000, 16), np.int64)
    run_chain(small_scene(), ANY_MOVE, HONEST, 1000, visited, False)
    assert agreement(exact[1], places_of(exact, visited)) > SIGNIFICANCE


@pytest.mark.parametrize("move", MOVES)
def test_frequencies_match_the_exact_posterior(exact, move):
    assert agreement_after(exact, MOVES.index(move), HONEST) > SIGNIFICANCE


def test_the_schedulers_mixture_of_moves_keeps_the_posterior(exact):
    assert agreement_after(exact, AS_PLANNED, HONEST) > SIGNIFICANCE


def test_a_schedule_planned_from_each_tree_still_finds_the_marginals(exact):
    """Planning from the tree in hand is not exact, so this bounds the error that it leaves."""
    trees, chance = exact
    visited = trees[np.random.default_rng(0).choice(len(trees), 10_000, p=chance)]
    run_chain(small_scene(), REPLANNED, HONEST, 48, visited, True)
    assert (visited & 1).mean(axis=0) == pytest.approx(chance @ (trees & 1), abs=0.05)


@pytest.mark.parametrize(
    ("move", "fault"),
    [(move, TILTED) for move in MOVES]
    + [(move, DROPPED) for move in MOVES if move not in SYMMETRIC],
)
def test_a_broken_ratio_fails_that_test(exact, move, fault):
    assert agreement_after(exact, MOVES.index(move), fault) < SIGNIFICANCE


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(2, 8), st.sampled_from([2.0, 6.0]))
def test_every_move_and_every_slide_leaves_a_valid_tree(seed, people, size):
    rng = np.random.default_rng(seed)
    run = run_of([], seed)
    run.window.chain["temperature"] = 8.0  # so that nearly every possible proposal is accepted
    for tick, frame in enumerate(milling(rng, people, LENGTH + 15, size)):
        run.push(frame)
        run.window.people["scored"] = False
        assert np.isfinite(log_posterior(run.window))
        run_chain(run, tick % len(MOVES), HONEST, 60, np.empty((1, 0), np.int64), False)
        if tick % 3 == 0:
            run.tree()
        assert np.isfinite(log_posterior(run.window))
        for row in np.flatnonzero(run.window.people["scored"] & (tick % 9 == 0)):
            assert run.window.people["share"][row] == pytest.approx(log_share(run.window, row))
