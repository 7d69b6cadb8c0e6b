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
    add_step,
    empty_evidence,
    empty_scratch,
    least_misfit,
)
from streamact.routes.grid import corners
from streamact.routes.model import Alarm, RouteModel
from streamact.routes.occupancy import ALONG, Occupancy, log_density
from streamact.routes.steps import (
    DECAY,
    LOOPING,
    ODOMETER_COLUMNS,
    STEP_COLUMNS,
    Scale,
    start_track,
    take_step,
)

# A decision is a route's index, or one of these.
UNDECIDED, ANOMALOUS = -1, -2
ANNOUNCE_P = 0.8  # a route is announced at this probability,
REPLACE_P = 0.65  # replaced once another reaches this,
RETRACT_P = 0.2  # and taken back if it falls below this with no successor
MIN_STEPS = 2  # before these, someone may only be standing where a route starts

HEADROOM = 8  # times the slots in use, since moving a crowd's evidence would hold up a frame


class Logit(NamedTuple):
    """Turns evidence about branches into probabilities of routes."""

    weights: Floats
    route_of: Ints
    odds: Floats  # (branches,) room to work in


class Tracks(NamedTuple):
    """Indexed by slot."""

    odometer: Floats
    since: Floats
    steps: Ints
    evidence: Floats
    decay: Floats
    posterior: Floats  # after the last step
    score: Floats
    decision: Ints


class RouteFilter:
    def __init__(self, model: RouteModel) -> None:
        logit = Logit(model.weights, model.route_of, np.zeros(len(model.route_of)))
        self._model = model.scale, model.densities, logit, model.alarm
        self.tracks = Tracks(
            odometer=np.zeros((0, ODOMETER_COLUMNS)),
            since=np.zeros(0),
            steps=np.zeros(0, np.int64),
            evidence=empty_evidence(model.densities, 0),
            decay=np.zeros(0),
            posterior=np.zeros((0, len(model.names))),
            score=np.zeros(0),
            decision=np.zeros(0, np.int64),
        )
        self._scratch = np.zeros(STEP_COLUMNS), empty_scratch(model.densities)
        self._changed = np.zeros(0, np.int64)

    def follow(self, sighting: Sighting) -> list[int]:
        """Take one frame, and return the slots whose decision it changed."""
        if (size := len(sighting.people)) > len(self._changed):
            room = min(HEADROOM * size, max(size, MAX_TRACKS))
            self.tracks = Tracks(*(grown(array, room) for array in self.tracks))
            self._changed = np.zeros(room, np.int64)
        seen = float(sighting.t), sighting.slots, sighting.xy, sighting.born
        count = _follow(*self._model, self.tracks, *seen, *self._scratch, self._changed)
        return self._changed[:count].tolist() if count else []

    def probabilities(self, slots: Ints, xy: Floats) -> Floats:
        """Return (slots, routes) for tracks that are now at `xy`, which may be in mid-step."""
        _, densities, logit, _ = self._model
        out = np.empty((len(slots), self.tracks.posterior.shape[1]))
        _posteriors_now(densities.occupancy, logit, self.tracks, slots, xy, out)
        return out


@kernel
def _follow(
    scale: Scale,
    densities: Densities,
    logit: Logit,
    alarm: Alarm,
    tracks: Tracks,
    t: float,
    slots: Ints,
    xy: Floats,
    born: Ints,
    move: Floats,
    scratch: Scratch,
    changed: Ints,
) -> int:
    for slot in born:
        tracks.steps[slot], tracks.since[slot], tracks.decision[slot] = -1, t, UNDECIDED
    return _advance(scale, densities, logit, alarm, tracks, t, slots, xy, move, scratch, changed)


@step
def _advance(
    scale: Scale,
    densities: Densities,
    logit: Logit,
    alarm: Alarm,
    tracks: Tracks,
    t: float,
    slots: Ints,
    xy: Floats,
    move: Floats,
    scratch: Scratch,
    changed: Ints,
) -> int:
    count = 0
    for row in range(len(slots)):
        slot, x, y = slots[row], xy[row, 0], xy[row, 1]
        if tracks.steps[slot] < 0:
            start_track(tracks.odometer[slot], t, x, y, move)
        elif not take_step(scale, tracks.odometer[slot], t, x, y, move):
            continue
        tracks.steps[slot] += 1
        add_step(densities, move, tracks.evidence[slot], scratch)
        tracks.decay[slot] = move[DECAY]
        _log_odds(logit, move[DECAY], tracks.evidence[slot])
        likeliest = _softmax(logit, tracks.posterior[slot])
        misfit = least_misfit(tracks.evidence[slot])
        tracks.score[slot] = alarm.per_misfit * misfit + alarm.per_loop * move[LOOPING]
        decision = tracks.decision[slot]
        if tracks.score[slot] > 1:
            decision = ANOMALOUS
        elif tracks.steps[slot] >= MIN_STEPS:
            decision = _decide(decision, likeliest, tracks.posterior[slot])
        if decision != tracks.decision[slot]:
            tracks.decision[slot] = decision
            changed[count] = slot
            count += 1
    return count


@kernel
def _posteriors_now(
    occupancy: Occupancy, logit: Logit, tracks: Tracks, slots: Ints, xy: Floats, out: Floats
) -> None:
    for row in range(len(slots)):
        decay, evidence = tracks.decay[slots[row]], tracks.evidence[slots[row]]
        _log_odds(logit, decay, evidence)
        here = corners(occupancy.grid, xy[row, 0], xy[row, 1])
        weight = logit.weights[LAST_PLACE] + decay * logit.weights[TERMS + LAST_PLACE]
        for branch in range(len(evidence)):
            gain = log_density(occupancy, ALONG, here, branch) - evidence[branch, LAST_PLACE]
            logit.odds[branch] += weight * gain
        _softmax(logit, out[row])


@step
def _log_odds(logit: Logit, decay: float, evidence: Floats) -> None:
    """Write the log odds of each branch."""
    weights = logit.weights
    for branch in range(len(evidence)):
        odds = 0.0
        for term in range(TERMS):
            odds += (weights[term] + decay * weights[TERMS + term]) * evidence[branch, term]
        logit.odds[branch] = odds


@step
def _softmax(logit: Logit, posterior: Floats) -> int:
    """Write the probability of each route, and return the likeliest."""
    highest, total, likeliest = -math.inf, 0.0, 0
    for branch in range(len(logit.odds)):
        highest = max(highest, logit.odds[branch])
        posterior[logit.route_of[branch]] = 0.0
    for branch in range(len(logit.odds)):
        odds = math.exp(logit.odds[branch] - highest)
        posterior[logit.route_of[branch]] += odds
        total += odds
    for route in range(len(posterior)):
        posterior[route] /= total
        if posterior[route] > posterior[likeliest]:
            likeliest = route
    return likeliest


@step
def _decide(decision: int, likeliest: int, posterior: Floats) -> int:
    if posterior[likeliest] >= (ANNOUNCE_P if decision == UNDECIDED else REPLACE_P):
        return likeliest
    if decision != UNDECIDED and posterior[decision] < RETRACT_P:
        return UNDECIDED
    return decision
