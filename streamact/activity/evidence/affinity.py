"""Evidence that two neighbours are companions, from their whole history and the local habits.

A logistic model gives the odds that they are together now. The tree receives only what each tick
adds to the odds carried over from the tick before. Summed over the window, that restores the
model's odds for a lone pair, and lets the sampler weigh whole groups against each other.
"""

from math import exp, log, sqrt

from streamact.activity.evidence.base_rates import USUAL_SPACING, learn_spacing
from streamact.activity.evidence.gait import STAND
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.window import (
    AFFINITY,
    CARRIED,
    LENGTH,
    PAIR_FEATURES,
    Window,
    add_evidence,
    sums_at,
)
from streamact.core.jit import step
from streamact.core.records import NOBODY, Record
from streamact.core.spatial_hash import length

FEATURES = (
    "constant",
    "relative",
    "clustered",
    "speed",
    "mean_gap",
    "mean_clustered",
    "walked",
    "stayed",
    "entry_gap",
    "crossers",
    "local_spacing",
    "standing_in_traffic",
    "standing_close",
    "just_arrived",
)
RETENTION = 0.95  # of the running means, from tick to tick
LONG_RETENTION = 0.995  # of the time and the distance spent side by side
UNKNOWN_RELATIVE_SPEED = -1.0
UNKNOWN_ENTRY_GAP = 1.0  # seconds; people in view when a feed begins did not enter together


@step
def weigh_pair(w: Window, areas: Record, pair: Record) -> None:
    a, b, model = w.people[pair.a], w.people[pair.b], w.model
    carried = carry(model, pair.odds) if pair.span > 1 else 0.0
    if a.seen & b.seen & 1 or pair.span == 1:
        _describe(areas[a.area], pair, a, b, w.chain)
        odds = 0.0
        for k in range(PAIR_FEATURES):
            odds += model.affinity[k] * pair.features[k]
        if odds > model.affinity_floor:
            odds -= model.apart_cost * _excess_distance(w, a, b)
        pair.odds = max(odds, model.affinity_floor)
    add_evidence(w, pair, AFFINITY, pair.odds - carried)
    sums_at(w, pair, 0).of[CARRIED] = carried


@step
def carry(model: Record, odds: float) -> float:
    """The log odds one tick later, given the chance that people join or part in between."""
    now = exp(min(odds, 30.0))
    return log((now + model.regroup_odds) / (1 + now * model.regroup_odds))


@step
def _describe(area: Record, pair: Record, a: Record, b: Record, chain: Record) -> None:
    distance = length(a.x - b.x, a.y - b.y)
    gap = log(max(distance, 0.5))
    known = a.has_velocity and b.has_velocity
    relative_speed = length(a.smooth_vx - b.smooth_vx, a.smooth_vy - b.smooth_vy) if known else 0.0
    speed = length(a.vx + b.vx, a.vy + b.vy) / (2 if known else 1)
    relative = log(relative_speed + 0.15) if known else UNKNOWN_RELATIVE_SPEED
    clustered = a.cluster == b.cluster != NOBODY

    pair.memory = pair.memory * RETENTION / (1 + relative_speed**4) + 1
    pair.mean_gap += (gap - pair.mean_gap) / pair.memory
    pair.mean_relative += (relative - pair.mean_relative) / pair.memory
    pair.mean_clustered += (clustered - pair.mean_clustered) / pair.memory
    abreast = exp(-((distance / 1.5) ** 2 + (relative_speed / 0.35) ** 2) / 2) * known
    pair.walked = LONG_RETENTION * pair.walked + abreast * speed * TICK_SECONDS
    pair.stayed = LONG_RETENTION * pair.stayed + abreast * TICK_SECONDS
    pair.usual_weight = 0.98 * pair.usual_weight + abreast + 1e-3
    pair.usual_distance += (distance - pair.usual_distance) * (abreast + 1e-3) / pair.usual_weight
    # A shared past counts for less while they are further apart than they used to be.
    excess = max(distance - pair.usual_distance - 0.3, 0.0)
    discount = 1 / (1 + (excess / 0.7) ** 2)
    if pair.memory > 5 and pair.mean_relative < -1.0 and distance < 1.3:
        learn_spacing(area, gap)

    features = pair.features
    features[0] = 1.0
    features[1] = relative
    features[2] = clustered
    features[3] = min(speed, 2.0)
    features[4] = pair.mean_gap
    features[5] = pair.mean_clustered
    features[6] = discount * log(1 + pair.walked)
    features[7] = discount * log(1 + pair.stayed)
    if pair.span == 1:
        entry_gap = UNKNOWN_ENTRY_GAP if a.was_there and b.was_there else abs(a.born - b.born)
        features[8] = log(1 + min(entry_gap, 10.0))
    features[9] = (a.log_crossers + b.log_crossers) / 2
    features[10] = area.spacing - USUAL_SPACING
    standing = a.belief[STAND] * b.belief[STAND] * known
    features[11] = standing * a.log_traffic
    features[12] = standing * abreast
    features[13] = features[12] * (chain.tick - max(a.arrival_tick, b.arrival_tick) < LENGTH)


@step
def _excess_distance(w: Window, a: Record, b: Record) -> float:
    """How much too far apart two people are, with nobody between them to bridge it.

    No labelled scene has strangers who linger metres apart in a quiet area, so this is not fitted.
    """
    squared = (a.x - b.x) ** 2 + (a.y - b.y) ** 2
    for k in range(a.degree if squared > w.model.apart_from**2 else 0):
        c = w.people[a.neighbours[k]]
        if c.present & 1:
            to_a, to_b = (c.x - a.x) ** 2 + (c.y - a.y) ** 2, (c.x - b.x) ** 2 + (c.y - b.y) ** 2
            squared = min(squared, max(to_a, to_b))
    return max(sqrt(squared) - w.model.apart_from, 0.0)
