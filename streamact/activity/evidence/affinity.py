"""Evidence that two neighbours are companions, from their whole history and the local habits.

A logistic model gives the odds that they are together now. The tree receives only what each tick
adds to the odds carried over from the tick before. Summed over the window, that restores the
model's odds for a lone pair, and lets the sampler weigh whole groups against each other.
"""

from math import exp, log, sqrt

from streamact.activity.evidence.base_rates import USUAL_SPACING, learn_spacing
from streamact.activity.evidence.formations.records import are_pressed
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import STAND, TICK_SECONDS
from streamact.activity.inference.likelihood import measure_pair
from streamact.activity.window import AFFINITY, CARRIED, LENGTH, Window, add_evidence, sums_at
from streamact.config.fitted import Affinity
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record, record
from streamact.core.spatial_hash import length

FEATURES = tuple(Affinity.model_fields)
RETENTION = 0.95  # of the running means, from tick to tick
LONG_RETENTION = 0.995  # of the time and the distance spent side by side
USUAL_RETENTION = 0.98  # of the distance that they keep
NEAREST_GAP = 0.5  # metres; being nearer says no more
SPEED_NOISE, UNKNOWN_RELATIVE_SPEED = 0.15, 0.37  # m/s
IN_STEP_METRES, IN_STEP_SPEED = 1.5, 0.35  # the scales of being side by side
STRAY_METRES, STRAY_SCALE = 0.3, 0.7  # past their usual distance, a shared past counts for less
UNKNOWN_ENTRY_GAP = 1.0  # seconds; people in view when a feed begins did not enter together
LONGEST_ENTRY_GAP = 10.0
TEACHING_TICKS, TEACHING_METRES = 5.0, 1.3  # such a pair shows an area's spacing
PROVEN_METRES = 2.0  # walked abreast, which keeps companions together in a queue or crowd

HISTORY = record(  # by pair
    ("f4", "memory"),  # ticks in the running means
    ("f4", "mean_gap", "mean_relative"),  # of log metres, and of log m/s
    ("f4", "mean_clustered"),
    ("f4", "walked", "stayed"),  # metres abreast, and seconds side by side
    ("f4", "usual_distance", "usual_weight", "entry_gap"),
    (("f4", len(FEATURES)), "features"),
    ("?", "described"),  # whether the features are of this tick
)


@kernel
def weigh_pairs(w: Window, evidence: Evidence) -> None:
    model = w.model
    carried_floor = carry(model, model.affinity_floor)
    for index in range(w.chain.pairs):
        pair, history = w.pairs[index], evidence.histories[index]
        if not pair.span & 1:
            continue
        a, b = evidence.observed[pair.a], evidence.observed[pair.b]
        measure_pair(w, pair, a, b)
        if pair.span == 1:
            carried = 0.0
            _begin(history, a, b)
        else:
            carried = carry(model, pair.odds) if pair.odds > model.affinity_floor else carried_floor
        history.described = False
        if are_pressed(evidence.formed[pair.a], evidence.formed[pair.b], a.x - b.x, a.y - b.y):
            # Closeness is forced, so it says nothing. Only those who came together stay so.
            near = length(a.x - b.x, a.y - b.y) < model.apart_from
            if not (near and pair.came_together):
                pair.odds = model.affinity_floor
        elif a.seen & b.seen & 1 or pair.span == 1:
            _describe(evidence, pair, history, w.chain.tick)
            odds = 0.0
            for k in range(len(FEATURES)):
                odds += model.affinity[k] * history.features[k]
            if odds > model.affinity_floor:
                odds -= model.apart_cost * _excess_distance(w, evidence.observed, pair)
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
    history.memory = history.walked = history.stayed = history.usual_weight = 0.0
    entry_gap = UNKNOWN_ENTRY_GAP if a.was_there and b.was_there else abs(a.born - b.born)
    history.entry_gap = log(1 + min(entry_gap, LONGEST_ENTRY_GAP))


@step
def _describe(evidence: Evidence, pair: Record, history: Record, tick: int) -> None:
    a, b = evidence.observed[pair.a], evidence.observed[pair.b]
    around_a, around_b = evidence.surroundings[pair.a], evidence.surroundings[pair.b]
    area, dx, dy = evidence.areas[a.area], a.x - b.x, a.y - b.y
    distance, known = length(dx, dy), a.has_velocity and b.has_velocity
    gap = log(max(distance, NEAREST_GAP))
    relative = length(a.smooth_vx - b.smooth_vx, a.smooth_vy - b.smooth_vy) if known else 0.0
    log_relative = log(relative + SPEED_NOISE if known else UNKNOWN_RELATIVE_SPEED)
    clustered = a.cluster == b.cluster != NOBODY
    standing = a.belief[STAND] * b.belief[STAND] * known

    history.memory = history.memory * RETENTION / (1 + relative**4) + 1
    share = 1 / history.memory
    history.mean_gap += share * (gap - history.mean_gap)
    history.mean_relative += share * (log_relative - history.mean_relative)
    history.mean_clustered += share * (clustered - history.mean_clustered)
    in_step = exp(-((distance / IN_STEP_METRES) ** 2 + (relative / IN_STEP_SPEED) ** 2) / 2) * known
    history.stayed = LONG_RETENTION * history.stayed + in_step * TICK_SECONDS
    vx, vy = (a.smooth_vx + b.smooth_vx) / 2, (a.smooth_vy + b.smooth_vy) / 2
    across = max(abs(dx * vy - dy * vx) - abs(dx * vx + dy * vy) / 2, 0.0)
    abreast = in_step * (1 - standing) * across / max(distance, NEAREST_GAP)
    history.walked = LONG_RETENTION * history.walked + abreast * TICK_SECONDS
    weight = in_step + 1e-3
    history.usual_weight = USUAL_RETENTION * history.usual_weight + weight
    history.usual_distance += (distance - history.usual_distance) * weight / history.usual_weight
    strayed = max(distance - history.usual_distance - STRAY_METRES, 0.0)
    discount = 1 / (1 + (strayed / STRAY_SCALE) ** 2)
    steady = history.mean_relative < log(UNKNOWN_RELATIVE_SPEED)
    if steady and history.memory > TEACHING_TICKS and distance < TEACHING_METRES:
        learn_spacing(area, gap)

    arrival = max(evidence.approaches[pair.a].arrived, evidence.approaches[pair.b].arrived)
    stayed = discount * log(1 + history.stayed)
    packed = log(1 + (around_a.close + around_b.close) / 2) if standing > 0.01 else 0.0
    features = (  # in the order of FEATURES
        1.0,
        log_relative,
        1.0 * clustered,
        1.0 * history.mean_gap,
        1.0 * history.mean_clustered,
        stayed,
        1.0 * history.entry_gap,
        (around_a.log_crossers + around_b.log_crossers) / 2,
        area.spacing - USUAL_SPACING,
        standing * area.log_traffic,
        standing * in_step,
        standing * packed,
        standing * stayed,
        standing * history.entry_gap,
        standing * in_step * (tick - arrival < LENGTH),
    )
    history.described = True
    for k in range(len(FEATURES)):
        history.features[k] = features[k]


@step
def _excess_distance(w: Window, observed: Record, pair: Record) -> float:
    """How much too far apart two people are, with nobody between them to bridge it.

    No labelled scene has strangers who linger metres apart in a quiet place, so this is not fitted.
    """
    person, a, b = w.people[pair.a], observed[pair.a], observed[pair.b]
    squared = (a.x - b.x) ** 2 + (a.y - b.y) ** 2
    for k in range(person.degree if squared > w.model.apart_from**2 else 0):
        c = observed[person.neighbours[k]]
        if c.slot != NOBODY:
            to_a, to_b = (c.x - a.x) ** 2 + (c.y - a.y) ** 2, (c.x - b.x) ** 2 + (c.y - b.y) ** 2
            squared = min(squared, max(to_a, to_b))
    return max(sqrt(squared) - w.model.apart_from, 0.0)
