"""What is usual in each part of a site, learned from the feed alone.

An area is founded wherever someone appears far from all others. Unlike a grid's cells, areas
move and turn with the scene, and a crowd far away has areas of its own.
"""

from math import exp, log

from streamact.activity.evidence.observed import is_standing
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record, record

MAX_AREAS = 4096
RADIUS = 20.0  # metres
STANDER = 0.5  # of a walker, in how busy an area is
# Each rate starts at a usual value, which counts as so many samples, and forgets past its memory.
USUAL_SPACING, SPACING_PRIOR, SPACING_MEMORY = log(0.8), 30.0, 2000.0
USUAL_TRAFFIC, TRAFFIC_PRIOR, TRAFFIC_MEMORY = 0.7, 20.0, 3000.0
USUAL_ROOM, ROOM_PRIOR, ROOM_MEMORY = log(0.7), 20.0, 3000.0
JITTER_PRIOR, JITTER_MEMORY = 3.0, 500.0
USUAL_ARRIVAL_RATE, ARRIVAL_PRIOR, ARRIVAL_MEMORY = 0.4, 2.0, 60.0

AREA = record(
    ("f8", "x", "y"),
    ("i8", "tick"),  # when anyone was last here
    ("f8", "people"),  # and how many, of whom those who stand count for less
    ("f8", "spacing", "spacing_weight"),  # log metres between companions
    ("f8", "room", "room_weight"),  # log metres from one who stands in company to the nearest
    ("f8", "ring_size"),  # how much wider than usual that makes a ring
    ("f8", "traffic", "traffic_weight", "log_traffic"),  # neighbours who go another way
    ("f8", "jitter", "jitter_weight"),  # (m/s)²
    (("f8", 2), "arrival_rate", "trials"),  # at someone who stands, and at someone oncoming
    ("i8", "failed_forecasts"),  # since the last arrival
)


@step
def locate(areas: Record, chain: Record, observed: Record) -> None:
    if observed.area == NOBODY or _squared_distance(areas[observed.area], observed) > RADIUS**2:
        observed.area = _nearest_or_new(areas, chain, observed)
    area = areas[observed.area]
    if area.tick != chain.tick:
        area.tick, area.people, area.log_traffic = chain.tick, 0, log(0.1 + area.traffic)
        area.ring_size = exp(area.room - USUAL_ROOM)
    area.people += STANDER if is_standing(observed) else 1.0


@step
def _squared_distance(area: Record, observed: Record) -> float:
    return (area.x - observed.x) ** 2 + (area.y - observed.y) ** 2


@step
def _nearest_or_new(areas: Record, chain: Record, observed: Record) -> int:
    nearest, least, stalest = NOBODY, RADIUS**2, 0
    for index in range(chain.areas):
        squared = _squared_distance(areas[index], observed)
        if squared <= least:
            nearest, least = index, squared
        if areas[index].tick < areas[stalest].tick:
            stalest = index
    if nearest != NOBODY:
        return nearest
    index = stalest if chain.areas == MAX_AREAS else chain.areas
    chain.areas = max(chain.areas, index + 1)
    area = areas[index]
    area.x, area.y, area.failed_forecasts = observed.x, observed.y, 0
    area.spacing, area.spacing_weight = USUAL_SPACING, SPACING_PRIOR
    for kind in range(2):
        area.arrival_rate[kind], area.trials[kind] = USUAL_ARRIVAL_RATE, ARRIVAL_PRIOR
    area.traffic, area.traffic_weight = USUAL_TRAFFIC, TRAFFIC_PRIOR
    area.room, area.room_weight, area.tick = USUAL_ROOM, ROOM_PRIOR, NOBODY
    area.jitter, area.jitter_weight = 0.0, JITTER_PRIOR
    return index


@step
def learn_spacing(area: Record, log_distance: float) -> None:
    """Note how far apart two people are who have kept in step for a while."""
    area.spacing_weight = min(area.spacing_weight + 1, SPACING_MEMORY)
    area.spacing += (log_distance - area.spacing) / area.spacing_weight


@step
def learn_room(area: Record, log_nearest: float) -> None:
    """Note how much room someone leaves who stands by others."""
    area.room_weight = min(area.room_weight + 1, ROOM_MEMORY)
    area.room += (log_nearest - area.room) / area.room_weight


@step
def learn_traffic(area: Record, crossers: float) -> None:
    """Note how many neighbours someone has who go another way."""
    area.traffic_weight = min(area.traffic_weight + 1, TRAFFIC_MEMORY)
    area.traffic += (crossers - area.traffic) / area.traffic_weight


@step
def learn_jitter(area: Record, reversal: float) -> None:
    """Note how far a change of velocity undid the last, as jitter does and walking does not."""
    area.jitter_weight = min(area.jitter_weight + 1, JITTER_MEMORY)
    area.jitter += (reversal - area.jitter) / area.jitter_weight


@step
def learn_arrival(area: Record, kind: int, arrived: bool, was_forecast: bool) -> None:
    """Note whether someone who was heading for another did stop there."""
    area.trials[kind] = min(area.trials[kind] + 1, ARRIVAL_MEMORY)
    area.arrival_rate[kind] += (arrived - area.arrival_rate[kind]) / area.trials[kind]
    area.failed_forecasts = 0 if arrived else area.failed_forecasts + was_forecast
