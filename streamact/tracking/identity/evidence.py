"""The log odds that a tracklet continues one that has ended, against its being someone new.

Each axis has a velocity that drifts and Student-t errors, both on the scale that the feed itself
has shown. A conditional logit weighs the terms, with separate weights for boxes and for points.
"""

from math import log, log1p

from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record
from streamact.tracking.identity.line_fit import slope, velocity
from streamact.tracking.identity.tracklets import State, is_rough

TERMS = (
    "constant",
    "step",
    "position",
    "velocity",
    "size",
    "gap",
    "same_id",
    "unbroken",
    "edge",
    "reversal",
)
TERM_COUNT = len(TERMS)
DEGREES = 3.0  # of freedom
WOBBLE_SECONDS = 0.18  # for which a tracker's error persists
LASTING_NOISE = 0.5  # the share of its variance that no averaging removes
STRAIGHT_SECONDS = 3.0  # Over longer gaps, people stray less than a straight line's error would.
ROUGH_COST = 3.0  # log odds against any new id in a rough feed, whose positions mislead
SWERVE = 0.25  # m/s by which a velocity is off
FULL_REVERSAL = 1.5  # (m/s)²; that of one walker who leaves as another arrives
RESTLESS = 0.03  # m/s at which anything moves, on any axis
UNIT_VARIANCE = 0.1**2  # m²; where positions are known this well, a perfect match scores 0
TINY = 1e-9  # s³; gives a single point a velocity of 0 and a vast variance


@step
def log_odds(s: State, start: Record, end: Record) -> float:
    values, odds = terms(s, start, end), s.parameters.exit_weight * end.log_return
    odds -= ROUGH_COST * (is_rough(s.feed) and start.track != end.track)
    for k in range(TERM_COUNT):
        odds += s.parameters.weights[k] * values[k]
    return odds


@step
def terms(s: State, start: Record, end: Record) -> tuple[float, ...]:
    """Return the values of TERMS."""
    position = heading = size = onward = 0.0
    for axis in range(s.feed.axes):
        of_position, of_velocity, product = _compare(s, start, end, axis)
        if axis < 2:
            position, heading = position + of_position, heading + of_velocity
            onward += product
        else:
            size += of_position
    gap, same_id = start.began - end.t, start.track == end.track
    edges = 0.0 if same_id else 1.0 * start.began_at_edge + end.ended_at_edge
    return (
        1.0,
        _log_step(s, start, end),
        position,
        heading,
        size,
        log1p(abs(gap) / (2 * WOBBLE_SECONDS)),
        1.0 * same_id,
        1.0 * is_unbroken(s, start, end),
        edges,
        0.0 if same_id else min(max(-onward, 0.0), FULL_REVERSAL),
    )


@step
def is_unbroken(s: State, start: Record, end: Record) -> bool:
    """Whether the tracker saw no break between two tracklets."""
    return start.track == end.track and start.began - end.t < 1.5 * s.feed.period


@step
def _log_step(s: State, start: Record, end: Record) -> float:
    """The log density of a start's very first position, which tells most across a short gap."""
    gap, squared = start.began - end.t, 0.0
    for axis in range(2):
        expected = end.smoothed[axis] + velocity(end.recent, axis) * gap
        squared += ((start.first_at[axis] - expected) * end.scale) ** 2
    steps = min(abs(gap), 2 * WOBBLE_SECONDS) / s.feed.period
    variance = max(end.error, s.feed.noise[0] ** 2) / 2 * max(steps, 1.0) + (SWERVE * gap) ** 2
    variance += s.parameters.least_noise[0] ** 2
    return -(DEGREES + 2) / 2 * log1p(squared / variance / DEGREES) - log(variance / UNIT_VARIANCE)


@step
def _compare(s: State, start: Record, end: Record, axis: int) -> tuple[float, float, float]:
    """Compare two tracklets on one axis.

    Returns the log density of where the start is, the log likelihood ratio of its velocity, and
    the product of the two velocities, each drawn towards 0 while it is unsure.
    """
    p, before, after = s.parameters, end.recent, start.first
    scale, dt = (start.scale + end.scale) / 2, after.t - before.t
    noise = p.least_noise[axis] ** 2 + p.noise_factor * s.feed.noise[axis] ** 2
    noise = max(noise, p.own_noise_factor * max(start.error, end.error))
    usual = _usual_speed(s, axis)
    pace = velocity(before, 0) ** 2 + (s.feed.axes == 2) * velocity(before, 1) ** 2
    agility = p.drift + p.drift_per_speed * pace**0.5 * scale / _usual_speed(s, 0)
    drift = (agility * usual) ** 2 * abs(dt) / 3

    # The velocity at either side of the gap, and their variances as estimates of its mean in it.
    v_before, v_after = slope(before, axis, TINY) * scale, slope(after, axis, TINY) * scale
    var_before = noise * WOBBLE_SECONDS / (before.tt + TINY) + drift
    var_after = noise * WOBBLE_SECONDS / (after.tt + TINY) + drift
    variance = 1 / (1 / var_before + 1 / var_after + 1 / usual**2)
    moved = variance * (v_before / var_before + v_after / var_after) * dt
    miss = (after.at[axis] - before.at[axis]) * scale - moved
    variance *= dt**2 / (1 + abs(dt) / STRAIGHT_SECONDS)
    variance += noise * (_unaveraged(before) + _unaveraged(after) + LASTING_NOISE)
    unit = UNIT_VARIANCE if axis == 0 or s.feed.axes == 2 else noise

    kept = usual**2 / (usual**2 + var_before)
    if_same = var_after + kept * var_before + (p.turn * usual) ** 2
    if_new = var_after - drift + usual**2
    return (
        _log_density(miss, variance) + log(unit) / 2,
        _log_density(v_after - kept * v_before, if_same) - _log_density(v_after, if_new),
        kept * v_before * v_after * usual**2 / (usual**2 + var_after),
    )


@step
def _usual_speed(s: State, axis: int) -> float:
    return max(s.feed.speed[axis] + RESTLESS, s.parameters.least_speed[axis])


@step
def _unaveraged(fit: Record) -> float:
    """The share of a position's variance that is left in the mean of a fit's points."""
    return WOBBLE_SECONDS / (fit.weight + WOBBLE_SECONDS)


@step
def _log_density(miss: float, variance: float) -> float:
    return -(DEGREES + 1) / 2 * log1p(miss**2 / variance / DEGREES) - log(variance) / 2
