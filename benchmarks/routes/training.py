"""How long `train` takes once compiled, model selection included, and how that grows.

python -m benchmarks.routes.training [TRACKS LABELS]

Given no files, it simulates a junction with 750 tracks on 15 routes. Ten times the tracks are
made by copying each with a small shift.
"""

import sys
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.harness import cpu_seconds
from streamact import train_routes
from streamact.core.arrays import Floats
from streamact.core.frame import TrackId
from streamact.io.options import TrackOptions
from streamact.io.reading import read_tracks
from streamact.io.tables.labels import read_labels
from streamact.routes.steps import measure_scale

Site = tuple[dict[TrackId, Floats], dict[TrackId, str]]


def junction(count: int, routes: int = 15, seed: int = 0) -> Site:
    """Tracks curve between five gates that stand on a circle."""
    rng, angles = np.random.default_rng(seed), np.arange(5) * 2 * np.pi / 5
    gates = 15 * np.column_stack([np.cos(angles), np.sin(angles)])
    ways, u = list(permutations(range(5), 2))[:routes], np.linspace(0, 1, 90)[:, None]
    site: Site = {}, {}
    for id in range(count):
        way = ways[id % routes]
        start, end = gates[list(way)] + rng.normal(0, 0.7, (2, 2))
        xy = (1 - u) ** 2 * start + 2 * u * (1 - u) * rng.normal(0, 1.5, 2) + u**2 * end
        t = (id + np.arange(len(u))[:, None] * rng.integers(2, 4)) / 10
        site[0][id] = np.hstack([t, xy + rng.normal(0, 0.05, xy.shape)])
        site[1][id] = f"{way[0]}-to-{way[1]}"
    return site


def multiplied(site: Site, times: int) -> Site:
    tracks, labels = site
    rng, shift = np.random.default_rng(0), measure_scale(list(tracks.values())).stride / 10
    copies = {f"{id}/{copy}": id for id in tracks if id in labels for copy in range(times)}
    return (
        {new: tracks[id] + rng.normal(0, (0, shift, shift)) for new, id in copies.items()},
        {new: labels[id] for new, id in copies.items()},
    )


def main(paths: list[Path]) -> None:
    site = (
        (read_tracks(paths[0], TrackOptions()), read_labels(paths[1])) if paths else junction(750)
    )
    train_routes(*junction(20, 2))
    sites = site, multiplied(site, 10)
    for title, labelled in (("with labels", True), ("without labels", False)):
        first = 0.0
        for tracks, labels in sites:
            spent, _ = cpu_seconds(partial(train_routes, tracks, labels if labelled else None))
            first = first or spent
            print(f"{title:15}{len(tracks):8,} tracks: {spent:5.1f} s, {spent / first:.1f}x")


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
