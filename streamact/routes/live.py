"""Follows every live track under a route model, and decides what to announce about it."""

import math
from typing import NamedTuple

import numpy as np

from streamact.arrays import Floats, Ints, grown
from streamact.jit import kernel, step
from streamact.routes.evidence import LAST_PLACE, TERMS, Densities, absorb, blank, least_misfit
from streamact.routes.grid import corners
from streamact.routes.model import Alarm, RouteModel
from streamact.routes.places import ALONG, Places, log_density
from streamact.routes.steps import (
    ANCHOR_COLUMNS,
    LOOPING,
    STEP_COLUMNS,
    YOUTH,
    Scale,
    set_off,
    take_step,
)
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
    youth: Floats
    posterior: Floats  # after the last step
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
            youth=np.zeros(0),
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

    def probabilities(self, slots: Ints, xy: Floats) -> Floats:
        """Return (slots, routes) for tracks that are now at `xy`, which may be in mid-step."""
        _, densities, weights, _ = self._model
        out = np.empty((len(slots), len(densities.log_shares)))
        _weigh_now(densities.places, weights, self.tracks, slots, xy, out)
        return out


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
        tracks.youth[slot] = taken[YOUTH]
        _log_odds(weights, taken[YOUTH], tracks.evidence[slot], tracks.posterior[slot])
        likeliest = _normalise(tracks.posterior[slot])
        misfit = least_misfit(tracks.evidence[slot])
        tracks.score[slot] = alarm.per_misfit * misfit + alarm.per_loop * taken[LOOPING]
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


@kernel
def _weigh_now(
    places: Places, weights: Floats, tracks: Tracks, slots: Ints, xy: Floats, out: Floats
) -> None:
    for row in range(len(slots)):
        youth, evidence, odds = tracks.youth[slots[row]], tracks.evidence[slots[row]], out[row]
        _log_odds(weights, youth, evidence, odds)
        here = corners(places.grid, xy[row, 0], xy[row, 1])
        for route in range(len(odds)):
            gain = log_density(places, ALONG, here, route) - evidence[route, LAST_PLACE]
            odds[route] += (weights[LAST_PLACE] + youth * weights[TERMS + LAST_PLACE]) * gain
        _normalise(odds)


@step
def _log_odds(weights: Floats, youth: float, evidence: Floats, out: Floats) -> None:
    for route in range(len(out)):
        odds = 0.0
        for term in range(TERMS):
            odds += (weights[term] + youth * weights[TERMS + term]) * evidence[route, term]
        out[route] = odds


@step
def _normalise(odds: Floats) -> int:
    """Turn log odds into probabilities, and return the likeliest route."""
    likeliest, highest = 0, -math.inf
    for route in range(len(odds)):
        if odds[route] > highest:
            likeliest, highest = route, odds[route]
    total = 0.0
    for route in range(len(odds)):
        odds[route] = math.exp(odds[route] - highest)
        total += odds[route]
    for route in range(len(odds)):
        odds[route] /= total
    return likeliest


@step
def _reconsider(verdict: int, likeliest: int, posterior: Floats) -> int:
    if posterior[likeliest] >= (CONFIDENT if verdict == UNSURE else OVERTAKEN):
        return likeliest
    if verdict != UNSURE and posterior[verdict] < DOUBTED:
        return UNSURE
    return verdict
