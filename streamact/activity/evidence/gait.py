"""The gait detector: a hidden Markov model with a Gamma density of speeds for each gait."""

from math import exp, log

from streamact.activity.grammar import TICK_SECONDS
from streamact.core.arrays import Floats
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record
from streamact.core.compiled.spatial_hash import length

BRISK = 1.8  # m/s
SWITCHES_PER_SECOND = 0.25
PRIOR = (0.3, 0.65, 0.05)


@step
def credible_speed(model: Record, motion: Record) -> float:
    """Return a track's speed, less whatever above a brisk walk its box's wobble could explain."""
    speed = length(motion.vx, motion.vy)
    if speed <= BRISK:
        return speed
    along = abs(motion.vx * motion.axis_x + motion.vy * motion.axis_y) / speed
    return max(speed - model.run_margin * motion.excess_error * along, BRISK)


@step
def speed_evidence(model: Record, speed: float) -> tuple[float, float, float]:
    """Return one tick's log evidence for each gait, relative to the likeliest.

    It is tempered, since speeds a tick apart are not independent, and floored, since one
    glitch of a tracker must not outvote seconds of walking.
    """
    speed = min(max(speed, 0.01), 8.0)
    log_speed = log(speed)
    stand = _log_density(model, 0, speed, log_speed)
    walk = _log_density(model, 1, speed, log_speed)
    run = _log_density(model, 2, speed, log_speed)
    best = max(stand, walk, run)
    return (
        max(model.speed_power * (stand - best), model.speed_floor),
        max(model.speed_power * (walk - best), model.speed_floor),
        max(model.speed_power * (run - best), model.speed_floor),
    )


@step
def _log_density(model: Record, gait: int, speed: float, log_speed: float) -> float:
    shape = model.speed_shape[gait]
    return (
        model.speed_constant[gait]
        + (shape - 1) * log_speed
        - shape * speed / model.speed_mean[gait]
    )


@step
def filter_gait(model: Record, belief: Floats, speed: float, seconds: float) -> None:
    """Advance the forward filter in area. A frame counts by its duration, not as one sample."""
    switch = 1 - exp(-SWITCHES_PER_SECOND * seconds)
    weight = min(seconds / TICK_SECONDS, 1.0)
    evidence = speed_evidence(model, speed)
    for gait in range(3):
        belief[gait] = (belief[gait] * (1 - switch) + switch / 3) * exp(weight * evidence[gait])
    scale = 1 / (belief[0] + belief[1] + belief[2])
    for gait in range(3):
        belief[gait] *= scale
