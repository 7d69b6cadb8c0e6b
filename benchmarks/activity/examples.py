"""Collects what the two logistic models see in a labelled scene, with the right answers."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from math import dist, hypot
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from benchmarks.activity.labelled import LabelledScene, follow
from streamact.activity.parameters import Parameters
from streamact.config.grammar import GAITS
from streamact.core.arrays import Bools, Floats
from streamact.core.records import NOBODY

COMES_TRUE_WITHIN = 10.0  # seconds
STILL = 0.3  # metres a second
BESIDE = 2.5  # metres


class Examples(NamedTuple):
    features: Floats
    answers: Bools


def collect(scene: LabelledScene, parameters: Parameters) -> tuple[Examples, Examples]:
    """Return an example for each judged pair of neighbours, and each approach, at each tick."""
    pair_features, together = [], []
    approaches = []
    resting: dict[int, dict[float, tuple[float, float]]] = defaultdict(dict)
    tick = 0
    for sighting, stage, _ in follow(scene.frames, parameters):
        people, pairs, _, chain, _ = stage.recogniser.window
        if chain["tick"] == tick:
            continue
        tick, t = int(chain["tick"]), sighting.t
        rows = np.flatnonzero(people["seen"][: chain["rows"]] & 1).tolist()
        ids = {row: int(sighting.people[people["slot"].id[row]]) for row in rows}
        judged, companions = scene.judged(t, set(ids.values())), scene.companions(t)
        for index in np.flatnonzero(pairs["span"][: chain["pairs"]] & 1).tolist():
            pair = pairs[index]
            a, b = ids.get(pair["a"], NOBODY), ids.get(pair["b"], NOBODY)
            if a in judged and b in judged:
                pair_features.append(pair["features"].copy())
                together.append((min(a, b), max(a, b)) in companions)
        for row, id in ids.items():
            person = people[row]
            if person["has_velocity"] and hypot(person["vx"], person["vy"]) < STILL:
                resting[id][t] = person["x"], person["y"]
            if (target := ids.get(person["target"])) is not None:
                friends = not scene.is_crowd or (min(id, target), max(id, target)) in companions
                approaches.append((person["features"].copy(), t, id, target, friends))

    def arrives(t: float, approacher: int, target: int) -> bool:
        stops = [
            s for s in resting[approacher] if t < s < t + COMES_TRUE_WITHIN and s in resting[target]
        ]
        return sum(dist(resting[approacher][s], resting[target][s]) < BESIDE for s in stops) >= 3

    arrived = [
        friends and arrives(t, approacher, target)
        for _, t, approacher, target, friends in approaches
    ]
    return (
        Examples(np.array(pair_features), np.array(together, bool)),
        Examples(np.array([features for features, *_ in approaches]), np.array(arrived, bool)),
    )


def collect_claims(scene: LabelledScene, parameters: Parameters) -> dict[str, Examples]:
    """Return, once a second, the log odds that open events give each judged pair and each gait."""
    claims: dict[str, list[tuple[float, bool]]] = {"group": [], "state": []}
    last = -np.inf
    for sighting, _, event_log in follow(scene.frames, parameters):
        if sighting.t - last < 1:
            continue
        last, companions, gaits = sighting.t, scene.companions(sighting.t), scene.gaits(sighting.t)
        judged = scene.judged(
            sighting.t, {int(sighting.people[slot].id) for slot in sighting.slots}
        )
        for event in event_log.open.values():
            members = sorted(judged.intersection(map(int, event.members)))
            if event.type == "group":
                claims["group"] += [
                    (event.p, pair in companions) for pair in combinations(members, 2)
                ]
            elif event.label in GAITS:
                claims["state"] += [
                    (event.p, gaits[id] == event.label) for id in members if id in gaits
                ]
    return {
        kind: Examples(
            np.array([(logit(p), 1.0) for p, _ in found]), np.array([right for _, right in found])
        )
        for kind, found in claims.items()
        if found
    }


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
