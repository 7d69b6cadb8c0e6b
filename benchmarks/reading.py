"""How fast, and in how much memory, a long table in time order becomes frames.

python -m benchmarks.reading [ROWS]
"""

import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from streamact.inputs import read_frames

_BLOCK = 500_000


def write_table(path: Path, rows: int, people: int) -> None:
    """Write people who walk for 20 s each, at 25 frames a second."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, _BLOCK):
            frame, seat = np.divmod(np.arange(start, min(start + _BLOCK, rows)), people)
            visit, age = np.divmod(frame + 37 * seat, 500)
            x, y = rng.normal([age * 0.05, seat * 0.8], 0.03)
            table = pl.DataFrame({"t": frame / 25, "id": visit * people + seat, "x": x, "y": y})
            table.write_csv(file, include_header=not start, float_precision=3)


def measure(path: Path, people: int) -> None:
    began = time.process_time()
    rows = sum(len(reading.frame.ids) for reading in read_frames(path))
    spent = time.process_time() - began
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(
        f"{rows:>11,} rows, {people:>4} a frame: {rows / spent / 1e6:.2f} million rows "
        f"a CPU second, peak memory {int(peak) / 1024:.0f} MB"
    )


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    with tempfile.TemporaryDirectory() as folder:
        for rows, people in [(most // 10, 100), (most, 100), (most // 5, 10), (most // 5, 1000)]:
            write_table(path := Path(folder, "tracks.csv"), rows, people)
            # A process of its own, so that the peak is the reader's alone.
            child = multiprocessing.get_context("spawn").Process(
                target=measure, args=(path, people)
            )
            child.start()
            child.join()
