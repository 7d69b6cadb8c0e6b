"""What is usual in each part of a site, learned from the feed alone.

An area is founded wherever someone appears far from all others. Unlike a grid's cells, areas
move and turn with the scene, and a crowd far away has areas of its own.
"""

from math import log

import numpy as np

from streamact.activity.window import MAX_AREAS, Window
from streamact.core.arrays import Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record
from streamact.core.spatial_hash import in_order_of

RADIUS = 20.0  # metres
USUAL_SPACING = log(0.8)  # log metres between companions, believed until an area shows otherwise
SPACING_PRIOR_TICKS = 30.0
SPACING_MEMORY_TICKS = 2000.0
USUAL_TRAFFIC = 0.7  # neighbours who go another way
TRAFFIC_PRIOR_TICKS = 20.0
TRAFFIC_MEMORY_TICKS = 3000.0
JITTER_PRIOR_TICKS = 3.0
JITTER_MEMORY_TICKS = 500.0
USUAL_ARRIVAL_RATE = 0.4
ARRIVAL_PRIOR_TRIALS = 2.0
ARRIVAL_MEMORY_TRIALS = 60.0
# An area with more people shares the sampler's budget among them, down to a least share each.
QUIET_PEOPLE, CROWD_EFFORT = 6, 1 / 8


@step
def locate(areas: Record, chain: Record, person: Record) -> None:
    if person.area == NOBODY or _squared_distance(areas[person.area], person) > RADIUS**2:
        person.area = _nearest_or_new(areas, chain, person)
    area = areas[person.area]
    area.people = area.people + 1 if area.tick == chain.tick else 1
    area.tick = chain.tick


@kernel
def rows_by_area(w: Window) -> tuple[Ints, Ints]:
    """List those whom the sampler may edit, and where each area's people begin and end.

    Work done in this order finds a person's neighbours in the processor's cache.
    """
    area = np.empty(w.chain.rows, np.int64)
    for row in range(w.chain.rows):
        area[row] = w.people[row].area if w.people[row].present & w.chain.editable else NOBODY
    return in_order_of(area, w.chain.areas)


@step
def _squared_distance(area: Record, person: Record) -> float:
    return (area.x - person.x) ** 2 + (area.y - person.y) ** 2


@step
def _nearest_or_new(areas: Record, chain: Record, person: Record) -> int:
    nearest, least, stalest = NOBODY, RADIUS**2, 0
    for index in range(chain.areas):
        squared = _squared_distance(areas[index], person)
        if squared <= least:
            nearest, least = index, squared
        if areas[index].tick < areas[stalest].tick:
            stalest = index
    if nearest != NOBODY:
        return nearest
    index = stalest if chain.areas == MAX_AREAS else chain.areas
    chain.areas = max(chain.areas, index + 1)
    area = areas[index]
    area.x, area.y = person.x, person.y
    area.spacing, area.spacing_weight = USUAL_SPACING, SPACING_PRIOR_TICKS
    for kind in range(2):
        area.arrival_rate[kind], area.trials[kind] = USUAL_ARRIVAL_RATE, ARRIVAL_PRIOR_TRIALS
    area.traffic, area.traffic_weight = USUAL_TRAFFIC, TRAFFIC_PRIOR_TICKS
    area.jitter, area.jitter_weight = 0.0, JITTER_PRIOR_TICKS
    return index


@step
def learn_spacing(area: Record, log_distance: float) -> None:
    """Note how far apart two people are who have kept in step for a while."""
    area.spacing_weight = min(area.spacing_weight + 1, SPACING_MEMORY_TICKS)
    area.spacing += (log_distance - area.spacing) / area.spacing_weight


@step
def learn_traffic(area: Record, person: Record) -> None:
    """Note how many neighbours someone has who go another way, and tell them how busy it is."""
    if person.seen & 1:
        area.traffic_weight = min(area.traffic_weight + 1, TRAFFIC_MEMORY_TICKS)
        area.traffic += (person.crossers - area.traffic) / area.traffic_weight
    person.log_crossers, person.log_traffic = log(1 + person.crossers), log(0.1 + area.traffic)
    person.effort = min(max(QUIET_PEOPLE / area.people, CROWD_EFFORT), 1.0)


@step
def learn_jitter(area: Record, shake: float) -> None:
    """Note how far a change of velocity undid the last, as jitter does and walking does not."""
    area.jitter_weight = min(area.jitter_weight + 1, JITTER_MEMORY_TICKS)
    area.jitter += (shake - area.jitter) / area.jitter_weight


@step
def learn_arrival(area: Record, kind: int, arrived: bool) -> None:
    """Note whether someone who was heading for a target did stop there."""
    area.trials[kind] = min(area.trials[kind] + 1, ARRIVAL_MEMORY_TRIALS)
    area.arrival_rate[kind] += (arrived - area.arrival_rate[kind]) / area.trials[kind]
