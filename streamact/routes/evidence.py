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
from streamact.routes.grid import corners
from streamact.routes.places import ALONG, START, Places, log_density
from streamact.routes.steps import LENGTH, MID_X, MID_Y, SLACK, Steps, X, Y

MEMORIES = (2.0, 8.0, 24.0)  # the distances, in strides, over which averages fade

# Misfit is Page's cumulative sum: it rises where a step's log density of place and heading falls
# short of ORDINARY_FIT, and sinks back elsewhere. Pace has no part in it.
ORDINARY_FIT = 2.0
LONGEST_STEP = 3.0  # strides; a step across a gap counts for no more
# Walking in circles is misfit too, up to a limit, since jitter in a long pause looks the same.
MISFIT_OF_SLACK, MISFIT_OF_LOOP = 10.0, 15.0

# What a track holds for each route. The first TERMS are weighed into its log odds; PLACE, HEADING
# and PACE each begin a run of averages, one for each of MEMORIES. From BELIEF on is the forward
# filter's belief over the K + 1 states.
SHARE, FIRST_PLACE, FIRST_PLACE_FADING, LAST_PLACE, PLACE, HEADING, PACE = 0, 1, 2, 3, 4, 7, 10
TERMS = 13
MISFIT, WORST_MISFIT, BELIEF = 13, 14, 15


class Densities(NamedTuple):
    """Everything that was fitted to each route's own tracks."""

    log_shares: Floats  # (routes,) of the training tracks
    places: Places
    fields: Fields


def blank(densities: Densities, tracks: int) -> Floats:
    """Make room for the evidence of some tracks."""
    routes, count = densities.fields.used.shape
    return np.zeros((tracks, routes, BELIEF + count + 1))


@step
def absorb(densities: Densities, taken: Floats, evidence: Floats, scratch: Floats) -> None:
    """Add one step to a track's evidence. A step of no length starts it afresh."""
    places, fields = densities.places, densities.fields
    here = corners(places.grid, taken[X], taken[Y])
    if taken[LENGTH] == 0:
        for route in range(len(evidence)):
            own = evidence[route]
            for column in range(len(own)):
                own[column] = 0.0
            own[SHARE] = densities.log_shares[route]
            own[FIRST_PLACE] = own[FIRST_PLACE_FADING] = log_density(places, START, here, route)
            own[LAST_PLACE] = log_density(places, ALONG, here, route)
            own[len(own) - 1] = 1.0
        return
    midway = corners(fields.grid, taken[MID_X], taken[MID_Y])
    short, medium, long = MEMORIES
    length = taken[LENGTH]
    loop = min(MISFIT_OF_SLACK * taken[SLACK], MISFIT_OF_LOOP)
    kept = math.exp(-length / short), math.exp(-length / medium), math.exp(-length / long)
    for route in range(len(evidence)):
        own = evidence[route]
        belief = own[BELIEF:]
        of_heading, of_pace = forward(fields, midway, route, taken, belief, scratch)
        for state in range(len(belief)):
            belief[state] = scratch[state]
        place = log_density(places, ALONG, here, route)
        heading, pace = math.log(2 * math.pi * of_heading), math.log(of_pace)
        own[FIRST_PLACE_FADING] *= kept[1]
        own[LAST_PLACE] = place
        for memory in range(len(kept)):
            fresh = 1 - kept[memory]
            own[PLACE + memory] += fresh * (place - own[PLACE + memory])
            own[HEADING + memory] += fresh * (heading - own[HEADING + memory])
            own[PACE + memory] += fresh * (pace - own[PACE + memory])
        misfit = min(length, LONGEST_STEP) * (ORDINARY_FIT - place - heading) + loop
        own[MISFIT] = max(own[MISFIT] + misfit, 0.0)
        own[WORST_MISFIT] = max(own[WORST_MISFIT], own[MISFIT])


@step
def unusual(evidence: Floats) -> float:
    """Return the worst stretch of the route that the track has fitted best."""
    score = math.inf
    for route in range(len(evidence)):
        score = min(score, evidence[route, WORST_MISFIT])
    return score


def trace(densities: Densities, steps: Steps, rows: Ints) -> tuple[Floats, Floats]:
    """Return the terms (..., routes, TERMS) and unusual scores after some rows, in rising order."""
    evidence = blank(densities, 1)[0]
    terms, scores = np.empty((rows.size, len(evidence), TERMS)), np.empty(rows.size)
    scratch = np.zeros(evidence.shape[1])
    _trace(densities, steps.table, rows.ravel(), evidence, scratch, terms, scores)
    return terms.reshape(*rows.shape, -1, TERMS), scores.reshape(rows.shape)


@kernel
def _trace(
    densities: Densities,
    table: Floats,
    rows: Ints,
    evidence: Floats,
    scratch: Floats,
    terms: Floats,
    scores: Floats,
) -> None:
    row = 0
    for look in range(len(rows)):
        while row <= rows[look]:
            absorb(densities, table[row], evidence, scratch)
            row += 1
        scores[look] = unusual(evidence)
        for route in range(len(evidence)):
            for term in range(TERMS):
                terms[look, route, term] = evidence[route, term]
