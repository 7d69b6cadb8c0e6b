"""Follows every live person under a route model, and decides what to announce about them."""

import math
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints, grown
from streamact.core.jit import kernel, step
from streamact.core.limits import MAX_TRACKS
from streamact.core.records import Record, record
from streamact.core.sighting import Sighting
from streamact.routes.evidence import (
    TERMS,
    Densities,
    Scratch,
    add_step,
    counterflow,
    empty_evidence,
    empty_scratch,
    least_misfit,
    locate,
    prefetch_step,
)
from streamact.routes.model import Alarm, RouteModel
from streamact.routes.steps import (
    LONG_MEMORY,
    ODOMETER,
    STEP_COLUMNS,
    Scale,
    start_track,
    take_step,
)
from streamact.routes.vector import Singles, copy

# A decision is a route's index, or one of these.
UNDECIDED, ANOMALOUS = -1, -2
ANNOUNCE_P = 0.8  # a route is announced at this probability,
REPLACE_P = 0.65  # replaced once another reaches this,
RETRACT_P = 0.2  # and taken back if it falls below this with no successor
MIN_STEPS = 2  # before these, someone may only be standing where a route starts
DECISION_STRIDES = 2.0  # between decisions, which cost as much as the steps' evidence does
NEGLIGIBLE_LOG_ODDS = -15.0  # against the likeliest branch

HANDOVER_SECONDS = 2.0  # how far back a handover can reach
HEADROOM = 8  # times the slots in use, since moving a crowd's evidence would hold up a frame

TRACK = record(
    *ODOMETER,
    (np.float64, "since", "decided_at"),  # in seconds, and in strides walked
    (np.float64, "misfit", "score", "p"),  # the `unusual` score, and the decision's probability
    (np.int32, "decision"),
    (np.int32, "rows"),  # the first sighting and the steps; 0 for someone who is not followed
)


class Logit(NamedTuple):
    """Turns evidence about branches into probabilities of routes."""

    weights: Floats
    route_of: Ints
    odds: Singles  # (branches,) room to work in


class Tracks(NamedTuple):
    """Indexed by slot. A handover goes back to one of a slot's two checkpoints, the older first."""

    now: Record
    evidence: Singles
    checkpoints: Record  # two rows a slot
    saved_evidence: Singles


class RouteFilter:
    def __init__(self, model: RouteModel) -> None:
        densities = model.densities
        logit = Logit(model.weights, model.route_of, np.zeros(len(model.route_of), np.float32))
        self._scale, self._model = model.scale, (densities, logit)
        self._work = model.alarm, empty_scratch(densities), np.zeros(len(model.names))
        self.tracks = Tracks(*2 * (np.zeros(0, TRACK), empty_evidence(densities, 0)))
        self._moves, self._slots = np.zeros((0, STEP_COLUMNS)), np.zeros(0, np.int64)

    def make_room(self, slots: int) -> None:
        if slots > len(self._slots):
            room = min(HEADROOM * slots, max(slots, MAX_TRACKS))
            self.tracks = Tracks(
                *map(grown, self.tracks, (room, room, 2 * room, 2 * room), strict=True)
            )
            self._moves, self._slots = grown(self._moves, room), grown(self._slots, room)

    def follow(self, sighting: Sighting) -> list[int]:
        """Take one frame's positions, and return the slots whose decision they changed."""
        seen = float(sighting.t), sighting.slots, sighting.xy, sighting.born
        # This kernel has few arguments, which matters in the many frames where nobody ends a step.
        if count := _walk(self._scale, self.tracks.now, *seen, self._moves, self._slots):
            slots = self._slots[:count]
            alarm, scratch, posterior = self._work
            count = _update(
                *self._model, alarm, scratch, posterior, self.tracks, self._moves, slots
            )
        return self._slots[:count].tolist() if count else []

    def roll_back(self, slot: int, t: float) -> None:
        """Forget the latest steps, which were someone else's."""
        now, evidence, checkpoints, saved = self.tracks
        if now["rows"][slot]:
            first = 2 * slot
            kept = first + (checkpoints["t"].item(first + 1) <= t - HANDOVER_SECONDS)
            now[slot] = checkpoints[first + 1] = checkpoints[kept]
            evidence[slot] = saved[first + 1] = saved[kept]

    def probabilities(self, slots: Ints, xy: Floats) -> Floats:
        """Return (slots, routes) for tracks that are now at `xy`, which may be in mid-step."""
        out = np.empty((len(slots), len(self._work[-1])))
        _posteriors(*self._model, self.tracks, slots, xy, out)
        return out


@kernel
def _walk(
    scale: Scale,
    tracks: Record,
    t: float,
    slots: Ints,
    xy: Floats,
    born: Ints,
    moves: Floats,
    stepped: Ints,
) -> int:
    """Write the steps that end in this frame, and their slots. Returns how many there are."""
    for slot in born:
        tracks[slot].rows, tracks[slot].since, tracks[slot].decision = -1, t, UNDECIDED
    count = 0
    for row in range(len(slots)):
        track, x, y = tracks[slots[row]], xy[row, 0], xy[row, 1]
        if track.rows < 0:
            track.rows, track.score, track.decided_at = 0, 0.0, 0.0
            start_track(track, t, x, y, moves, count)
        elif not (track.rows and take_step(scale, track, t, x, y, moves, count)):
            continue
        track.rows += 1
        stepped[count] = slots[row]
        count += 1
    return count


@kernel
def _update(
    densities: Densities,
    logit: Logit,
    alarm: Alarm,
    scratch: Scratch,
    posterior: Floats,
    tracks: Tracks,
    moves: Floats,
    slots: Ints,
) -> int:
    """Add the steps. The slots whose decision changes are moved to the front, and counted."""
    return _update_each(densities, logit, alarm, scratch, posterior, tracks, moves, slots)


@step
def _update_each(
    densities: Densities,
    logit: Logit,
    alarm: Alarm,
    scratch: Scratch,
    posterior: Floats,
    tracks: Tracks,
    moves: Floats,
    slots: Ints,
) -> int:
    count = 0
    for row in range(len(slots)):
        if row + 1 < len(slots):
            prefetch_step(densities, moves[row + 1], tracks.evidence[slots[row + 1]])
        slot = slots[row]
        track, evidence = tracks.now[slot], tracks.evidence[slot]
        add_step(densities, moves[row], evidence, scratch)
        track.misfit = least_misfit(evidence)
        off_route = alarm.per_misfit * track.misfit + alarm.per_loop * track.looping
        track.score = max(track.score, off_route, alarm.per_counterflow * counterflow(evidence))
        before = track.decision
        if track.score > 1:
            track.decision, track.p = ANOMALOUS, 1 - alarm.false_alarms
        elif track.rows > MIN_STEPS and track.walked >= track.decided_at + DECISION_STRIDES:
            track.decided_at = track.walked
            locate(densities, track.x, track.y, track.walked, evidence)
            _decide(track, _posterior(logit, track.walked, evidence, posterior), posterior)
        _checkpoint(tracks, slot)
        if track.decision != before:
            slots[count] = slot
            count += 1
    return count


@step
def _decide(track: Record, likeliest: int, posterior: Floats) -> None:
    if posterior[likeliest] >= (ANNOUNCE_P if track.decision == UNDECIDED else REPLACE_P):
        track.decision = likeliest
    if track.decision != UNDECIDED:
        track.p = posterior[track.decision]
        if track.p < RETRACT_P:
            track.decision = UNDECIDED


@step
def _checkpoint(tracks: Tracks, slot: int) -> None:
    now, evidence, checkpoints, saved = tracks
    older, newer, first = 2 * slot, 2 * slot + 1, now[slot].rows == 1
    if first or now[slot].t - checkpoints[newer].t >= HANDOVER_SECONDS:
        checkpoints[older] = now[slot] if first else checkpoints[newer]
        copy(evidence[slot] if first else saved[newer], saved[older])
        checkpoints[newer] = now[slot]
        copy(evidence[slot], saved[newer])


@kernel
def _posteriors(
    densities: Densities, logit: Logit, tracks: Tracks, slots: Ints, xy: Floats, out: Floats
) -> None:
    for row in range(len(slots)):
        walked, evidence = tracks.now[slots[row]].walked, tracks.evidence[slots[row]]
        locate(densities, xy[row, 0], xy[row, 1], walked, evidence)
        _posterior(logit, walked, evidence, out[row])


@step
def _posterior(logit: Logit, walked: float, evidence: Singles, out: Floats) -> int:
    """Write the probability of each route, and return the likeliest."""
    weights, route_of, odds = logit
    decay, highest, total, likeliest = math.exp(-walked / LONG_MEMORY), -math.inf, 0.0, 0
    for branch in range(len(odds)):
        odds[branch] = out[route_of[branch]] = 0.0
    for term in range(TERMS):
        weight = np.float32(weights[term] + decay * weights[TERMS + term])
        for branch in range(len(odds)):
            odds[branch] += weight * evidence[term, branch]
    for branch in range(len(odds)):
        highest = max(highest, odds[branch])
    for branch in range(len(odds)):
        if odds[branch] - highest > NEGLIGIBLE_LOG_ODDS:
            share = math.exp(odds[branch] - highest)
            out[route_of[branch]] += share
            total += share
    for route in range(len(out)):
        out[route] /= total
        if out[route] > out[likeliest]:
            likeliest = route
    return likeliest
