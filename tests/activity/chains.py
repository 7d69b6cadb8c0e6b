"""Runs many short chains on a scene of three people, in compiled code."""

import numpy as np

from streamact.activity.inference.draws import below
from streamact.activity.inference.edits import settle
from streamact.activity.inference.sampler import MOVES, propose, run_chain
from streamact.activity.inference.schedule import plan
from streamact.core.compiled.jit import kernel

HONEST, TILTED, DROPPED = range(3)
ANY_MOVE, AS_PLANNED, REPLANNED = -1, -2, -3


@kernel
def run_chains(w, evidence, move, fault, steps, trees, restart):
    """Replace each tree with the one that the chain reaches, from it or from the one before.

    A tree is a row of bit masks: each person's for each state, each pair's, and the forecast.
    The scheduler takes `steps` as its budget, and plans once or else for each tree.
    """
    chain = w.chain
    rows, starts = plan(w, evidence, steps, False)
    for tree in trees:
        for row in range(3 if restart else 0):
            for state in range(4):
                w.people[row].doing[state] = tree[4 * row + state]
            w.pairs[row].together, w.people[row].scored = tree[12 + row], False
            w.people[0].approaching = tree[15]
        if move == REPLANNED:
            rows, starts = plan(w, evidence, steps, False)
        if move < ANY_MOVE:
            run_chain(w, rows, starts)
        for _ in range(0 if move < ANY_MOVE else steps):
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
