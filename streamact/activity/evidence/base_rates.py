"""What is usual in each part of a site, learned from the feed alone.

A place is founded wherever someone appears far from all others. Unlike a grid's cells, places
move and turn with the scene, and a crowd far away has places of its own.
"""

from math import log

import numpy as np

from streamact.activity.evidence.spatial_hash import in_order_of
from streamact.activity.window import MAX_PLACES, NOBODY, Record, Window
from streamact.core.arrays import Ints
from streamact.core.jit import kernel, step

RADIUS = 20.0  # metres
USUAL_SPACING = log(0.8)  # log metres between companions, believed until a place shows otherwise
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
# A place with more people shares the sampler's budget among them, down to a least share each.
QUIET_PEOPLE, CROWD_EFFORT = 6, 1 / 8


@step
def locate(places: Record, chain: Record, person: Record) -> None:
    if person.place == NOBODY or _squared_distance(places[person.place], person) > RADIUS**2:
        person.place = _nearest_or_new(places, chain, person)
    place = places[person.place]
    place.people = place.people + 1 if place.tick == chain.tick else 1
    place.tick = chain.tick


@kernel
def rows_by_place(w: Window) -> tuple[Ints, Ints]:
    """List those whom the sampler may edit, and where each place's people begin and end.

    Work done in this order finds a person's neighbours in the processor's cache.
    """
    place = np.empty(w.chain.rows, np.int64)
    for row in range(w.chain.rows):
        place[row] = w.people[row].place if w.people[row].present & w.chain.editable else NOBODY
    return in_order_of(place, w.chain.places)


@step
def _squared_distance(place: Record, person: Record) -> float:
    return (place.x - person.x) ** 2 + (place.y - person.y) ** 2


@step
def _nearest_or_new(places: Record, chain: Record, person: Record) -> int:
    nearest, least, stalest = NOBODY, RADIUS**2, 0
    for index in range(chain.places):
        squared = _squared_distance(places[index], person)
        if squared <= least:
            nearest, least = index, squared
        if places[index].tick < places[stalest].tick:
            stalest = index
    if nearest != NOBODY:
        return nearest
    index = stalest if chain.places == MAX_PLACES else chain.places
    chain.places = max(chain.places, index + 1)
    place = places[index]
    place.x, place.y = person.x, person.y
    place.spacing, place.spacing_weight = USUAL_SPACING, SPACING_PRIOR_TICKS
    for kind in range(2):
        place.arrival_rate[kind], place.trials[kind] = USUAL_ARRIVAL_RATE, ARRIVAL_PRIOR_TRIALS
    place.traffic, place.traffic_weight = USUAL_TRAFFIC, TRAFFIC_PRIOR_TICKS
    place.jitter, place.jitter_weight = 0.0, JITTER_PRIOR_TICKS
    return index


@step
def learn_spacing(place: Record, log_distance: float) -> None:
    """Note how far apart two people are who have kept in step for a while."""
    place.spacing_weight = min(place.spacing_weight + 1, SPACING_MEMORY_TICKS)
    place.spacing += (log_distance - place.spacing) / place.spacing_weight


@step
def learn_traffic(place: Record, person: Record) -> None:
    """Note how many neighbours someone has who go another way, and tell them how busy it is."""
    if person.seen & 1:
        place.traffic_weight = min(place.traffic_weight + 1, TRAFFIC_MEMORY_TICKS)
        place.traffic += (person.crossers - place.traffic) / place.traffic_weight
    person.log_crossers, person.log_traffic = log(1 + person.crossers), log(0.1 + place.traffic)
    person.effort = min(max(QUIET_PEOPLE / place.people, CROWD_EFFORT), 1.0)


@step
def learn_jitter(place: Record, shake: float) -> None:
    """Note how far a jolt undid the one before, as a tracker's noise does and walking does not."""
    place.jitter_weight = min(place.jitter_weight + 1, JITTER_MEMORY_TICKS)
    place.jitter += (shake - place.jitter) / place.jitter_weight


@step
def learn_arrival(place: Record, kind: int, arrived: bool) -> None:
    """Note whether someone who was heading for a host did stop there."""
    place.trials[kind] = min(place.trials[kind] + 1, ARRIVAL_MEMORY_TRIALS)
    place.arrival_rate[kind] += (arrived - place.arrival_rate[kind]) / place.trials[kind]
