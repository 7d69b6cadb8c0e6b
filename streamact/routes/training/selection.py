"""Decides which tracks are learned from and as which route, and counts the rest by cause."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.errors import Refusal
from streamact.core.frame import TrackId
from streamact.core.limits import MAX_COORDINATE, MAX_FRAME_INTERVAL
from streamact.routes.discovery import clustering as discovery
from streamact.routes.discovery.naming import name_routes
from streamact.routes.model import UNUSUAL
from streamact.routes.steps import Scale, Steps, cut, measure_scale

FEWEST_STEPS = 3
FEWEST_TRACKS = 3  # of one route: two to learn from while one is held out
# A move of this many strides, at this many times the usual speed, is an id passing to another.
JUMP_STRIDES, JUMP_PACE = 6.0, 10.0


class UsableTracks(NamedTuple):
    ids: list[TrackId]  # an id that the tracker gave out twice has two tracks
    steps: Steps
    scale: Scale

    def take(self, tracks: Ints) -> UsableTracks:
        return UsableTracks([self.ids[i] for i in tracks], self.steps.take(tracks), self.scale)


def with_labels(
    tracks: Mapping[TrackId, Floats], labels: Mapping[TrackId, str], skipped: Counter[str]
) -> tuple[UsableTracks, list[str]]:
    """Return the tracks to learn from, and the name of each one's route."""
    known = {id: str(labels[id]) for id in tracks if id in labels}
    if not known:
        raise Refusal(f"none of the {len(labels):,} labels has the id of a track")
    skipped["labels with no track"] = len(labels) - len(known)
    skipped["tracks with no label"] = len(tracks) - len(known)
    ordinary = {id: tracks[id] for id, name in known.items() if name.casefold() != UNUSUAL}
    if not ordinary:
        raise Refusal(f"every label is {UNUSUAL!r}, which marks tracks not to learn from")
    skipped[f"tracks labelled {UNUSUAL}"] = len(known) - len(ordinary)
    usable = _long_enough(ordinary, skipped)
    # Of several tracks with one id, the label most likely describes the longest.
    longest = {usable.ids[i]: i for i in np.argsort(usable.steps.counts, kind="stable")}
    skipped["shorter tracks with a labelled id"] = len(usable.ids) - len(longest)
    sizes = Counter(known[id] for id in longest)
    kept = sorted(i for id, i in longest.items() if sizes[known[id]] >= FEWEST_TRACKS)
    if not kept:
        raise Refusal(f"no label has the {FEWEST_TRACKS} usable tracks that a route needs")
    skipped[f"tracks of a label that has fewer than {FEWEST_TRACKS}"] = len(longest) - len(kept)
    usable = usable.take(np.array(kept))
    return usable, [known[id] for id in usable.ids]


def without_labels(
    tracks: Mapping[TrackId, Floats], seed: int, skipped: Counter[str]
) -> tuple[UsableTracks, list[str]]:
    """Return the tracks that follow a discovered route, and the name of each one's route."""
    usable = _long_enough(tracks, skipped)
    paths = usable.steps.paths(discovery.POINTS) / usable.scale.stride
    routes = discovery.discover(paths, seed)
    kept = np.flatnonzero(routes != discovery.STRAY)
    if not len(kept):
        raise Refusal(
            f"found no route: of {len(routes):,} tracks, no {discovery.FEWEST} go the same way"
        )
    skipped["stray tracks, which follow no route"] = len(routes) - len(kept)
    names = name_routes(np.array([paths[routes == r].mean(axis=0) for r in range(max(routes) + 1)]))
    return usable.take(kept), [names[route] for route in routes[kept]]


def _long_enough(tracks: Mapping[TrackId, Floats], skipped: Counter[str]) -> UsableTracks:
    """Cut tracks into steps, leaving out those that hardly move."""
    ids = list(tracks)
    rows, owners = _sound_rows(tracks)
    if len(rows):
        seconds, metres = np.diff(rows[:, 0]), np.hypot(*np.diff(rows[:, 1:], axis=0).T)
        breaks = (np.diff(owners) != 0) | (seconds > MAX_FRAME_INTERVAL)
        scale = measure_scale(np.split(rows, np.flatnonzero(breaks) + 1))
        breaks |= metres > np.maximum(
            JUMP_STRIDES * scale.stride, JUMP_PACE * scale.speed * seconds
        )
        starts = np.flatnonzero(np.concatenate([[True], breaks]))
        usable = UsableTracks(
            [ids[i] for i in owners[starts]], cut(np.split(rows, starts[1:]), scale), scale
        )
        usable = usable.take(np.flatnonzero(usable.steps.counts > FEWEST_STEPS))
        if usable.ids:
            skipped["tracks too short to learn from"] = len(ids) - len(set(usable.ids))
            return usable
    raise Refusal(
        f"none of the {len(ids):,} tracks is long enough to learn from: a track needs "
        f"{FEWEST_STEPS + 1} rows, and must move clearly further than it jitters"
    )


def _sound_rows(tracks: Mapping[TrackId, Floats]) -> tuple[Floats, Ints]:
    """Return the finite rows by track and time, one for each moment, and each one's track."""
    arrays = [np.asarray(track, np.float64) for track in tracks.values()]
    for id, track in zip(tracks, arrays, strict=True):
        if track.ndim != 2 or track.shape[1] != 3:
            raise Refusal(f"track {id!r} must be rows of t, x, y, but its shape is {track.shape}")
    rows = np.concatenate(arrays)
    owners = np.repeat(np.arange(len(arrays)), [len(track) for track in arrays])
    sound = np.isfinite(rows[:, 0]) & np.all(np.abs(rows[:, 1:]) <= MAX_COORDINATE, axis=1)
    order = np.flatnonzero(sound)[np.lexsort((rows[sound, 0], owners[sound]))]
    rows, owners = rows[order], owners[order]
    fresh = (np.diff(owners, prepend=-1) != 0) | (np.diff(rows[:, 0], prepend=-np.inf) != 0)
    return rows[fresh], owners[fresh]
