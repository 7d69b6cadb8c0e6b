"""Decides which tracks can be learned from, and counts the rest by cause."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.errors import Refusal
from streamact.core.frame import TrackId
from streamact.core.limits import MAX_COORDINATE, MAX_FRAME_INTERVAL
from streamact.routes.model import UNUSUAL
from streamact.routes.steps import FEWEST_STEPS, Scale, Steps, cut, measure_scale

FEWEST_TRACKS = 2  # of one route: one to learn from while the other is held out
# A move of this many strides, at this many times the usual speed, is an id passing to another.
JUMP_STRIDES, JUMP_PACE = 6.0, 10.0
CLOSED_SECONDS = 600.0  # with nobody in view for longer, the site is closed or not recorded


class TrackSet(NamedTuple):
    ids: list[TrackId]  # an id that the tracker gave out twice has two tracks
    rows: list[Floats]  # of t, x, y
    steps: Steps
    scale: Scale

    def take(self, tracks: Ints) -> TrackSet:
        ids, rows = [self.ids[i] for i in tracks], [self.rows[i] for i in tracks]
        return TrackSet(ids, rows, self.steps.take(tracks), self.scale)

    def timed_paths(self, points: int) -> Floats:
        """Return (tracks, points, 2): each track's positions at evenly spaced times."""
        shares, paths = np.linspace(0, 1, points), np.empty((len(self.rows), points, 2))
        for path, (t, x, y) in zip(paths, (rows.T for rows in self.rows), strict=True):
            times = t[0] + shares * (t[-1] - t[0])
            path[:, 0], path[:, 1] = np.interp(times, t, x), np.interp(times, t, y)
        return paths

    def hours(self) -> float:
        """Return how long the site was watched while it was in use."""
        starts, ends = np.array(sorted((rows[0, 0], rows[-1, 0]) for rows in self.rows)).T
        gaps = starts[1:] - np.maximum.accumulate(ends)[:-1]
        return float(ends.max() - starts[0] - gaps[gaps > CLOSED_SECONDS].sum()) / 3600


def ordinary(
    tracks: Mapping[TrackId, Floats], labels: Mapping[TrackId, str], skipped: Counter[str]
) -> dict[TrackId, Floats]:
    """Return the tracks that are not labelled unusual."""
    known = [str(labels[id]).casefold() for id in tracks if id in labels]
    if not known:
        raise Refusal(f"none of the {len(labels):,} labels has the id of a track")
    if set(known) == {UNUSUAL}:
        raise Refusal(f"every label is {UNUSUAL!r}, which marks tracks not to learn from")
    skipped["labels with no track"] = len(labels) - len(known)
    skipped[f"tracks labelled {UNUSUAL}"] = known.count(UNUSUAL)
    return {id: rows for id, rows in tracks.items() if str(labels.get(id)).casefold() != UNUSUAL}


def labelled(
    tracks: TrackSet, labels: Mapping[TrackId, str], known: Collection[str], skipped: Counter[str]
) -> dict[int, str]:
    """Return the label of each track to learn from, by index. A `known` route may have only one."""
    # Of several tracks with one id, the label most likely describes the longest.
    order = np.argsort(tracks.steps.counts, kind="stable").tolist()
    with_label = [i for i in order if tracks.ids[i] in labels]
    named = {i: str(labels[id]) for id, i in {tracks.ids[i]: i for i in with_label}.items()}
    sizes = Counter(named.values())
    kept = [i for i, name in named.items() if sizes[name] >= FEWEST_TRACKS or name in known]
    if not kept:
        raise Refusal(f"no label has the {FEWEST_TRACKS} usable tracks that a route needs")
    skipped["tracks with no label"] = len(order) - len(with_label)
    skipped["shorter tracks with a labelled id"] = len(with_label) - len(named)
    skipped["tracks that are alone with their label"] = len(named) - len(kept)
    return {i: named[i] for i in sorted(kept)}


def long_enough(
    tracks: Mapping[TrackId, Floats], scale: Scale | None, skipped: Counter[str]
) -> TrackSet:
    """Cut tracks into steps, leaving out those that hardly move."""
    ids = list(tracks)
    rows, owners = _sound_rows(tracks)
    if len(rows):
        seconds, metres = np.diff(rows[:, 0]), np.hypot(*np.diff(rows[:, 1:], axis=0).T)
        breaks = (np.diff(owners) != 0) | (seconds > MAX_FRAME_INTERVAL)
        scale = scale or measure_scale(np.split(rows, np.flatnonzero(breaks) + 1))
        breaks |= metres > np.maximum(
            JUMP_STRIDES * scale.stride, JUMP_PACE * scale.speed * seconds
        )
        starts = np.flatnonzero(np.concatenate([[True], breaks]))
        pieces = np.split(rows, starts[1:])
        usable = TrackSet([ids[i] for i in owners[starts]], pieces, cut(pieces, scale), scale)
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
