"""What a track's steps have said so far about each route, at constant cost per step.

A plain product of step densities is far too sure of itself, since a tracker's errors and a
walker's habits persist from step to step. So each kind of log density is averaged over a short
and a long distance, and the averages are weighed on held-out tracks (calibration.py).
"""

import math
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.jit import kernel, step
from streamact.routes.fields import Fields, Local, empty_local, forward
from streamact.routes.grid import Corners, corners, interpolate
from streamact.routes.occupancy import ALONG, START, Occupancy, log_density
from streamact.routes.steps import COURSE, DECAY, LENGTH, LONG_MEMORY, MID_X, MID_Y, Steps, X, Y

SHORT_MEMORY = 2.0  # strides

# Misfit is Page's cumulative sum: it rises where a step's log density of place and heading falls
# more than this short of what is usual on the route, and sinks back elsewhere. Pace has no part.
TOLERANCE = 1.5
LONGEST_STEP = 3.0  # strides; a step across a gap counts for no more
PACE_FLOOR = 0.01  # added to the density of a pace: anyone may pause or hurry, on any route

# What a track holds for each route. The first TERMS are weighed into its log odds. RECENT and
# LASTING each begin five averages: of place, heading, pace, course heading and course pace.
SHARE, FIRST_PLACE, LAST_PLACE, RECENT, LASTING = 0, 1, 2, 3, 8
TERMS = 13
MISFIT, WORST_MISFIT = 13, 14
BELIEFS = 15  # from here on: over the K + 1 states of the motions, then of the courses


class Densities(NamedTuple):
    """Everything that was fitted to each route's own tracks."""

    log_shares: Floats  # (routes,) of the training tracks
    usual_fit: Floats  # (routes,) their log density of place and heading, on their own route
    occupancy: Occupancy
    motions: Fields  # of single steps, as in the paper
    courses: Fields  # the same model of the way a track has come, in which jitter cancels


class Scratch(NamedTuple):
    motions: Local
    courses: Local
    belief: Floats


def empty_scratch(densities: Densities) -> Scratch:
    belief = np.zeros(densities.motions.used.shape[1] + 1)
    return Scratch(empty_local(densities.motions), empty_local(densities.courses), belief)


def empty_evidence(densities: Densities, tracks: int) -> Floats:
    """Make room for the evidence of some tracks."""
    routes, count = densities.motions.used.shape
    return np.zeros((tracks, routes, BELIEFS + 2 * (count + 1)))


@step
def add_step(densities: Densities, move: Floats, evidence: Floats, scratch: Scratch) -> None:
    """Add one step to a track's evidence. A step of no length starts it afresh."""
    _, usual_fit, occupancy, motions, courses = densities
    here = corners(occupancy.grid, move[X], move[Y])
    length, states = move[LENGTH], motions.used.shape[1] + 1
    if length == 0:
        _begin(densities, here, states, evidence)
        return
    midway, end, spare = scratch
    _interpolate_fields(motions, move, midway)
    _interpolate_fields(courses, move[COURSE:], end)
    quickly, slowly = 1 - math.exp(-length / SHORT_MEMORY), 1 - math.exp(-length / LONG_MEMORY)
    for route in range(len(evidence)):
        own = evidence[route]
        place = own[LAST_PLACE] = log_density(occupancy, ALONG, here, route)
        heading, pace = _filter(motions, midway, route, move, own[BELIEFS:], spare)
        course = _filter(courses, end, route, move[COURSE:], own[BELIEFS + states :], spare)
        fits = place, heading, pace, course[0], course[1]
        for kind in range(len(fits)):
            own[RECENT + kind] += quickly * (fits[kind] - own[RECENT + kind])
            own[LASTING + kind] += slowly * (fits[kind] - own[LASTING + kind])
        misfit = min(length, LONGEST_STEP) * (usual_fit[route] - TOLERANCE - place - heading)
        own[MISFIT] = max(own[MISFIT] + misfit, 0.0)
        own[WORST_MISFIT] = max(own[WORST_MISFIT], own[MISFIT])


@step
def _begin(densities: Densities, here: Corners, states: int, evidence: Floats) -> None:
    occupancy = densities.occupancy
    for route in range(len(evidence)):
        own = evidence[route]
        for column in range(len(own)):
            own[column] = 0.0
        own[SHARE] = densities.log_shares[route]
        own[FIRST_PLACE] = log_density(occupancy, START, here, route)
        own[LAST_PLACE] = log_density(occupancy, ALONG, here, route)
        own[BELIEFS + states - 1] = own[BELIEFS + 2 * states - 1] = 1.0


@step
def _interpolate_fields(fields: Fields, move: Floats, local: Local) -> None:
    at = corners(fields.grid, move[MID_X], move[MID_Y])
    interpolate(fields.motion, at, 0, len(local.motion), local.motion)
    interpolate(fields.switching, at, 0, len(local.switching), local.switching)


@step
def _filter(
    fields: Fields, local: Local, route: int, move: Floats, belief: Floats, spare: Floats
) -> tuple[float, float]:
    """Move a belief on. Returns the log densities of the heading (0 if uniform) and the pace."""
    of_heading, of_pace = forward(fields, local, route, move, belief, spare)
    for state in range(len(spare)):
        belief[state] = spare[state]
    return math.log(2 * math.pi * of_heading), math.log(of_pace + PACE_FLOOR)


@step
def least_misfit(evidence: Floats) -> float:
    """Return the worst misfit so far to the route that fits best."""
    misfit = math.inf
    for route in range(len(evidence)):
        misfit = min(misfit, evidence[route, WORST_MISFIT])
    return misfit


def final_fits(densities: Densities, steps: Steps) -> Floats:
    """Return each track's average log density of place and heading, as (tracks, routes)."""
    ends = steps.bounds[1:] - 1
    terms, _ = trace(densities, steps, ends)
    return (terms[..., LASTING] + terms[..., LASTING + 1]) / (1 - steps.table[ends, DECAY, None])


def trace(densities: Densities, steps: Steps, rows: Ints) -> tuple[Floats, Floats]:
    """Return the terms (..., routes, TERMS) and the least misfit after some rows, which rise."""
    evidence = empty_evidence(densities, 1)[0]
    terms, misfits = np.empty((rows.size, len(evidence), TERMS)), np.empty(rows.size)
    scratch = empty_scratch(densities)
    _trace(densities, steps.table, rows.ravel(), evidence, scratch, terms, misfits)
    return terms.reshape(*rows.shape, -1, TERMS), misfits.reshape(rows.shape)


@kernel
def _trace(
    densities: Densities,
    table: Floats,
    rows: Ints,
    evidence: Floats,
    scratch: Scratch,
    terms: Floats,
    misfits: Floats,
) -> None:
    row = 0
    for prefix in range(len(rows)):
        while row <= rows[prefix]:
            add_step(densities, table[row], evidence, scratch)
            row += 1
        misfits[prefix] = least_misfit(evidence)
        for route in range(len(evidence)):
            for term in range(TERMS):
                terms[prefix, route, term] = evidence[route, term]
