"""Evidence that a walker means to stop by a target, who stands or is coming the other way."""

from math import exp, log, log1p

import numpy as np

from streamact.activity.evidence.base_rates import learn_arrival
from streamact.activity.evidence.gait import STAND
from streamact.activity.window import APPROACH_FEATURES, Window
from streamact.core.arrays import Floats
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record
from streamact.core.spatial_hash import Grid, bucket, empty_grid, insert, length

FEATURES = (
    "constant",
    "aim",
    "course",
    "range",
    "slowing",
    "local_rate",
    "traffic",
    "crossers",
    "oncoming",
)
HORIZON = 8.0  # metres
SCANNED_PER_CELL = 48
MIN_SPEED = 0.25
BUSY = 0.7  # an area's traffic past which someone oncoming is no sign of a meeting
ARM_LENGTH = 0.9  # how far short of a target people stop
ARRIVED_WITHIN = 2.0
TRIAL_TICKS = 20
QUIET_TRIALS = 3.0


@kernel
def weigh_approaches(w: Window, areas: Record) -> None:
    people = w.people
    targets, motion = empty_grid(w.chain.rows, HORIZON), np.zeros((w.chain.rows, 4))
    for row in range(w.chain.rows):
        person = people[row]
        if not person.present & 1:
            continue
        moves = person.belief[STAND] <= 0.5
        if not moves or (person.has_velocity and areas[person.area].traffic < BUSY):
            insert(targets, row, person.x, person.y)
            motion[row, 0], motion[row, 1] = person.x, person.y
            motion[row, 2], motion[row, 3] = person.vx * moves, person.vy * moves
    for row in range(w.chain.rows):
        person = people[row]
        person.target = NOBODY
        if person.present & 1:
            _aim(w, areas[person.area], targets, motion, row)
            _keep_score(w, areas[person.area], person)


@step
def _aim(w: Window, area: Record, targets: Grid, motion: Floats, row: int) -> None:
    """Find the target most nearly on a collision course, and the odds of stopping by them."""
    person = w.people[row]
    speed = length(person.vx, person.vy)
    calm = length(person.smooth_vx, person.smooth_vy)
    person.pace = max(calm, 0.97 * person.pace)
    # Walkers pass each other all day. Only one who slows down may mean to stop for the other.
    slows = calm < w.model.slowing * person.pace
    best, aim, ahead, closing = 0.05, 0.0, 0.0, 1.0
    for around in range(9 if person.has_velocity and speed > MIN_SPEED else 0):
        candidate = targets.first[bucket(targets, person.x, person.y, around)]
        for _ in range(SCANNED_PER_CELL):
            if candidate == NOBODY:
                break
            dx, dy = motion[candidate, 0] - person.x, motion[candidate, 1] - person.y
            vx, vy = motion[candidate, 2], motion[candidate, 3]
            facing = dx * person.vx + dy * person.vy > 0 and dx * vx + dy * vy <= 0
            if facing and (slows or not (vx or vy)) and dx * dx + dy * dy < HORIZON**2:
                ux, uy = person.vx - vx, person.vy - vy
                rate = length(ux, uy)
                along, aside = (dx * ux + dy * uy) / rate, (dx * uy - dy * ux) / rate
                on_course = 1 / (1 + (aside / (0.8 + 0.1 * along)) ** 2) ** 2
                merit = on_course / (1 + 1.5 * along / HORIZON) * (0.5 if vx or vy else 1.0)
                if merit > best and rate > MIN_SPEED:
                    best, aim, ahead, closing = merit, on_course, along, rate
                    person.target, person.oncoming = candidate, vx != 0 or vy != 0
            candidate = targets.next[candidate]
    person.course += 0.3 * (aim - person.course)
    if person.target == NOBODY:
        return

    person.eta = max(ahead - ARM_LENGTH, 0.0) / closing
    person.goal_x = person.x + person.vx * ahead / closing
    person.goal_y = person.y + person.vy * ahead / closing
    rate, trials = area.arrival_rate[int(person.oncoming)], area.trials[int(person.oncoming)]
    features = person.features
    features[0] = 1.0
    features[1] = aim
    features[2] = person.course
    features[3] = ahead
    features[4] = 1 - speed / person.pace
    features[5] = log((rate + 0.01) / (1.01 - rate))
    # A quiet area promises meetings only until it has shown its own rate.
    features[6] = max(
        person.log_traffic, person.log_traffic * QUIET_TRIALS / (trials + QUIET_TRIALS)
    )
    features[7] = person.log_crossers
    features[8] = person.oncoming
    odds = 0.0
    for k in range(APPROACH_FEATURES):
        odds += w.model.approach[k] * features[k]
    person.log_pass = -log1p(exp(odds))
    person.log_approach = person.log_pass + odds


@step
def _keep_score(w: Window, area: Record, person: Record) -> None:
    """Follow each near approach to its outcome, from which the area learns its base rate."""
    if person.trial_target == NOBODY:
        if person.target != NOBODY and person.course > 0.3 and person.eta < 2.0:
            person.trial_target, person.trial_tick = person.target, w.chain.tick
            person.trial_oncoming = person.oncoming
        return
    target = w.people[person.trial_target]
    near = length(target.x - person.x, target.y - person.y) < ARRIVED_WITHIN
    arrived = near and person.belief[STAND] > 0.9
    passed = (person.course < 0.05 and not near) or not person.seen & 1
    if arrived or passed or w.chain.tick - person.trial_tick > TRIAL_TICKS:
        learn_arrival(area, int(person.trial_oncoming), arrived)
        person.trial_target = NOBODY
        if arrived:
            person.arrival_tick = w.chain.tick
