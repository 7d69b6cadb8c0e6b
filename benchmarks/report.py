"""The time and memory that a day's report takes, from history and from a recording.

python -m benchmarks.report [history|recording] [HOURS]

A day has 100,000 visits. Each report is made by a process of its own, start-up included.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from streamact.analytics.history.schema import FILE_NAME
from streamact.analytics.history.store import Records, Store
from streamact.analytics.tally import Tally
from streamact.analytics.visits import Visit
from streamact.engine import warm_up

VISITS_A_DAY = 100_000
MIDNIGHT = 1772323200
ZONES = 10
CROSSING_SECONDS, FPS = 20, 2.5
SITE = "".join(
    f'[[zones]]\nname = "z{x}"\npolygon = [[{x}, 0], [{x + 2}, 0], [{x + 2}, 40], [{x}, 40]]\n'
    f'[[lines]]\nname = "l{x}"\npoints = [[{x}, 0], [{x}, 40]]\n'
    for x in range(2, 2 + 2 * ZONES, 2)
)
# The command reads its own peak of memory, since the one that a parent is told includes its own.
REPORT = r"""
import re
from streamact.cli import main
main(standalone_mode=False)
print(int(re.findall(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[0]) // 1024)
"""


def arrivals(hours: int) -> pl.DataFrame:
    """Return a row for each person. A third of the visits are of two."""
    rng, visits = np.random.default_rng(0), VISITS_A_DAY * hours // 24
    first = np.sort(rng.integers(0, int(hours * 3600 * FPS), visits)) / FPS + MIDNIGHT
    size = rng.choice([1, 1, 2], visits)
    table = pl.DataFrame({"first": first, "size": size, "y": rng.uniform(1, 39, visits)})
    people = table.with_row_index("visit").with_columns(seat=pl.int_ranges("size")).explode("seat")
    return people.with_row_index("id")


def write_recording(folder: Path, hours: int) -> Path:
    steps = pl.DataFrame({"seconds": np.arange(CROSSING_SECONDS * FPS) / FPS})
    rows = arrivals(hours).join(steps, how="cross")
    t, x, y = pl.col("first") + pl.col("seconds"), pl.col("seconds") * 1.3, pl.col("y")
    rows = rows.select(t=t.round(1), id="id", x=x, y=y + 0.7 * pl.col("seat")).sort("t")
    rows.write_parquet(path := folder / "tracks.parquet")
    return path


def write_history(folder: Path, hours: int) -> Path:
    rng, store, records = np.random.default_rng(0), Store(folder / FILE_NAME), Records()
    zones = {f"z{x}": 1.5 for x in range(2, 2 + 2 * ZONES, 2)}
    for id, visit, first, size, *_ in arrivals(hours).iter_rows():
        last = first + rng.exponential(CROSSING_SECONDS)
        records.visits.append(Visit("hall", f"p{id}", f"v{visit}", size, first, last, "", 9, zones))
    for start in range(MIDNIGHT, MIDNIGHT + hours * 3600, 60):
        for name in zones:
            sums = Counter(entries=92, visits=69)
            zone = Tally(start, start + 60, "hall", name, "zone", sums, 60, 140, 6)
            for seconds in rng.exponential(1.5, 92).tolist():
                zone.dwell.add(seconds)
            sums = Counter({"left-to-right": 92})
            records.tallies += [
                zone,
                Tally(start, start + 60, "hall", f"l{name[1:]}", "line", sums),
            ]
        if start % 3600 == 0:
            records.heat += [(start, x, y, 20.0, 1.0) for x in range(52) for y in range(80)]
    store.write("run", [], [("hall", records)], MIDNIGHT)
    store.close()
    return folder


def measure(kind: str, hours: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        source = (write_history if kind == "history" else write_recording)(Path(name), hours)
        (site := Path(name, "site.toml")).write_text(SITE)
        page = Path(name, "report.html")
        words = map(str, ("report", source, "--config", site, "--out", page))
        before = sum(os.times()[2:4])
        done = subprocess.run(
            [sys.executable, "-c", REPORT, *words], capture_output=True, check=True
        )
        print(
            f"{VISITS_A_DAY * hours // 24:>8,} visits in {hours:>2} h, from {kind}: "
            f"{sum(os.times()[2:4]) - before:.1f} s of CPU, peak {int(done.stdout)} MB, "
            f"a page of {page.stat().st_size / 1000:.0f} kB"
        )


if __name__ == "__main__":
    warm_up()
    for kind in sys.argv[1:2] or ("history", "recording"):
        for hours in map(int, sys.argv[2:] or ("2", "24")):
            measure(kind, hours)
