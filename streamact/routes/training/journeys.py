"""Gathers a recording's rows by person, so that a broken track is still one journey."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.frame import TrackId
from streamact.core.sighting import Sighting
from streamact.routes.filter import HANDOVER_SECONDS


class Journeys(NamedTuple):
    tracks: dict[TrackId, Floats]  # rows of t, x, y, under one of the tracker's ids for the person
    track_of: dict[TrackId, TrackId]  # for every id of the tracker, the key of most of its rows


def gather(
    sightings: Iterable[Sighting], labels: Mapping[TrackId, str], prefix: str = ""
) -> Journeys:
    """A journey goes by its longest labelled id. Ids whose labels differ are kept apart."""
    rows, persons, ids = _rows(sightings)
    if prefix:
        ids = [f"{prefix}{id}" for id in ids]
    sizes = Counter(zip(persons.tolist(), ids, strict=True))
    person_of: dict[TrackId, int] = {}  # in order, with labelled ids first and then the longest
    for person, id in sorted(sizes, key=lambda pair: (pair[1] not in labels, -sizes[pair])):
        person_of.setdefault(id, person)
    key_of: dict[int, TrackId] = {}
    track_of: dict[TrackId, TrackId] = {}
    for id, person in person_of.items():
        key = key_of.setdefault(person, id)
        track_of[id] = id if id in labels and labels[id] != labels[key] else key
    # An id that the tracker gave out again is cut where it jumps, as any other track is.
    for (person, id), _ in sizes.most_common():
        key_of.setdefault(person, track_of[id])
    keys = list(dict.fromkeys(track_of.values()))
    number = {key: i for i, key in enumerate(keys)}
    numbers = {
        (person, id): number[track_of[id] if person_of[id] == person else key_of[person]]
        for person, id in sizes
    }
    owners = np.array([numbers[pair] for pair in zip(persons.tolist(), ids, strict=True)], int)
    parts = np.split(rows[np.argsort(owners, kind="stable")], np.bincount(owners).cumsum()[:-1])
    return Journeys(dict(zip(keys, parts, strict=False)), track_of)


def _rows(sightings: Iterable[Sighting]) -> tuple[Floats, Ints, list[TrackId]]:
    """Return the rows of t, x, y, with each one's person as finally settled and its tracker id."""
    number: dict[str, int] = {}
    times, places, persons, ids = list[float](), [np.empty((0, 2))], list[int](), list[TrackId]()
    merged: dict[int, int] = {}
    doubted: dict[int, list[float]] = {}
    for sighting in sightings:
        everyone = sighting.people
        for old, new in sighting.handovers.tolist():
            mistaken, right = (number.setdefault(everyone[s].name, len(number)) for s in (old, new))
            if old in sighting.ended:
                merged[mistaken] = right
            else:
                doubted.setdefault(mistaken, []).append(sighting.t)
        seen = [everyone[slot] for slot in sighting.slots.tolist()]
        persons += [number.setdefault(person.name, len(number)) for person in seen]
        ids += [person.id for person in seen]
        times += [sighting.t] * len(seen)
        places.append(sighting.xy.copy())
    rows, owners = np.column_stack([times, np.concatenate(places)]), np.array(persons, np.int64)
    # Nothing says just when a track went astray, so all that a handover can reach is left out.
    kept, order = np.ones(len(rows), bool), np.argsort(owners, kind="stable")
    starts = np.searchsorted(owners[order], np.arange(len(number) + 1))
    for person, moments in doubted.items():
        own = order[starts[person] : starts[person + 1]]
        ago = np.array(moments) - rows[own, :1]
        kept[own] = ~np.any((ago > 0) & (ago <= HANDOVER_SECONDS), axis=1)
    settled = np.arange(len(number))
    for mistaken, right in reversed(merged.items()):
        settled[mistaken] = settled[right]
    return rows[kept], settled[owners[kept]], [ids[row] for row in np.flatnonzero(kept).tolist()]
