"""What a track's steps have said so far about each route, at constant cost per step.

A plain product of step densities is far too sure of itself, since a tracker's errors and a
walker's habits persist from step to step. So each kind of log density is averaged over a few
distances, and the averages are weighed against each other on held-out tracks (calibration.py).
"""

import math
from typing import NamedTuple

import numpy as np

from streamact.arrays import Floats, Ints
from streamact.jit import kernel, step
from streamact.routes.fields import Fields, forward
from streamact.routes.grid import Corners, corners
from streamact.routes.places import ALONG, START, Places, log_density
from streamact.routes.steps import COURSE, LENGTH, MID_X, MID_Y, SLACK, Steps, X, Y

MEMORIES = (2.0, 8.0, 24.0)  # the distances, in strides, over which averages fade

# Misfit is Page's cumulative sum: it rises where a step's log density of place and heading falls
# short of ORDINARY_FIT, and sinks back elsewhere. Pace has no part in it.
ORDINARY_FIT = 2.0
LONGEST_STEP = 3.0  # strides; a step across a gap counts for no more
FULL_LOOP = 1.0  # strides of slack in one step

# What a track holds for each route. The first TERMS are weighed into its log odds. PLACE, HEADING
# and PACE each begin a run of averages, one for each of MEMORIES.
SHARE, FIRST_PLACE, FIRST_PLACE_FADING, LAST_PLACE, PLACE, HEADING, PACE = 0, 1, 2, 3, 4, 7, 10
LAST_COURSE_HEADING, LAST_COURSE_PACE, COURSE_HEADING, COURSE_PACE = 13, 14, 15, 16
TERMS = 17
MISFIT, WORST_MISFIT, WORST_SLACK = 17, 18, 19
BELIEFS = 20  # from here on: over the K + 1 states of the motions, then of the courses


class Densities(NamedTuple):
    """Everything that was fitted to each route's own tracks."""

    log_shares: Floats  # (routes,) of the training tracks
    places: Places
    motions: Fields  # of single steps, as in the paper
    courses: Fields  # the same model of the way a track has come, in which jitter cancels


def blank(densities: Densities, tracks: int) -> Floats:
    """Make room for the evidence of some tracks."""
    routes, count = densities.motions.used.shape
    return np.zeros((tracks, routes, BELIEFS + 2 * (count + 1)))


@step
def absorb(densities: Densities, taken: Floats, evidence: Floats, scratch: Floats) -> None:
    """Add one step to a track's evidence. A step of no length starts it afresh."""
    _, places, motions, courses = densities
    here = corners(places.grid, taken[X], taken[Y])
    length, states = taken[LENGTH], motions.used.shape[1] + 1
    if length == 0:
        _begin(densities, here, states, evidence)
        return
    midway = corners(motions.grid, taken[MID_X], taken[MID_Y])
    end = corners(courses.grid, taken[X], taken[Y])
    short, medium, long = MEMORIES
    kept = math.exp(-length / short), math.exp(-length / medium), math.exp(-length / long)
    for route in range(len(evidence)):
        own = evidence[route]
        place = own[LAST_PLACE] = log_density(places, ALONG, here, route)
        heading, pace = _filter(motions, midway, route, taken, own[BELIEFS:], scratch)
        own[FIRST_PLACE_FADING] *= kept[1]
        for memory in range(len(kept)):
            _average(own, PLACE + memory, place, kept[memory])
            _average(own, HEADING + memory, heading, kept[memory])
            _average(own, PACE + memory, pace, kept[memory])

        course = _filter(courses, end, route, taken[COURSE:], own[BELIEFS + states :], scratch)
        own[LAST_COURSE_HEADING], own[LAST_COURSE_PACE] = course
        _average(own, COURSE_HEADING, course[0], kept[1])
        _average(own, COURSE_PACE, course[1], kept[1])

        misfit = min(length, LONGEST_STEP) * (ORDINARY_FIT - place - heading)
        own[MISFIT] = max(own[MISFIT] + misfit, 0.0)
        own[WORST_MISFIT] = max(own[WORST_MISFIT], own[MISFIT])
        own[WORST_SLACK] = max(own[WORST_SLACK], taken[SLACK])


@step
def _begin(densities: Densities, here: Corners, states: int, evidence: Floats) -> None:
    places = densities.places
    for route in range(len(evidence)):
        own = evidence[route]
        for column in range(len(own)):
            own[column] = 0.0
        own[SHARE] = densities.log_shares[route]
        own[FIRST_PLACE] = own[FIRST_PLACE_FADING] = log_density(places, START, here, route)
        own[LAST_PLACE] = log_density(places, ALONG, here, route)
        own[BELIEFS + states - 1] = own[BELIEFS + 2 * states - 1] = 1.0


@step
def _filter(
    fields: Fields, at: Corners, route: int, taken: Floats, belief: Floats, scratch: Floats
) -> tuple[float, float]:
    """Move a belief on. Returns log densities: of the heading, against any heading, and the pace."""
    of_heading, of_pace = forward(fields, at, route, taken, belief, scratch)
    for state in range(fields.used.shape[1] + 1):
        belief[state] = scratch[state]
    return math.log(2 * math.pi * of_heading), math.log(of_pace)


@step
def _average(own: Floats, term: int, value: float, kept: float) -> None:
    own[term] += (1 - kept) * (value - own[term])


@step
def oddities(evidence: Floats) -> tuple[float, float]:
    """Return the worst misfit to the route that fits best, and the track's looping, from 0 to 1."""
    misfit = math.inf
    for route in range(len(evidence)):
        misfit = min(misfit, evidence[route, WORST_MISFIT])
    return misfit, min(evidence[0, WORST_SLACK] / FULL_LOOP, 1.0)


def trace(densities: Densities, steps: Steps, rows: Ints) -> tuple[Floats, Floats]:
    """Return the terms (..., routes, TERMS) and oddities (..., 2) after some rows, which rise."""
    evidence = blank(densities, 1)[0]
    terms, odd = np.empty((rows.size, len(evidence), TERMS)), np.empty((rows.size, 2))
    scratch = np.zeros(evidence.shape[1])
    _trace(densities, steps.table, rows.ravel(), evidence, scratch, terms, odd)
    return terms.reshape(*rows.shape, -1, TERMS), odd.reshape(*rows.shape, 2)


@kernel
def _trace(
    densities: Densities,
    table: Floats,
    rows: Ints,
    evidence: Floats,
    scratch: Floats,
    terms: Floats,
    odd: Floats,
) -> None:
    row = 0
    for look in range(len(rows)):
        while row <= rows[look]:
            absorb(densities, table[row], evidence, scratch)
            row += 1
        odd[look, 0], odd[look, 1] = oddities(evidence)
        for route in range(len(evidence)):
            for term in range(TERMS):
                terms[look, route, term] = evidence[route, term]
