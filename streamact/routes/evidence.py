"""What a track's steps have said so far about each route, at constant cost per step.

A plain product of step densities is far too sure of itself, since a tracker's errors and a
walker's habits persist from step to step. So a track keeps a few terms for each route, and their
weights are fitted to held-out tracks (training/calibration.py).

A track's evidence is (rows, routes) in single precision, so that a loop over routes is vectorised.
"""

import math
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import inlined, kernel
from streamact.routes.fields import Fields, Local, density, empty_local, forward, residuals
from streamact.routes.grid import corners, interpolate
from streamact.routes.occupancy import ALONG, PRESENT, START, Occupancy
from streamact.routes.steps import (
    COURSE,
    LENGTH,
    LONG_MEMORY,
    MID_X,
    MID_Y,
    WALKED,
    WEIGHT,
    Steps,
    X,
    Y,
)
from streamact.routes.vector import Singles, copy, flat, take_logs

SHORT_MEMORY = 2.0  # strides
# Misfit is Page's cumulative sum: it rises where a step's log density of place and heading falls
# more than this short of what is usual on the route, and sinks back elsewhere. Pace has no part.
TOLERANCE = 1.5
PACE_FLOOR = 0.01  # added to the density of a pace: anyone may pause or hurry, on any route
STEPS_AGREE = 2.0  # single steps are noisier than the course, so half of its cost is enough
LANE_MEMORY = 8.0  # the strides in which a track usually drifts sideways by its route's width

# The log densities of one step.
PLACE, HEADING, PACE, COURSE_HEADING, COURSE_PACE = range(FITS := 5)
# The rows of evidence. The first TERMS are weighed into a route's log odds. RECENT and LASTING each
# begin the averages of the FITS, and the two after them remember the whole path.
SHARE, FIRST_PLACE, LAST_PLACE, RECENT, LASTING, LOG_WORST, LOG_DRIFT = 0, 1, 2, 3, 8, 13, 14
# These tell apart those who wait at a route's end and those about to set out from the same place.
FRESH_START, BUSY_START, BUSY_PLACE = 15, 16, 17
TERMS = 18
MISFIT, WORST_MISFIT, FIRST_OFFSET = 18, 19, 20
BELIEFS = 21  # from here on: over the K + 1 states of the motions, then over those of the courses


class Densities(NamedTuple):
    """Everything that was fitted to each route's tracks."""

    log_shares: Floats  # (routes,) of the training tracks
    usual_fit: Floats  # (routes,) their log density of place and heading, on their own route
    occupancy: Occupancy
    offsets: Singles  # (nodes of the fields, routes) to the side of the route, in its widths
    motions: Fields  # of single steps, as in the paper
    courses: Fields  # the same model of the way a track has come, in which jitter cancels


class Scratch(NamedTuple):
    motions: Local
    courses: Local
    belief: Singles
    fits: Singles  # (FITS, routes)


def empty_scratch(densities: Densities) -> Scratch:
    motions, courses = densities.motions, densities.courses
    belief = np.zeros(max(motions.used.shape[1], courses.used.shape[1]) + 1, np.float32)
    fits = np.zeros((FITS, len(motions.used)), np.float32)
    return Scratch(empty_local(motions), empty_local(courses), belief, fits)


def empty_evidence(densities: Densities, tracks: int) -> Singles:
    states = densities.motions.used.shape[1] + densities.courses.used.shape[1] + 2
    return np.zeros((tracks, BELIEFS + states, len(densities.log_shares)), np.float32)


@inlined
def add_step(densities: Densities, move: Floats, evidence: Singles, scratch: Scratch) -> None:
    """Add one step to a track's evidence. A step of no length starts it afresh."""
    if move[LENGTH] == 0:
        _begin(densities, move[X], move[Y], evidence)
        return
    _, usual_fit, (grid, log_density), _, motions, courses = densities
    midway, end, belief, fits = scratch
    routes = len(usual_fit)
    interpolate(log_density[ALONG], corners(grid, move[X], move[Y]), 0, routes, fits[PLACE])
    _filter(motions, midway, move, evidence[BELIEFS:], belief, fits[HEADING:])
    beliefs = evidence[BELIEFS + motions.used.shape[1] + 1 :]
    _filter(courses, end, move[COURSE:], beliefs, belief, fits[COURSE_HEADING:])
    take_logs(fits[HEADING:])
    _average(fits, move[LENGTH] / SHORT_MEMORY, evidence[RECENT:LASTING])
    _average(fits, move[LENGTH] / LONG_MEMORY, evidence[LASTING:LOG_WORST])
    for route in range(routes):
        shortfall = usual_fit[route] - TOLERANCE - fits[PLACE, route] - fits[HEADING, route]
        evidence[MISFIT, route] = max(evidence[MISFIT, route] + move[WEIGHT] * shortfall, 0.0)
        evidence[WORST_MISFIT, route] = max(evidence[WORST_MISFIT, route], evidence[MISFIT, route])


@inlined
def locate(
    densities: Densities, age: float, x: float, y: float, walked: float, evidence: Singles
) -> None:
    """Complete the terms for a track that is now at (x, y), which may be in mid-step.

    Its `age` is the strides that it would have walked by now at the usual speed.
    """
    (grid, log_density), routes = densities.occupancy, evidence.shape[1]
    interpolate(log_density[PRESENT], corners(grid, x, y), 0, routes, evidence[LAST_PLACE])
    at = corners(densities.motions.grid, x, y)
    interpolate(densities.offsets, at, 0, routes, evidence[LOG_DRIFT])
    precision = LANE_MEMORY / (1 + walked)
    fresh, aged = math.exp(-age / LONG_MEMORY), math.log(1 + age / LONG_MEMORY)
    for route in range(routes):
        drift = evidence[LOG_DRIFT, route] - evidence[FIRST_OFFSET, route]
        evidence[LOG_DRIFT, route] = 1 + precision * drift * drift
        evidence[LOG_WORST, route] = 1 + evidence[WORST_MISFIT, route]
        evidence[FRESH_START, route] = fresh * evidence[FIRST_PLACE, route]
        evidence[BUSY_START, route] = max(evidence[FIRST_PLACE, route], 0.0)
        evidence[BUSY_PLACE, route] = aged * max(evidence[LAST_PLACE, route], 0.0)
    take_logs(evidence[LOG_WORST:FRESH_START])


@inlined
def _begin(densities: Densities, x: float, y: float, evidence: Singles) -> None:
    (grid, log_density), routes = densities.occupancy, evidence.shape[1]
    for route in range(routes):
        for row in range(len(evidence)):
            evidence[row, route] = 0.0
        evidence[SHARE, route] = densities.log_shares[route]
        evidence[BELIEFS + densities.motions.used.shape[1], route] = evidence[-1, route] = 1.0
    interpolate(log_density[START], corners(grid, x, y), 0, routes, evidence[FIRST_PLACE])
    at = corners(densities.motions.grid, x, y)
    interpolate(densities.offsets, at, 0, routes, evidence[FIRST_OFFSET])


@inlined
def _filter(
    fields: Fields, local: Local, move: Floats, beliefs: Singles, after: Singles, out: Singles
) -> None:
    """Move each route's belief on. Write the densities of the heading (1 if uniform) and pace."""
    at = corners(fields.grid, move[MID_X], move[MID_Y])
    interpolate(fields.motion, at, 0, len(local.motion), local.motion)
    if fields.used.shape[1] == 1:  # there is nothing to switch to
        for route in range(len(fields.used)):
            field = fields.used[route, 0]
            heading_error, pace_error = residuals(local, field, move)
            out[0, route] = 2 * math.pi * density(heading_error, fields.spread[field, 0])
            out[1, route] = density(pace_error, fields.spread[field, 1]) + PACE_FLOOR
        return
    interpolate(fields.switching, at, 0, len(local.switching), local.switching)
    for route in range(len(fields.used)):
        of_heading, of_pace = forward(fields, local, route, move, beliefs[:, route], after)
        out[0, route], out[1, route] = 2 * math.pi * of_heading, of_pace + PACE_FLOOR
        for state in range(np.uint64(fields.used.shape[1] + 1)):
            beliefs[state, route] = after[state]


@inlined
def _average(fits: Singles, memories: float, averages: Singles) -> None:
    new, old = flat(fits), flat(averages)
    gain = np.float32(1 - math.exp(-memories))
    for i in range(fits.size):
        old[i] += gain * (new[i] - old[i])


@inlined
def least_misfit(evidence: Singles) -> float:
    """Return the worst misfit so far to the route that fits best."""
    misfit = math.inf
    for route in range(evidence.shape[1]):
        misfit = min(misfit, evidence[WORST_MISFIT, route])
    return misfit


@inlined
def counterflow(evidence: Singles) -> float:
    """Return the log density that its direction costs a track, on the routes where it is.

    The course tells, but the steps must agree: a track picked up at a bend has an odd course too.
    """
    highest = with_direction = -math.inf
    for route in range(evidence.shape[1]):
        place, heading = evidence[LASTING + PLACE, route], evidence[LASTING + HEADING, route]
        direction = max(evidence[LASTING + COURSE_HEADING, route], STEPS_AGREE * heading)
        highest, with_direction = max(highest, place), max(with_direction, place + direction)
    # Where few go, there is no flow to go against.
    return min(highest - with_direction, 2 * highest)


def trace(densities: Densities, table: Floats, rows: Ints, now: Floats) -> tuple[Singles, Floats]:
    """Stop after some `rows` of a table of steps, which rise. `now` holds the age, x and y there.

    Returns the terms (..., TERMS, routes), and the highest misfit and counterflow so far (..., 2).
    """
    evidence, scratch = empty_evidence(densities, 1)[0], empty_scratch(densities)
    terms = np.empty((rows.size, TERMS, evidence.shape[1]), np.float32)
    peaks = np.empty((rows.size, 2))
    stops = rows.ravel(), np.ascontiguousarray(now.reshape(-1, 3))
    _trace(densities, table, *stops, evidence, scratch, terms, peaks)
    return terms.reshape(*rows.shape, *terms.shape[1:]), peaks.reshape(*rows.shape, 2)


def trace_whole(densities: Densities, steps: Steps) -> tuple[Singles, Floats]:
    """Stop after each track's last step. The terms that depend on age are left out."""
    last = steps.bounds[1:] - 1
    now = np.insert(steps.table[last][:, [X, Y]], 0, 0.0, axis=1)
    terms, peaks = trace(densities, steps.table, last, now)
    return terms[:, :FRESH_START], peaks


@kernel
def _trace(
    densities: Densities,
    table: Floats,
    rows: Ints,
    now: Floats,
    evidence: Singles,
    scratch: Scratch,
    terms: Singles,
    peaks: Floats,
) -> None:
    row, highest = 0, 0.0
    for stop in range(len(rows)):
        while row <= rows[stop]:
            add_step(densities, table[row], evidence, scratch)
            highest = max(highest, counterflow(evidence)) if table[row, LENGTH] else 0.0
            row += 1
        age, x, y = now[stop, 0], now[stop, 1], now[stop, 2]
        locate(densities, age, x, y, table[row - 1, WALKED], evidence)
        peaks[stop, 0], peaks[stop, 1] = least_misfit(evidence), highest
        copy(evidence[:TERMS], terms[stop])
