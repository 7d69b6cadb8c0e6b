"""Follows every live track under a route model, and decides what to announce about it."""

import math
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints, grown
from streamact.core.jit import kernel, step
from streamact.core.limits import MAX_TRACKS
from streamact.core.sighting import Sighting
from streamact.routes.evidence import (
    LAST_PLACE,
    TERMS,
    Densities,
    Scratch,
    absorb,
    blank,
    blank_scratch,
    least_misfit,
)
from streamact.routes.grid import corners
from streamact.routes.model import Alarm, RouteModel
from streamact.routes.occupancy import ALONG, Places, log_density
from streamact.routes.steps import (
    ANCHOR_COLUMNS,
    LOOPING,
    STEP_COLUMNS,
    YOUTH,
    Scale,
    set_off,
    take_step,
)

# A verdict is a route's index, or one of these.
UNSURE, ODD = -1, -2
CONFIDENT = 0.8  # a route is announced at this probability,
OVERTAKEN = 0.65  # replaced once another reaches this,
DOUBTED = 0.2  # and taken back if it falls below this with no successor
FIRST_STEPS = 2  # before these, someone may only be standing where a route starts

HEADROOM = 8  # times the slots in use, since moving a crowd's evidence would hold up a frame


class Judge(NamedTuple):
    """Turns evidence about branches into probabilities of routes."""

    weights: Floats
    route_of: Ints
    odds: Floats  # (branches,) room to work in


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
        judge = Judge(model.weights, model.route_of, np.zeros(len(model.route_of)))
        self._model = model.scale, model.densities, judge, model.alarm
        self.tracks = Tracks(
            anchor=np.zeros((0, ANCHOR_COLUMNS)),
            since=np.zeros(0),
            steps=np.zeros(0, np.int64),
            evidence=blank(model.densities, 0),
            youth=np.zeros(0),
            posterior=np.zeros((0, len(model.names))),
            score=np.zeros(0),
            verdict=np.zeros(0, np.int64),
        )
        self._scratch = np.zeros(STEP_COLUMNS), blank_scratch(model.densities)
        self._changed = np.zeros(0, np.int64)

    def follow(self, sighting: Sighting) -> list[int]:
        """Take one frame, and return the slots whose verdict it changed."""
        if (size := len(sighting.people)) > len(self._changed):
            room = min(HEADROOM * size, max(size, MAX_TRACKS))
            self.tracks = Tracks(*(grown(array, room) for array in self.tracks))
            self._changed = np.zeros(room, np.int64)
        seen = float(sighting.t), sighting.slots, sighting.xy, sighting.born
        count = _follow(*self._model, self.tracks, *seen, *self._scratch, self._changed)
        return self._changed[:count].tolist() if count else []

    def probabilities(self, slots: Ints, xy: Floats) -> Floats:
        """Return (slots, routes) for tracks that are now at `xy`, which may be in mid-step."""
        _, densities, judge, _ = self._model
        out = np.empty((len(slots), self.tracks.posterior.shape[1]))
        _weigh_now(densities.places, judge, self.tracks, slots, xy, out)
        return out


@kernel
def _follow(
    scale: Scale,
    densities: Densities,
    judge: Judge,
    alarm: Alarm,
    tracks: Tracks,
    t: float,
    slots: Ints,
    xy: Floats,
    born: Ints,
    taken: Floats,
    scratch: Scratch,
    changed: Ints,
) -> int:
    for slot in born:
        tracks.steps[slot], tracks.since[slot], tracks.verdict[slot] = -1, t, UNSURE
    return _advance(scale, densities, judge, alarm, tracks, t, slots, xy, taken, scratch, changed)


@step
def _advance(
    scale: Scale,
    densities: Densities,
    judge: Judge,
    alarm: Alarm,
    tracks: Tracks,
    t: float,
    slots: Ints,
    xy: Floats,
    taken: Floats,
    scratch: Scratch,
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
        _weigh(judge, taken[YOUTH], tracks.evidence[slot])
        likeliest = _add_up(judge, tracks.posterior[slot])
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
    places: Places, judge: Judge, tracks: Tracks, slots: Ints, xy: Floats, out: Floats
) -> None:
    for row in range(len(slots)):
        youth, evidence = tracks.youth[slots[row]], tracks.evidence[slots[row]]
        _weigh(judge, youth, evidence)
        here = corners(places.grid, xy[row, 0], xy[row, 1])
        weight = judge.weights[LAST_PLACE] + youth * judge.weights[TERMS + LAST_PLACE]
        for branch in range(len(evidence)):
            gain = log_density(places, ALONG, here, branch) - evidence[branch, LAST_PLACE]
            judge.odds[branch] += weight * gain
        _add_up(judge, out[row])


@step
def _weigh(judge: Judge, youth: float, evidence: Floats) -> None:
    """Write the log odds of each branch."""
    weights = judge.weights
    for branch in range(len(evidence)):
        odds = 0.0
        for term in range(TERMS):
            odds += (weights[term] + youth * weights[TERMS + term]) * evidence[branch, term]
        judge.odds[branch] = odds


@step
def _add_up(judge: Judge, posterior: Floats) -> int:
    """Write the probability of each route, and return the likeliest."""
    highest, total, likeliest = -math.inf, 0.0, 0
    for branch in range(len(judge.odds)):
        highest = max(highest, judge.odds[branch])
        posterior[judge.route_of[branch]] = 0.0
    for branch in range(len(judge.odds)):
        odds = math.exp(judge.odds[branch] - highest)
        posterior[judge.route_of[branch]] += odds
        total += odds
    for route in range(len(posterior)):
        posterior[route] /= total
        if posterior[route] > posterior[likeliest]:
            likeliest = route
    return likeliest


@step
def _reconsider(verdict: int, likeliest: int, posterior: Floats) -> int:
    if posterior[likeliest] >= (CONFIDENT if verdict == UNSURE else OVERTAKEN):
        return likeliest
    if verdict != UNSURE and posterior[verdict] < DOUBTED:
        return UNSURE
    return verdict
