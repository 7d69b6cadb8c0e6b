"""Evidence that two neighbours are companions, from their whole history and the local habits.

A logistic model gives the odds that they are together now. The tree receives only what each tick
adds to the odds carried over from the tick before. Summed over the window, that restores the
model's odds for a lone pair, and lets the sampler weigh whole groups against each other.
"""

from math import exp, log, sqrt

from streamact.activity.evidence.base_rates import USUAL_SPACING, learn_spacing
from streamact.activity.evidence.formations.records import are_pressed
from streamact.activity.evidence.neighbours import NEAREST_GAP
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import STAND, TICK_SECONDS
from streamact.activity.inference.likelihood import measure_pair
from streamact.activity.window import (
    AFFINITY,
    CARRIED,
    LENGTH,
    Window,
    add_evidence,
    is_turn_of,
    sums_at,
)
from streamact.config.fitted import Affinity
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.compiled.spatial_hash import length

FEATURES = tuple(Affinity.model_fields)
RETENTION = 0.95  # of the running means, from tick to tick
LONG_RETENTION = 0.995  # of the time and the distance spent side by side
USUAL_RETENTION = 0.98  # of the distance that they keep
BRIDGED_METRES = 0.8  # nobody fits between two who are nearer
LONGEST_PAST, LEAST_SHARE = 60.0, 0.05  # seconds in view that count, and the least share of them
NEWCOMER_SECONDS = 5.0
IN_STEP_METRES, IN_STEP_SPEED = 1.5, 0.35  # the scales of being side by side
STRAY_METRES, STRAY_SCALE = 0.3, 0.7  # past their usual distance, a shared past counts for less
UNKNOWN_ENTRY_GAP = 1.0  # seconds; people in view when a feed begins did not enter together
LONGEST_ENTRY_GAP = 10.0
TEACHING_TICKS, TEACHING_METRES, TEACHING_SPEED = (
    5.0,
    1.3,
    0.25,
)  # such a pair shows an area's spacing
PROVEN_METRES = 2.5  # walked abreast, which keeps companions together in a queue or crowd

HISTORY = record(  # by pair
    ("f4", "memory"),  # ticks in the running means
    ("f4", "mean_gap", "mean_bridged", "mean_isolation"),  # of log metres
    ("f4", "mean_relative"),  # m/s
    ("f4", "linked"),  # seconds
    ("f4", "mean_clustered"),
    ("f4", "walked", "stayed"),  # metres abreast, and seconds side by side
    ("f4", "usual_distance", "usual_weight", "entry_gap"),
    (("f4", len(FEATURES)), "features"),
    ("?", "described"),  # whether the features are of this tick
)


@step
def weigh_pairs(w: Window, evidence: Evidence) -> None:
    model = w.model
    pressed = 2 * model.affinity_floor  # low enough to outweigh a ring that they happen to make
    carried_floor, carried_pressed = carry(model, model.affinity_floor), carry(model, pressed)
    for index in range(w.chain.pairs):
        pair, history = w.pairs[index], evidence.histories[index]
        if not pair.span & 1:
            continue
        a, b = evidence.observed[pair.a], evidence.observed[pair.b]
        measure_pair(w, pair, a, b)
        if pair.span == 1:
            carried = 0.0
            _begin(history, a, b)
        elif pair.odds > model.affinity_floor:
            carried = carry(model, pair.odds)
        else:
            carried = carried_pressed if pair.odds == pressed else carried_floor
        history.described, history.linked = False, history.linked + TICK_SECONDS
        plain = pair.span > 1 and pair.odds == model.affinity_floor  # plainly strangers
        if are_pressed(evidence.formed[pair.a], evidence.formed[pair.b], a.x - b.x, a.y - b.y):
            # Closeness is forced, so it says nothing. Only those who came together stay so.
            if not (pair.gap < model.apart_from and pair.came_together):
                pair.odds = pressed
        elif pair.span == 1 or (a.seen & b.seen & 1 and (not plain or is_turn_of(w, index))):
            bridged = _bridged_distance(w, evidence.observed, pair)
            _describe(w, evidence, pair, history, bridged, model.search_ticks if plain else 1)
            odds = model.affinity_offset
            for k in range(len(FEATURES)):
                odds += model.affinity[k] * history.features[k]
            standing = a.belief[STAND] * b.belief[STAND]  # where the ring has more to say
            odds *= (1 - standing) * model.affinity_power[0] + standing * model.affinity_power[1]
            # No labelled scene has strangers who linger metres apart, so this is not fitted.
            odds -= model.apart_cost * max(bridged - model.apart_from, 0.0)
            pair.odds = max(odds, model.affinity_floor)
        pair.came_together = pair.odds > 0 and history.walked > PROVEN_METRES
        add_evidence(w, pair, AFFINITY, pair.odds - carried)
        sums_at(w, pair, 0).of[CARRIED] = carried


@step
def carry(model: Record, odds: float) -> float:
    """The log odds one tick later, given the chance that people join or part in between."""
    now = exp(min(odds, 30.0))
    return log((now + model.regroup_odds) / (1 + now * model.regroup_odds))


@step
def _begin(history: Record, a: Record, b: Record) -> None:
    history.linked = history.memory = history.walked = history.stayed = history.usual_weight = 0.0
    entry_gap = UNKNOWN_ENTRY_GAP if a.was_there and b.was_there else abs(a.born - b.born)
    history.entry_gap = log(1 + min(entry_gap, LONGEST_ENTRY_GAP))


@step
def _describe(
    w: Window, evidence: Evidence, pair: Record, history: Record, bridged: float, ticks: int
) -> None:
    """Work out the features. This look at the pair stands for so many ticks."""
    a, b = evidence.observed[pair.a], evidence.observed[pair.b]
    around_a, around_b = evidence.surroundings[pair.a], evidence.surroundings[pair.b]
    area, dx, dy = evidence.areas[a.area], a.x - b.x, a.y - b.y
    distance, known = max(length(dx, dy), NEAREST_GAP), a.has_velocity and b.has_velocity
    dvx, dvy = (a.smooth_vx - b.smooth_vx) * known, (a.smooth_vy - b.smooth_vy) * known
    gap, relative = log(distance), length(dvx, dvy)
    bridged = log(max(bridged, NEAREST_GAP)) if bridged < distance else gap
    isolation = (min(around_a.log_nearest, gap) + min(around_b.log_nearest, gap)) / 2
    standing = a.belief[STAND] * b.belief[STAND] * known

    share, retention = 0.0, RETENTION / (1 + relative**4)
    for _ in range(ticks):
        history.memory, share = history.memory * retention + 1, share * retention + 1
    share /= history.memory
    history.mean_gap += share * (gap - history.mean_gap)
    history.mean_bridged += share * (bridged - history.mean_bridged)
    history.mean_isolation += share * (isolation - history.mean_isolation)
    history.mean_relative += share * (relative - history.mean_relative)
    history.mean_clustered += share * ((a.cluster == b.cluster != NOBODY) - history.mean_clustered)
    in_step = exp(-((distance / IN_STEP_METRES) ** 2 + (relative / IN_STEP_SPEED) ** 2) / 2) * known
    history.stayed = LONG_RETENTION * history.stayed + in_step * TICK_SECONDS
    vx, vy = (a.smooth_vx + b.smooth_vx) / 2, (a.smooth_vy + b.smooth_vy) / 2
    across = max(abs(dx * vy - dy * vx) - abs(dx * vx + dy * vy) / 2, 0.0)
    abreast = in_step * (1 - standing) * across / distance
    history.walked = LONG_RETENTION * history.walked + abreast * TICK_SECONDS
    weight = in_step + 1e-3
    history.usual_weight = USUAL_RETENTION * history.usual_weight + weight
    history.usual_distance += (distance - history.usual_distance) * weight / history.usual_weight
    strayed = max(distance - history.usual_distance - STRAY_METRES, 0.0)
    discount = 1 / (1 + (strayed / STRAY_SCALE) ** 2)
    steady = history.mean_relative < TEACHING_SPEED
    if steady and history.memory > TEACHING_TICKS and distance < TEACHING_METRES:
        learn_spacing(area, gap)

    arrival = max(evidence.approaches[pair.a].arrived, evidence.approaches[pair.b].arrived)
    past = min(max(a.age, b.age), LONGEST_PAST) + 2 * TICK_SECONDS
    features = (  # in the order of FEATURES
        1.0,
        min(max(dvx * dx + dvy * dy, -1.0), 1.0) / distance,
        1.0 * history.mean_clustered,
        1.0 * history.mean_bridged,
        1.0 * history.mean_isolation,
        log(min(max((history.linked + TICK_SECONDS) / past, LEAST_SHARE), 1.0)),
        max(1 - min(a.age, b.age) / NEWCOMER_SECONDS, 0.0) ** 2,
        (around_a.log_crossers + around_b.log_crossers) / 2,
        area.spacing - USUAL_SPACING,
        (1 - standing) * discount * log(1 + history.stayed),
        (1 - standing) * history.entry_gap,
        standing * in_step,
        standing * (history.mean_gap - history.mean_isolation),
        standing * in_step * (w.chain.tick - arrival < LENGTH),
    )
    history.described = True
    for k in range(len(FEATURES)):
        history.features[k] = features[k]


@step
def _bridged_distance(w: Window, observed: Record, pair: Record) -> float:
    """Return the gap between two people, or the longer step by way of a third if that is less."""
    person, a, b = w.people[pair.a], observed[pair.a], observed[pair.b]
    squared = (a.x - b.x) ** 2 + (a.y - b.y) ** 2
    for k in range(person.degree if squared > BRIDGED_METRES**2 else 0):
        c = observed[person.neighbours[k]]
        if c.slot != NOBODY:
            to_a, to_b = (c.x - a.x) ** 2 + (c.y - a.y) ** 2, (c.x - b.x) ** 2 + (c.y - b.y) ** 2
            squared = min(squared, max(to_a, to_b))
    return sqrt(squared)
