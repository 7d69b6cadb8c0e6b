"""Evidence that a walker is heading for someone who stands, and will stop there."""

from math import exp, hypot, log, log1p

from streamact.activity.gait import STAND
from streamact.activity.grid import Grid, bucket, empty_grid, insert
from streamact.activity.places import learn_arrival, log_traffic
from streamact.activity.window import APPROACH_FEATURES, NOBODY, Record, Window
from streamact.jit import kernel, step

FEATURES = ("constant", "aim", "course", "range", "slowing", "local_rate", "traffic", "crossers")
HORIZON = 8.0  # metres
SCANNED_PER_CELL = 48
MIN_SPEED = 0.25
ARM_LENGTH = 0.9  # how far short of a host people stop
ARRIVED_WITHIN = 2.0
TRIAL_TICKS = 20


@kernel
def weigh_approaches(w: Window, places: Record) -> None:
    people = w.people
    standing = empty_grid(w.chain.rows, HORIZON)
    for row in range(w.chain.rows):
        if people[row].present & 1 and people[row].belief[STAND] > 0.5:
            insert(standing, row, people[row].x, people[row].y)
    for row in range(w.chain.rows):
        person = people[row]
        person.host = NOBODY
        if person.present & 1:
            _aim(w, places[person.place], standing, row)
            _keep_score(w, places[person.place], person)


@step
def _aim(w: Window, place: Record, standing: Grid, row: int) -> None:
    """Find the standing person most nearly ahead, and the odds of stopping by them."""
    person = w.people[row]
    speed = hypot(person.vx, person.vy)
    person.pace = max(speed, 0.97 * person.pace)
    best, aim, ahead = 0.05, 0.0, 0.0
    for around in range(9 if person.has_velocity and speed > MIN_SPEED else 0):
        candidate = standing.first[bucket(standing, person.x, person.y, around)]
        for _ in range(SCANNED_PER_CELL):
            if candidate == NOBODY:
                break
            dx, dy = w.people[candidate].x - person.x, w.people[candidate].y - person.y
            along = (dx * person.vx + dy * person.vy) / speed
            aside = (dx * person.vy - dy * person.vx) / speed
            if 0 < along < HORIZON and candidate != row and hypot(dx, dy) < HORIZON:
                on_course = 1 / (1 + (aside / (0.8 + 0.1 * along)) ** 2) ** 2
                if on_course * exp(-along / HORIZON) > best:
                    best, aim, ahead = on_course * exp(-along / HORIZON), on_course, along
                    person.host = candidate
            candidate = standing.next[candidate]
    person.course += 0.3 * (aim - person.course)
    if person.host == NOBODY:
        return

    person.eta = max(ahead - ARM_LENGTH, 0.0) / speed
    features = person.features
    features[0] = 1.0
    features[1] = aim
    features[2] = person.course
    features[3] = ahead
    features[4] = 1 - speed / person.pace
    features[5] = log((place.arrival_rate + 0.01) / (1.01 - place.arrival_rate))
    features[6] = log_traffic(place)
    features[7] = log1p(person.crossers)
    odds = 0.0
    for k in range(APPROACH_FEATURES):
        odds += w.model.approach[k] * features[k]
    person.log_pass = -log1p(exp(odds))
    person.log_approach = person.log_pass + odds


@step
def _keep_score(w: Window, place: Record, person: Record) -> None:
    """Follow each near approach to its outcome, from which the place learns its base rate."""
    if person.trial_host == NOBODY:
        if person.host != NOBODY and person.course > 0.3 and person.eta < 2.0:
            person.trial_host, person.trial_tick = person.host, w.chain.tick
        return
    host = w.people[person.trial_host]
    arrived = (
        person.belief[STAND] > 0.9 and hypot(host.x - person.x, host.y - person.y) < ARRIVED_WITHIN
    )
    passed = person.course < 0.05 or not person.seen & 1
    if arrived or passed or w.chain.tick - person.trial_tick > TRIAL_TICKS:
        learn_arrival(place, arrived)
        person.trial_host = NOBODY
