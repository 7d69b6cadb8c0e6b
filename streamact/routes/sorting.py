"""Decides which tracks are learned from, and counts the rest by cause."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streamact.arrays import Floats
from streamact.errors import Refusal
from streamact.frame import TrackId
from streamact.limits import MAX_COORDINATE
from streamact.routes.steps import Scale, Steps, cut, measure_scale

FEWEST_STEPS = 3
FEWEST_TRACKS = 3  # of one route: two to learn from while one is held out


class Usable(NamedTuple):
    ids: list[TrackId]
    steps: Steps
    scale: Scale

    def keep(self, wanted: list[bool]) -> "Usable":
        kept = np.flatnonzero(wanted)
        return Usable([self.ids[i] for i in kept], self.steps.take(kept), self.scale)


def long_enough(tracks: Mapping[TrackId, Floats], skipped: Counter[str]) -> Usable:
    """Cut tracks into steps, leaving out those that hardly move."""
    clean = {id: _clean(id, track) for id, track in tracks.items()}
    clean = {id: track for id, track in clean.items() if len(track) > FEWEST_STEPS}
    if clean:
        points = list(clean.values())
        scale = measure_scale(points)
        usable = Usable(list(clean), cut(points, scale), scale)
        usable = usable.keep((usable.steps.counts > FEWEST_STEPS).tolist())
        if usable.ids:
            skipped["tracks too short to learn from"] += len(tracks) - len(usable.ids)
            return usable
    raise Refusal(
        f"none of the {len(tracks):,} tracks is long enough to learn from: a track needs "
        f"{FEWEST_STEPS + 1} rows, and must move clearly further than it jitters"
    )


def _clean(id: TrackId, track: Floats) -> Floats:
    """Return the sound rows, in order of time and one for each moment."""
    track = np.asarray(track, np.float64)
    if track.ndim != 2 or track.shape[1] != 3:
        raise Refusal(f"track {id!r} must be rows of t, x, y, but its shape is {track.shape}")
    track = track[np.isfinite(track[:, 0]) & np.all(np.abs(track[:, 1:]) <= MAX_COORDINATE, axis=1)]
    return track[np.unique(track[:, 0], return_index=True)[1]]
