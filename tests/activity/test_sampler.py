"""The chain against the exact posterior of a scene small enough to enumerate."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from streamact.activity.inference.draws import below
from streamact.activity.inference.edits import settle
from streamact.activity.inference.posterior import log_share
from streamact.activity.inference.sampler import MOVES, propose, revise
from streamact.activity.window import LENGTH
from streamact.config.grammar import GRAMMAR
from streamact.core.frame import Frame
from tests.activity import naive
from tests.activity.windows import milling, run_of

TICKS = 3
HONEST, TILTED, DROPPED = range(3)
ANY_MOVE = -1
SYMMETRIC = ("birth_death", "shift", "forecast")  # there is no ratio to drop
SIGNIFICANCE = 1e-4


@numba.njit
def run_chain(w, move, fault, steps, trees, restart):
    """Replace each tree with the one that the chain reaches, from it or from the one before.

    A tree is a row of bit masks: each person's for each state, each pair's, and the forecast.
    """
    chain = w.chain
    for tree in trees:
        if restart:
            for row in range(3):
                for state in range(4):
                    w.people[row].doing[state] = tree[4 * row + state]
                w.pairs[row].together = tree[12 + row]
            w.people[0].approaching = tree[15]
            for row in range(3):
                w.people[row].share = log_share(w, row)
        for _ in range(steps):
            row = below(chain, chain.rows)
            if w.people[row].present:
                ratio = propose(w, row, below(chain, len(MOVES)) if move == ANY_MOVE else move)
                if fault != HONEST and ratio > -np.inf:
                    ratio = ratio + 1.0 if fault == TILTED else 0.0
                settle(w, ratio)
        for row in range(3 if len(tree) else 0):
            for state in range(4):
                tree[4 * row + state] = w.people[row].doing[state]
            tree[12 + row] = w.pairs[row].together
            tree[15] = w.people[0].approaching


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
    weights = 0.25 * run_of([]).window.model["affinity"]
    run = run_of(frames, grammar=brief, regroup_cost=0.5, speed_power=0.25, affinity=weights)
    for people in (run.window.people, run.people[-1]):
        people["target"][:3] = [2, -1, -1]
        people["log_approach"][0], people["log_pass"][0] = np.log([0.75, 0.25])
    revise(run.window, 0, False)
    return run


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
    before = np.random.default_rng(0).choice(len(trees), 40_000, p=chance)
    moved = trees[before]
    run_chain(small_scene().window, MOVES.index(move), fault, 15, moved, True)
    after = places_of(exact, moved)
    up, down = (chance[after] > chance[before]).sum(), (chance[after] < chance[before]).sum()
    assert up + down > 200
    return min(agreement(chance, after), stats.binomtest(up, up + down).pvalue)


def test_the_chain_finds_the_exact_posterior_from_one_start(exact):
    visited = np.empty((5000, 16), np.int64)
    run_chain(small_scene().window, ANY_MOVE, HONEST, 1000, visited, False)
    assert agreement(exact[1], places_of(exact, visited)) > SIGNIFICANCE


@pytest.mark.parametrize("move", MOVES)
def test_frequencies_match_the_exact_posterior(exact, move):
    assert agreement_after(exact, move, HONEST) > SIGNIFICANCE


@pytest.mark.parametrize(
    ("move", "fault"),
    [(move, TILTED) for move in MOVES]
    + [(move, DROPPED) for move in MOVES if move not in SYMMETRIC],
)
def test_a_broken_ratio_fails_that_test(exact, move, fault):
    assert agreement_after(exact, move, fault) < SIGNIFICANCE


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(2, 8), st.sampled_from([2.0, 6.0]))
def test_every_move_and_every_slide_leaves_a_valid_tree(seed, people, size):
    rng = np.random.default_rng(seed)
    run = run_of([], seed)
    run.window.chain["temperature"] = 8.0  # so that nearly every possible proposal is accepted
    for tick, frame in enumerate(milling(rng, people, LENGTH + 15, size)):
        run.push(frame)
        assert np.isfinite(revise(run.window, 0, False))
        run_chain(run.window, tick % len(MOVES), HONEST, 60, np.empty((1, 0), np.int64), False)
        if tick % 3 == 0:
            run.tree()
        kept = run.window.people["share"][run.window.people["present"] != 0].sum()
        assert revise(run.window, 0, False) == pytest.approx(kept)
