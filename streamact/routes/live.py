"""Follows every live track under a route model, and decides what to announce about it."""

import math
from typing import NamedTuple

import numpy as np

from streamact.arrays import Floats, Ints, grown
from streamact.jit import kernel, step
from streamact.routes.evidence import TERMS, Densities, absorb, blank, oddities
from streamact.routes.model import Alarm, RouteModel
from streamact.routes.steps import ANCHOR_COLUMNS, STEP_COLUMNS, Scale, set_off, take_step
from streamact.sighting import Sighting

# A verdict is a route's index, or one of these.
UNSURE, ODD = -1, -2
CONFIDENT = 0.8  # a route is announced at this probability,
OVERTAKEN = 0.65  # replaced once another reaches this,
DOUBTED = 0.2  # and taken back if it falls below this with no successor
FIRST_STEPS = 2  # before these, someone may only be standing where a route starts


class Tracks(NamedTuple):
    """Indexed by slot."""

    anchor: Floats
    since: Floats
    steps: Ints
    evidence: Floats
    posterior: Floats
    score: Floats
    verdict: Ints


class Follower:
    def __init__(self, model: RouteModel) -> None:
        self._model = model.scale, model.densities, model.weights, model.alarm
        evidence = blank(model.densities, 0)
        self.tracks = Tracks(
            anchor=np.zeros((0, ANCHOR_COLUMNS)),
            since=np.zeros(0),
            steps=np.zeros(0, np.int64),
            evidence=evidence,
            posterior=np.zeros((0, len(model.names))),
            score=np.zeros(0),
            verdict=np.zeros(0, np.int64),
        )
        self._scratch = np.zeros(STEP_COLUMNS), np.zeros(evidence.shape[2])
        self._changed = np.zeros(0, np.int64)

    def follow(self, sighting: Sighting) -> list[int]:
        """Take one frame, and return the slots whose verdict it changed."""
        if (size := len(sighting.ids)) > len(self._changed):
            self.tracks = Tracks(*(grown(array, size) for array in self.tracks))
            self._changed = np.zeros(size, np.int64)
        seen = float(sighting.t), sighting.slots, sighting.xy, sighting.born
        count = _follow(*self._model, self.tracks, *seen, *self._scratch, self._changed)
        return self._changed[:count].tolist() if count else []


@kernel
def _follow(
    scale: Scale,
    densities: Densities,
    weights: Floats,
    alarm: Alarm,
    tracks: Tracks,
    t: float,
    slots: Ints,
    xy: Floats,
    born: Ints,
    taken: Floats,
    scratch: Floats,
    changed: Ints,
) -> int:
    for slot in born:
        tracks.steps[slot], tracks.since[slot], tracks.verdict[slot] = -1, t, UNSURE
    return _advance(scale, densities, weights, alarm, tracks, t, slots, xy, taken, scratch, changed)


@step
def _advance(
    scale: Scale,
    densities: Densities,
    weights: Floats,
    alarm: Alarm,
    tracks: Tracks,
    t: float,
    slots: Ints,
    xy: Floats,
    taken: Floats,
    scratch: Floats,
    changed: Ints,
) -> int:
    count = 0
    for row in range(len(slots)):
        slot, x, y = slots[row], xy[row, 0], xy[row, 1]
        if tracks.steps[slot] < 0:
            set_off(tracks.anchor[slot], t, x, y, taken)
        elif not take_step(scale, tracks.anchor[slot], t, x, y, taken):
            continue
        tracks.steps[slot] += 1
        absorb(densities, taken, tracks.evidence[slot], scratch)
        likeliest = _weigh(weights, tracks.evidence[slot], tracks.posterior[slot])
        misfit, looping = oddities(tracks.evidence[slot])
        tracks.score[slot] = alarm.per_misfit * misfit + alarm.per_loop * looping
        verdict = tracks.verdict[slot]
        if tracks.score[slot] > 1:
            verdict = ODD
        elif tracks.steps[slot] >= FIRST_STEPS:
            verdict = _reconsider(verdict, likeliest, tracks.posterior[slot])
        if verdict != tracks.verdict[slot]:
            tracks.verdict[slot] = verdict
            changed[count] = slot
            count += 1
    return count


@step
def _weigh(weights: Floats, evidence: Floats, posterior: Floats) -> int:
    """Write the probability of each route, and return the likeliest."""
    likeliest, highest = 0, -math.inf
    for route in range(len(posterior)):
        odds = 0.0
        for term in range(TERMS):
            odds += weights[term] * evidence[route, term]
        posterior[route] = odds
        if odds > highest:
            likeliest, highest = route, odds
    total = 0.0
    for route in range(len(posterior)):
        posterior[route] = math.exp(posterior[route] - highest)
        total += posterior[route]
    for route in range(len(posterior)):
        posterior[route] /= total
    return likeliest


@step
def _reconsider(verdict: int, likeliest: int, posterior: Floats) -> int:
    if posterior[likeliest] >= (CONFIDENT if verdict == UNSURE else OVERTAKEN):
        return likeliest
    if verdict != UNSURE and posterior[verdict] < DOUBTED:
        return UNSURE
    return verdict
