"""Fits the weights of a link's terms, and scores each video under the other videos' weights.

python -m benchmarks.identity.fit boxes SCENE...     (or points)

It prints the weights for the identity model's parameters.toml. `scenes.py` describes a SCENE.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from benchmarks.identity.scenes import Scene, identity, load_scene, mend
from streamact.core.arrays import Bools, Floats
from streamact.core.compiled.jit import kernel
from streamact.tracking.identity.advance import Arrays
from streamact.tracking.identity.evidence import TERM_COUNT, TERMS, terms
from streamact.tracking.identity.parameters import Parameters, default_parameters
from streamact.tracking.identity.tracklets import CHOICES, ENDED, UNUSED, State

# Three videos are few, so the weights are drawn towards what seems plausible.
PRIOR = {"constant": 3.0, "step": 0.25, "position": 0.5, "velocity": 1.0, "size": 0.25}
PRIOR |= {"same_id": 0.5, "unbroken": 0.5, "edge": -1.0, "reversal": -2.0}
PRIOR_STRENGTH = 10.0
LABELLED_SECONDS = 2.0  # A tracklet shows whoever most of its rows do, for this long from one end.
NEW = CHOICES  # the choice that links to nobody

type Key = tuple[float, float]  # a tracklet's track, and when it began


class Examples(NamedTuple):
    terms: Floats  # (looks, choices, terms)
    offered: Bools
    right: Bools
    weight: Floats


@kernel
def fresh_looks(arrays: Arrays, looked: Floats) -> Floats:
    """Return the terms of each link that has just been weighed, then the two tracklets' keys."""
    s = State(arrays[0], arrays[1], arrays[2], arrays[3][0], arrays[4][0])
    found, count = np.zeros((s.feed.used, CHOICES + 1, TERM_COUNT + 2)), 0
    for index, start in enumerate(s.tracklets):
        stamp = 1 + start.looks + 10 * start.began
        if start.status != UNUSED and not start.settled and looked[index] != stamp:
            looked[index], found[count, NEW, -2], found[count, NEW, -1] = (
                stamp,
                start.track,
                start.began,
            )
            for c in range(CHOICES):
                end = s.tracklets[start.choices[c]]
                if np.isfinite(start.scores[c]) and end.status == ENDED and end.began < start.began:
                    for k, value in enumerate((*terms(s, start, end), float(end.track), end.began)):
                        found[count, c, k] = value
            count += 1
    return found[:count]


def collect(scene: Scene, parameters: Parameters) -> Examples:
    rows: dict[Key, list[tuple[float, str]]] = defaultdict(list)
    looks, looked = [], np.zeros(len(scene.true))
    for mender, tracks, numbered, _ in mend(scene, parameters):
        seen = mender.tracklets[mender.current[tracks]][["track", "began", "t"]].tolist()
        for (track, began, t), person in zip(seen, scene.true[numbered], strict=True):
            rows[track, began].append((t, person))
        looks += list(fresh_looks(mender.arrays, looked))

    def person_at(key: Key, end: int) -> str | None:
        near = (p for t, p in rows[key] if p and abs(t - rows[key][end][0]) < LABELLED_SECONDS)
        return next((person for person, _ in Counter(near).most_common(1)), None)

    first, last = ({key: person_at(key, end) for key in rows} for end in (0, -1))
    examples = []
    for look in looks:
        key, ends = tuple(look[NEW, -2:]), [last.get(tuple(end)) for end in look[:NEW, -2:]]
        if first[key] and any(
            ends
        ):  # A link from or to a false detection is neither right nor wrong.
            right = [end == first[key] for end in ends]
            seconds = min(rows[key][-1][0] - rows[key][0][0] + 0.1, LABELLED_SECONDS)
            offered = [*map(bool, ends), True]
            examples.append((look[:, :TERM_COUNT], offered, [*right, not any(right)], seconds / 6))
    return Examples(*map(np.array, zip(*examples, strict=True)))


def fit(scenes: list[Examples]) -> Floats:
    """Maximise a conditional logit's posterior. A scene counts by the root of its size."""
    values, offered, right, weight = map(np.concatenate, zip(*scenes, strict=True))
    shares = np.concatenate([scene.weight / np.sqrt(scene.weight.sum()) for scene in scenes])
    shares *= weight.sum() / shares.sum()
    prior = np.array([PRIOR.get(term, 0.0) for term in TERMS])

    def loss(weights: Floats) -> float:
        odds = values @ weights
        surprise = logsumexp(odds, 1, offered) - logsumexp(odds, 1, right)
        return shares @ surprise + PRIOR_STRENGTH * np.sum((weights - prior) ** 2)

    return minimize(loss, prior, method="L-BFGS-B").x


def with_weights(parameters: Parameters, kind: str, weights: Floats) -> Parameters:
    named = dict(zip(TERMS, weights.round(2).tolist(), strict=True))
    return {**parameters, kind: {**parameters[kind], "weights": named}}


def left_out(scenes: list[Scene], parameters: Parameters, kind: str) -> tuple[list[float], Floats]:
    """Return each scene's score with its video left out, and the weights fitted to all."""
    examples = [collect(scene, parameters) for scene in scenes]
    without = {
        video: fit([e for e, scene in zip(examples, scenes, strict=True) if scene.video != video])
        for video in {scene.video for scene in scenes}
    }
    scores = [identity(s, with_weights(parameters, kind, without[s.video])) for s in scenes]
    return scores, fit(examples)


if __name__ == "__main__":
    kind, scenes = sys.argv[1], [load_scene(Path(folder)) for folder in sys.argv[2:]]
    scores, weights = left_out(scenes, default_parameters(), kind)
    fitted = with_weights(default_parameters(), kind, weights)
    for scene, score in zip(scenes, scores, strict=True):
        print(f"{scene.name}: {score:.3f} left out, {identity(scene, fitted):.3f} in the fit")
    print(f"mean, left out: {np.mean(scores):.3f}\n\n[{kind}.weights]")
    for term, weight in fitted[kind]["weights"].items():
        print(f"{term} = {weight}")
