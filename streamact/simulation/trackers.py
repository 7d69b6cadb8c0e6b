"""What real trackers and cameras do to a scene. The truth keeps each row's true person."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from streamact.simulation.scene import Scene

# The rates at `faults = 1`, for each minute of a person. They are those of an ordinary tracker.
GAPS_PER_MINUTE, SWAPS_PER_MINUTE = 5.0, 2.0
MEDIAN_GAP, GAP_SPREAD, LONGEST_GAP = 0.7, 0.8, 5.0  # seconds, log-normal
ID_MEMORY = 1.0  # seconds; a gap of this length ends the id two times in three
SWAP_METRES = 0.9
WOBBLE_METRES, WOBBLE_SECONDS = 0.07, 0.6
OVERLAP_METRES = 4.0  # of two neighbouring cameras' views
CALIBRATION_METRES = 0.1
LONGEST_DELAY = 0.04  # seconds between two cameras' shutters


def with_faults(scene: Scene, faults: float, fps: float, rng: Generator) -> Scene:
    """Hide people for a while, give them new ids, swap neighbours' ids, and add wobble."""
    ids, seen, xy = scene.ids.copy(), np.ones(len(scene.t), bool), scene.xy.copy()
    unused = int(ids.max(initial=0)) + 1
    rows_of = scene.rows_by_id()
    keep = np.exp(-1 / (fps * WOBBLE_SECONDS))
    for rows in rows_of.values():
        t = scene.t[rows]
        fresh = rng.normal(0, WOBBLE_METRES * min(faults, 1), (len(rows), 2))
        xy[rows] += lfilter([np.sqrt(1 - keep**2)], [1, -keep], fresh, axis=0)
        gaps = rng.poisson(faults * GAPS_PER_MINUTE * (t[-1] - t[0]) / 60)
        for start in np.sort(rng.uniform(t[0], t[-1], gaps)):
            gap = min(rng.lognormal(np.log(MEDIAN_GAP), GAP_SPREAD), LONGEST_GAP)
            seen[rows[(start < t) & (t <= start + gap)]] = False
            if rng.exponential(ID_MEMORY) < gap:
                ids[rows[t > start]], unused = unused, unused + 1

    chance = faults * SWAPS_PER_MINUTE / 2 / 60 / fps  # either of the two may be drawn
    for row in np.flatnonzero(seen & (rng.random(len(ids)) < chance)):
        first, last = (np.searchsorted(scene.t, scene.t[row], side) for side in ("left", "right"))
        apart = np.where(seen[first:last], np.hypot(*(xy[first:last] - xy[row]).T), np.inf)
        apart[row - first] = np.inf
        if apart.min() < SWAP_METRES:
            both = [row, first + int(apart.argmin())]
            for own, (old, new) in zip(both, (ids[both], ids[both[::-1]]), strict=True):
                later = rows_of[int(scene.ids[own])]
                ids[later[(later >= first) & (ids[later] == old)]] = new
    broken = replace(scene, ids=ids, xy=xy.round(3), true_ids=scene.persons)
    return broken.take(np.flatnonzero(seen))


def split_among(scene: Scene, cameras: int, rng: Generator) -> list[Scene]:
    """Give each camera a strip of the ground, with its own ids, shutter and calibration error."""
    x = scene.xy[:, 0]
    edges = np.linspace(x.min(), x.max(), cameras + 1)
    views = []
    for number in range(cameras):
        left, right = edges[number] - OVERLAP_METRES / 2, edges[number + 1] + OVERLAP_METRES / 2
        view = scene.take(np.flatnonzero((left <= x) & (x <= right)))
        _, own_ids = np.unique(view.ids, return_inverse=True)
        views.append(
            replace(
                view,
                t=(view.t + rng.uniform(0, LONGEST_DELAY)).round(6),
                ids=own_ids + 1,
                xy=(view.xy + rng.normal(0, CALIBRATION_METRES, 2)).round(3),
                true_ids=view.persons,
                feeds=np.full(len(view.t), f"camera-{number + 1}"),
            )
        )
    return views


def merged(views: list[Scene]) -> Scene:
    """Interleave several cameras' rows in order of time."""
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(v, name) for v in views]) for name in Scene.BY_ROW
    }
    return replace(views[0], **columns).take(np.arange(len(columns["t"])))
