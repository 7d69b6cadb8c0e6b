"""Small windows built from frames, and their trees as plain Python values.

A tree is a list of ticks, oldest first. A tick is a set of leaves `(rows, state)`.
"""

from dataclasses import dataclass, field

import numpy as np

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.recogniser import Recogniser
from streamact.activity.window import LENGTH
from streamact.config.grammar import GRAMMAR
from streamact.core.compiled.records import NOBODY
from streamact.core.frame import Frame
from tests.tracking.scenes import Tracking


@dataclass
class Run:
    """A recogniser, with a copy of what it observed at each tick."""

    recogniser: Recogniser
    tracking: Tracking = field(default_factory=lambda: Tracking(0.5))
    people: list = field(default_factory=list)
    observed: list = field(default_factory=list)
    pairs: list = field(default_factory=list)

    @property
    def window(self):
        return self.recogniser.window

    def push(self, frame):
        self.recogniser.detect(self.tracking.see(frame))
        for _ in self.recogniser.slides():
            people, pairs, _, chain, _ = self.window
            self.people = [*self.people, people[: chain["rows"]].copy()][-LENGTH - 2 :]
            observed = self.recogniser.evidence.observed[: chain["rows"]].copy()
            self.observed = [*self.observed, observed][-LENGTH - 2 :]
            self.pairs = [*self.pairs, pairs[: chain["pairs"]].copy()][-LENGTH - 2 :]

    @property
    def ticks(self):
        return min(len(self.people), LENGTH)

    def present(self, age):
        people = self.window.people[: self.window.chain["rows"]]
        return np.flatnonzero(people["present"] >> age & 1).tolist()

    def links(self):
        pairs = self.window.pairs[: self.window.chain["pairs"]]
        return {frozenset((int(p["a"]), int(p["b"]))): p for p in pairs if p["a"] != NOBODY}

    def are_linked(self, a, b, age):
        pair = self.links().get(frozenset((a, b)))
        return pair is not None and bool(pair["span"] >> age & 1)

    def tree(self):
        """Read the tree, checking on the way that it is a valid one."""
        people, links, tree = self.window.people, self.links(), []
        for age in reversed(range(self.ticks)):
            leaves = set()
            for row in range(self.window.chain["rows"]):
                states = np.flatnonzero(people["doing"][row] >> age & 1)
                assert len(states) == people["present"][row] >> age & 1
                company = [k for k, p in links.items() if row in k and p["together"] >> age & 1]
                assert len(states) or not company
                if len(states):
                    leaves.add((frozenset([row]).union(*company), int(states[0])))
            assert sorted(row for rows, _ in leaves for row in rows) == self.present(age)
            tree.append(frozenset(leaves))
        assert all(not p["together"] & ~p["span"] for p in links.values())
        return tree

    def plant(self, tree):
        people, links = self.window.people, self.links()
        people["doing"] = 0
        for pair in links.values():
            pair["together"] = 0
        for age, leaves in enumerate(reversed(tree)):
            for rows, state in leaves:
                people["doing"][list(rows), state] |= 1 << age
                for key, pair in links.items():
                    pair["together"] |= (key <= rows) << age


def run_of(frames, seed=0, grammar=GRAMMAR, **changed):
    run = Run(Recogniser(seed, changed, grammar))
    for frame in frames:
        run.push(frame)
    return run


def milling(rng, people, ticks, size=2.0):
    """Frames of people who wander in a small square, and come and go at different ticks."""
    paths = rng.uniform(0, size, (people, 2)) + rng.normal(0, 0.12, (ticks, people, 2)).cumsum(0)
    paths = paths.clip(0, size)
    first = rng.integers(0, ticks // 2, people) * (np.arange(people) > 0)
    last = np.where(rng.random(people) < 0.5, ticks, rng.integers(ticks // 2, ticks, people))
    last[0] = ticks
    for tick in range(ticks):
        seen = np.flatnonzero((first <= tick) & (tick <= last))
        yield Frame(tick * TICK_SECONDS, seen, paths[tick, seen])


def random_tree(rng, run):
    group, state, tree = {}, {}, []
    for age in reversed(range(run.ticks)):
        bands = {}
        for row in run.present(age):
            if row not in group or rng.random() < 0.15:
                group[row] = int(rng.integers(3))
            fits = all(run.are_linked(row, mate, age) for mate in bands.get(group[row], ()))
            bands.setdefault(group[row] if fits else -1 - row, []).append(row)
        for label in bands:
            if label not in state or rng.random() < 0.2:
                state[label] = int(rng.integers(run.window.model["states"]))
        tree.append(frozenset((frozenset(rows), state[label]) for label, rows in bands.items()))
    return tree
