"""Evidence that two neighbours are companions, from their whole history and the local habits.

A logistic model gives the odds that they are together now. The tree receives only what each tick
adds to the odds carried over from the tick before. Summed over the window, that restores the
model's odds for a lone pair, and lets the sampler weigh whole groups against each other.
"""

from math import exp, hypot, log, log1p

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.places import USUAL_SPACING, learn_spacing
from streamact.activity.window import (
    AFFINITY,
    CARRIED,
    NOBODY,
    PAIR_FEATURES,
    RING,
    Record,
    Window,
    add_evidence,
)
from streamact.jit import step

FEATURES = (
    "constant",
    "distance",
    "slip",
    "mean_gap",
    "mean_slip",
    "mean_clustered",
    "speed",
    "walked",
    "entry_gap",
    "local_spacing",
    "crossers",
    "unknown_velocity",
)
RETENTION = 0.95  # of the running means, from tick to tick
UNKNOWN_SLIP = -1.0


@step
def count_crossers(a: Record, b: Record) -> None:
    """Count neighbours who go another way: the more of them, the less nearness means."""
    slip = (a.vx - b.vx) ** 2 + (a.vy - b.vy) ** 2
    a.crossers += slip / (slip + 0.5)
    b.crossers += slip / (slip + 0.5)


@step
def weigh_pair(w: Window, places: Record, pair: Record) -> None:
    a, b, model = w.people[pair.a], w.people[pair.b], w.model
    carried = carry(model, pair.odds) if pair.span > 1 else 0.0
    if a.seen & b.seen & 1 or pair.span == 1:
        _describe(places[a.place], pair, a, b)
        odds = model.affinity_shift
        for k in range(PAIR_FEATURES):
            odds += model.affinity[k] * pair.features[k]
        pair.odds = max(odds, model.affinity_floor)
    add_evidence(w.chain, pair, AFFINITY, pair.odds - carried)
    pair.sums[w.chain.tick & (RING - 1), CARRIED] = carried
    # Detector bias: propose where the odds are open, and where DBSCAN sees a cluster.
    clustered = a.cluster == b.cluster != NOBODY
    pair.appeal = 1 / (1 + min(pair.odds, 0.0) ** 2) ** 2 + 0.5 * clustered + (pair.together & 1)


@step
def carry(model: Record, odds: float) -> float:
    """The log odds one tick later, given the chance that people join or part in between."""
    regroup, now = exp(-model.regroup_cost), exp(min(odds, 30.0))
    return log((now + regroup) / (1 + now * regroup))


@step
def _describe(place: Record, pair: Record, a: Record, b: Record) -> None:
    distance = hypot(a.x - b.x, a.y - b.y)
    gap = log(max(distance, 0.5))
    known = a.has_velocity and b.has_velocity
    slip_speed = hypot(a.vx - b.vx, a.vy - b.vy) if known else 0.0
    speed = hypot(a.vx + b.vx, a.vy + b.vy) / (2 if known else 1)
    slip = log(slip_speed + 0.15) if known else UNKNOWN_SLIP
    clustered = a.cluster == b.cluster != NOBODY

    pair.memory = pair.memory * RETENTION / (1 + (slip_speed / 1.0) ** 4) + 1
    pair.mean_gap += (gap - pair.mean_gap) / pair.memory
    pair.mean_slip += (slip - pair.mean_slip) / pair.memory
    pair.mean_clustered += (clustered - pair.mean_clustered) / pair.memory
    abreast = exp(-((distance / 1.5) ** 2 + (slip_speed / 0.35) ** 2) / 2) * known
    pair.walked = 0.995 * pair.walked + abreast * speed * TICK_SECONDS
    if pair.memory > 5 and pair.mean_slip < -1.0 and distance < 1.3:
        learn_spacing(place, gap)

    features = pair.features
    features[0] = 1.0
    features[1] = distance
    features[2] = slip
    features[3] = pair.mean_gap
    features[4] = pair.mean_slip
    features[5] = pair.mean_clustered
    features[6] = min(speed, 2.0)
    features[7] = log1p(pair.walked)
    features[8] = log1p(min(abs(a.born - b.born), 10.0))
    features[9] = place.spacing - USUAL_SPACING
    features[10] = log1p((a.crossers + b.crossers) / 2)
    features[11] = not known
