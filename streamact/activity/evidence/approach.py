"""Evidence that a walker means to stop by a target: someone who stands, or comes the other way."""

from math import exp, log, log1p

import numpy as np

from streamact.activity.evidence.base_rates import learn_arrival
from streamact.activity.evidence.formations.records import FILE, MASS
from streamact.activity.evidence.observed import is_standing
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import STAND
from streamact.activity.window import LENGTH, Window, is_turn_of
from streamact.config.fitted import Approach
from streamact.core.arrays import Floats
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.compiled.spatial_hash import Grid, bucket, empty_grid, insert, length

FEATURES = tuple(Approach.model_fields)
HORIZON = 8.0  # metres
SCANNED_PER_CELL = 48
MIN_SPEED = 0.25
BUSY = 0.7  # an area's traffic past which someone oncoming is no sign of a meeting
ARM_LENGTH = 0.9  # how far short of a target people stop
AIM_METRES, AIM_SLOPE = 0.8, 0.1  # how far beside a target people aim, and more for each metre
LEAST_MERIT = 0.05
PACE_RETENTION, COURSE_RATE = 0.97, 0.3  # for each tick
TRIAL_COURSE, TRIAL_SECONDS, TRIAL_TICKS = 0.3, 2.0, 25  # when a trial begins, and its length
ARRIVED_WITHIN, STOPPED_ABOVE = 2.0, 0.9  # metres, and the gait detector's belief
QUIET_TRIALS = 3.0
ONCOMING = 1  # an index into an area's rates
# After so many failures in a row an area forecasts nothing, until someone does arrive there.
MOST_FAILURES, MUTED_ODDS = 3, -4.0
# Below these odds, someone among more people than this looks for a target only now and then.
HOPELESS_ODDS, FEW_PEOPLE = -3.5, 10

APPROACH = record(  # by row
    ("f8", "pace"),  # m/s: the speed that they lately kept
    ("f8", "course"),  # how well they have lately aimed at a target, from 0 to 1
    ("f8", "eta", "goal_x", "goal_y"),  # seconds from now, and where the two would meet
    ("i8", "trial_target", "trial_began", "arrived"),  # a row, and two ticks
    ("?", "oncoming", "trial_oncoming", "trial_forecast"),
    (("f4", len(FEATURES)), "features"),
)


@allocating_step
def weigh_approaches(w: Window, evidence: Evidence) -> None:
    rows = w.chain.rows
    targets, motion = empty_grid(rows, HORIZON), np.zeros((rows, 4))
    for row in range(rows):
        own = evidence.observed[row]
        if own.slot == NOBODY or _is_hemmed_in(evidence.formed[row]):
            continue
        moves = not is_standing(own)
        if not moves or (own.has_velocity and evidence.areas[own.area].traffic < BUSY):
            insert(targets, row, own.x, own.y)
            motion[row, 0], motion[row, 1] = own.x, own.y
            motion[row, 2], motion[row, 3] = own.vx * moves, own.vy * moves
    for row in range(rows):
        person, own, approach = w.people[row], evidence.observed[row], evidence.approaches[row]
        target, person.target = person.target, NOBODY
        if own.slot == NOBODY:
            continue
        approach.pace = max(length(own.smooth_vx, own.smooth_vy), PACE_RETENTION * approach.pace)
        hopeless = target == NOBODY or person.log_approach < HOPELESS_ODDS
        is_busy = evidence.areas[own.area].people > FEW_PEOPLE
        if hopeless and is_busy and person.present > 1 and not is_turn_of(w, row):
            continue
        if person.present == 1:
            approach.pace = approach.course = 0.0
            approach.trial_target, approach.arrived = NOBODY, -LENGTH
        area = evidence.areas[own.area]
        if not _is_hemmed_in(evidence.formed[row]):
            person.target, ahead = _aim(w.model, own, approach, area, targets, motion)
            if person.target != NOBODY:
                crossers = evidence.surroundings[row].log_crossers
                odds = _log_odds(w.model, approach, area, ahead, crossers)
                person.log_pass = -log1p(exp(odds))
                person.log_approach = person.log_pass + odds
        _keep_score(person, evidence.observed, row, approach, area, w.chain.tick)


@step
def _is_hemmed_in(formed: Record) -> bool:
    """People stop by those in a queue or a crowd without meaning to meet them."""
    return formed.kind in (FILE, MASS)


@step
def _aim(
    model: Record, own: Record, approach: Record, area: Record, targets: Grid, motion: Floats
) -> tuple[int, float]:
    """Return the target most nearly on a collision course, and how far ahead they are."""
    # Walkers pass each other all day. Only one who slows down may mean to stop for the other,
    # unless most such walkers have stopped here.
    slows = length(own.smooth_vx, own.smooth_vy) < model.slowing * approach.pace
    slows |= area.arrival_rate[ONCOMING] > 0.5
    target, best, aim, ahead, closing = NOBODY, LEAST_MERIT, 0.0, 0.0, 1.0
    for around in range(9 if own.has_velocity and length(own.vx, own.vy) > MIN_SPEED else 0):
        candidate = targets.first[bucket(targets, own.x, own.y, around)]
        for _ in range(SCANNED_PER_CELL):
            if candidate == NOBODY:
                break
            dx, dy = motion[candidate, 0] - own.x, motion[candidate, 1] - own.y
            vx, vy = motion[candidate, 2], motion[candidate, 3]
            facing = dx * own.vx + dy * own.vy > 0 and dx * vx + dy * vy <= 0
            if facing and (slows or not (vx or vy)) and dx * dx + dy * dy < HORIZON**2:
                ux, uy = own.vx - vx, own.vy - vy
                rate = length(ux, uy)
                along, aside = (dx * ux + dy * uy) / rate, (dx * uy - dy * ux) / rate
                on_course = 1 / (1 + (aside / (AIM_METRES + AIM_SLOPE * along)) ** 2) ** 2
                # A near target is likelier than a far one, and one who stands twice as likely.
                merit = on_course / (1 + 1.5 * along / HORIZON) * (0.5 if vx or vy else 1.0)
                if merit > best and rate > MIN_SPEED:
                    target, best, aim, ahead, closing = candidate, merit, on_course, along, rate
                    approach.oncoming = vx != 0 or vy != 0
            candidate = targets.next[candidate]
    approach.course += COURSE_RATE * (aim - approach.course)
    if target != NOBODY:
        approach.eta = max(ahead - ARM_LENGTH, 0.0) / closing
        approach.goal_x = own.x + own.vx * ahead / closing
        approach.goal_y = own.y + own.vy * ahead / closing
    return target, ahead


@step
def _log_odds(
    model: Record, approach: Record, area: Record, ahead: float, crossers: float
) -> float:
    rate, trials = area.arrival_rate[int(approach.oncoming)], area.trials[int(approach.oncoming)]
    # A quiet area promises meetings only until it has shown its own rate.
    traffic = max(area.log_traffic, area.log_traffic * QUIET_TRIALS / (trials + QUIET_TRIALS))
    features = 1.0, approach.course, ahead, log((rate + 0.01) / (1.01 - rate)), traffic, crossers
    odds = 0.0
    for k in range(len(FEATURES)):
        approach.features[k] = features[k]
        odds += model.approach[k] * features[k]
    return min(odds, MUTED_ODDS) if area.failed_forecasts >= MOST_FAILURES else odds


@step
def _keep_score(
    person: Record, observed: Record, row: int, approach: Record, area: Record, tick: int
) -> None:
    """Follow each near approach to its outcome, from which the area learns its base rate."""
    if approach.trial_target == NOBODY:
        near = approach.course > TRIAL_COURSE and approach.eta < TRIAL_SECONDS
        if person.target != NOBODY and near:
            approach.trial_target, approach.trial_began = person.target, tick
            approach.trial_oncoming = approach.oncoming
            approach.trial_forecast = person.log_approach > person.log_pass
        return
    own, target = observed[row], observed[approach.trial_target]
    near = length(target.x - own.x, target.y - own.y) < ARRIVED_WITHIN
    arrived = near and own.belief[STAND] > STOPPED_ABOVE
    passed = approach.course < LEAST_MERIT and not near
    if arrived or passed or tick - approach.trial_began > TRIAL_TICKS:
        learn_arrival(area, int(approach.trial_oncoming), arrived, approach.trial_forecast)
        approach.trial_target = NOBODY
        if arrived:
            approach.arrived = tick
