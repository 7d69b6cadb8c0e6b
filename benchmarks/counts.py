"""How far a tracker's faults move the counts.

python -m benchmarks.counts                                   # a simulated lobby
python -m benchmarks.counts TRUE.csv TRACKED.csv [SITE.toml]  # the site file is TRACKED.csv's

TRUE.csv has `t,id,x,y` in metres. Five lines lie across its main flow, with 10, 30, 50, 70 and 90%
of its rows on one side. A zone holds the middle half of the rows.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from streamact import Site, load_site, replay
from streamact.config.rules import Line, Zone
from streamact.simulation import simulate

SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
ONE_INTERVAL = 1e9  # seconds


def places_across(tracks: pl.DataFrame) -> dict[str, tuple[Zone | Line, ...]]:
    steps = tracks.sort("t").select(pl.col("x", "y").diff().over("id")).drop_nulls().to_numpy()
    axes = np.linalg.eigh(steps.T @ steps).eigenvectors.T
    across, along = axes @ tracks.select("x", "y").to_numpy().T

    def ends(share: float) -> list[list[float]]:
        at = np.quantile(along, share)
        return (np.array([[across.min() - 1, at], [across.max() + 1, at]]) @ axes).tolist()

    lines = (
        Line.model_validate({"name": f"{share:.0%}", "points": ends(share)}) for share in SHARES
    )
    middle = Zone.model_validate({"name": "middle", "polygon": ends(0.25) + ends(0.75)[::-1]})
    return {"zones": (middle,), "lines": tuple(lines)}


def measure(tracks: pl.DataFrame, site: Site) -> dict[str, float]:
    counts = replay(tracks, site, interval=ONE_INTERVAL).counts
    crossings = counts.filter(pl.col("measure").is_in(["left-to-right", "right-to-left"]))
    found = dict(crossings.group_by("place").agg(pl.sum("value")).sort("place").rows())
    return found | {"dwell": counts.filter(measure="dwell-median")["value"].item()}


def compare(true: pl.DataFrame, tracked: pl.DataFrame, site: Site) -> None:
    places = places_across(true)
    right = measure(true, Site().model_copy(update=places))
    for name, value in measure(tracked, site.model_copy(update=places)).items():
        print(f"{name:>6}: {value:6g} for {right[name]:6g}, {value / right[name] - 1:+.1%}")


if __name__ == "__main__":
    if paths := sys.argv[1:]:
        site = load_site(Path(paths[2])) if paths[2:] else Site()
        compare(pl.read_csv(paths[0]), pl.read_csv(paths[1]), site)
    else:
        true, tracked = (simulate("lobby", seconds=600, faults=n).table for n in (0, 1))
        compare(true, tracked, Site())
