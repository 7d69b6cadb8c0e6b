"""Follows every live person under a route model, and decides what to announce about them."""

import math
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints, grown
from streamact.core.compiled.jit import inlined, kernel, unchecked_kernel
from streamact.core.compiled.records import Record, record
from streamact.core.limits import MAX_TRACKS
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
    (np.float64, "since", "saved_at", "decided_at"),  # two times, and a number of strides walked
    (np.float64, "misfit", "score", "p"),  # the `unusual` score, and the decision's probability
    (np.int16, "decision"),
    (np.int16, "older"),  # which of the slot's two checkpoints is
    (np.int32, "rows"),  # the first sighting and the steps; 0 for someone who is not followed
)


class Model(NamedTuple):
    """A route model as the kernels take it, with room to work in."""

    scale: Scale
    densities: Densities
    weights: Floats
    route_of: Ints
    alarm: Alarm
    scratch: Scratch
    odds: Singles  # (branches,)
    posterior: Floats  # (routes,)


class Tracks(NamedTuple):
    """Indexed by slot. A handover goes back to one of a slot's two checkpoints."""

    now: Record
    evidence: Singles
    checkpoints: Record  # two rows a slot
    saved_evidence: Singles


class RouteFilter:
    def __init__(self, model: RouteModel) -> None:
        densities, odds = model.densities, np.zeros(len(model.route_of), np.float32)
        room = empty_scratch(densities), odds, np.zeros(len(model.names))
        self._model = Model(
            model.scale, densities, model.weights, model.route_of, model.alarm, *room
        )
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
        model, tracks, moves, slots = self._model, self.tracks, self._moves, self._slots
        seen = float(sighting.t), sighting.slots, sighting.xy, sighting.born
        # This kernel has few arguments, which matters in the many frames where nobody ends a step.
        if count := _walk(model.scale, tracks.now, *seen, moves, slots):
            count = _update(model, tracks, moves, slots, count)
        return slots[:count].tolist() if count else []

    def roll_back(self, slot: int, t: float) -> None:
        """Forget the latest steps, which were someone else's."""
        now, evidence, checkpoints, saved = self.tracks
        if now["rows"][slot]:
            newer_will_do = now["saved_at"].item(slot) <= t - HANDOVER_SECONDS
            kept, both = self.older_checkpoint(slot) ^ newer_will_do, slice(2 * slot, 2 * slot + 2)
            now[slot] = checkpoints[both] = checkpoints[kept]
            evidence[slot] = saved[both] = saved[kept]

    def older_checkpoint(self, slot: int) -> int:
        return 2 * slot + int(self.tracks.now["older"][slot])

    def probabilities(self, slots: Ints, t: Floats, xy: Floats) -> Floats:
        """Return (slots, routes) for tracks that were last seen at `t` and `xy`."""
        now, out = np.empty((len(slots), 3)), np.empty((len(slots), len(self._model.posterior)))
        now[:, 0], now[:, 1:] = t, xy
        _posteriors(self._model, self.tracks, now, np.array(slots, np.int64), out)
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


@unchecked_kernel
def _update(model: Model, tracks: Tracks, moves: Floats, slots: Ints, steps: int) -> int:
    """Add the steps. The slots whose decision changes are moved to the front, and counted."""
    return _update_each(model, tracks, moves, slots[:steps])


@inlined
def _update_each(model: Model, tracks: Tracks, moves: Floats, slots: Ints) -> int:
    """Unlike a kernel, this counts no references to the views that it takes."""
    densities, alarm, count = model.densities, model.alarm, 0
    for row in range(len(slots)):
        slot = slots[row]
        track, evidence = tracks.now[slot], tracks.evidence[slot]
        add_step(densities, moves[row], evidence, model.scratch)
        track.misfit = least_misfit(evidence)
        off_route = alarm.per_misfit * track.misfit + alarm.per_loop * track.looping
        track.score = max(track.score, off_route, alarm.per_counterflow * counterflow(evidence))
        before = track.decision
        if track.score > 1:
            track.decision, track.p = ANOMALOUS, 1 - alarm.false_alarms
        elif track.rows > MIN_STEPS and track.walked >= track.decided_at + DECISION_STRIDES:
            track.decided_at = track.walked
            likeliest = _posterior(model, track, track.t, track.x, track.y, evidence)
            _decide(track, likeliest, model.posterior)
        _checkpoint(tracks, slot)
        if track.decision != before:
            slots[count] = slot
            count += 1
    return count


@inlined
def _decide(track: Record, likeliest: int, posterior: Floats) -> None:
    if posterior[likeliest] >= (ANNOUNCE_P if track.decision == UNDECIDED else REPLACE_P):
        track.decision = likeliest
    if track.decision != UNDECIDED:
        track.p = posterior[track.decision]
        if track.p < RETRACT_P:
            track.decision = UNDECIDED


@inlined
def _checkpoint(tracks: Tracks, slot: int) -> None:
    track = tracks.now[slot]
    if track.rows == 1 or track.t - track.saved_at >= HANDOVER_SECONDS:
        for _ in range(2 if track.rows == 1 else 1):
            row = 2 * slot + track.older
            track.saved_at, track.older = track.t, 1 - track.older
            tracks.checkpoints[row] = track
            copy(tracks.evidence[slot], tracks.saved_evidence[row])


@unchecked_kernel
def _posteriors(model: Model, tracks: Tracks, now: Floats, slots: Ints, out: Floats) -> None:
    for row, slot in enumerate(slots):
        t, x, y = now[row, 0], now[row, 1], now[row, 2]
        _posterior(model, tracks.now[slot], t, x, y, tracks.evidence[slot])
        copy(model.posterior, out[row])


@inlined
def _posterior(model: Model, track: Record, t: float, x: float, y: float, evidence: Singles) -> int:
    """Write the probability of each route to `model.posterior`, and return the likeliest."""
    weights, route_of, odds, out = model.weights, model.route_of, model.odds, model.posterior
    age, walked = (t - track.since) * model.scale.speed / model.scale.stride, track.walked
    locate(model.densities, age, x, y, walked, evidence)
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
