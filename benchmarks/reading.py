"""How fast, and in how much memory, a long table in time order becomes frames.

python -m benchmarks.reading [ROWS]
"""

import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from streamact.io.files import TrackFile
from streamact.io.options import ReadOptions

FPS = 25
_BLOCK = 500_000

Writer = Callable[[pl.DataFrame, BinaryIO], None]


def as_csv(table: pl.DataFrame, file: BinaryIO) -> None:
    table.write_csv(file, include_header=not file.tell())


def with_decimal_commas(table: pl.DataFrame, file: BinaryIO) -> None:
    table.write_csv(file, include_header=not file.tell(), separator=";", decimal_comma=True)


def with_dates(table: pl.DataFrame, file: BinaryIO) -> None:
    milliseconds = (pl.col("t") * 1000 + 1.77e12).round().cast(pl.Int64)
    as_csv(table.with_columns(pl.from_epoch(milliseconds, "ms")), file)


def as_json_lines(table: pl.DataFrame, file: BinaryIO) -> None:
    table.write_ndjson(file)


def as_mot(table: pl.DataFrame, file: BinaryIO) -> None:
    frame, corner = (pl.col("t") * FPS).round().cast(pl.Int64), (pl.col("x", "y") * 50).round(1)
    boxes = table.select(frame, "id", corner, w=30, h=80, score=0.9, a=-1, b=-1, c=-1)
    boxes.write_csv(file, include_header=False)


def write_tracks(path: Path, rows: int, people: int, write: Writer) -> None:
    """Write people who walk for 20 s each."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, _BLOCK):
            frame, seat = np.divmod(np.arange(start, min(start + _BLOCK, rows)), people)
            visit, age = np.divmod(frame + 37 * seat, 20 * FPS)
            x, y = rng.normal([age * 0.05, seat * 0.8], 0.03).round(3)
            table = pl.DataFrame({"t": frame / FPS, "id": visit * people + seat, "x": x, "y": y})
            write(table, file)


def measure(path: Path, people: int, write: Writer) -> None:
    file = TrackFile(path, ReadOptions("mot", FPS) if write is as_mot else None)
    began = time.process_time()
    rows = sum(len(message.ids) for message in file)
    spent = time.process_time() - began
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(
        f"{rows:>11,} rows, {people:>4} a frame, {write.__name__.replace('_', ' '):<20}"
        f"{rows / spent / 1e6:.2f} million rows a CPU second, peak {int(peak) / 1024:.0f} MB"
    )


if __name__ == "__main__":
    most = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    cases: list[tuple[int, int, Writer]] = [(most // 10, 100, as_csv), (most, 100, as_csv)]
    cases += [(most // 5, people, as_csv) for people in (10, 1000)]
    others = (with_decimal_commas, with_dates, as_json_lines, as_mot)
    cases += [(most // 5, 100, write) for write in others]
    with tempfile.TemporaryDirectory() as folder:
        for rows, people, write in cases:
            write_tracks(path := Path(folder, "tracks"), rows, people, write)
            # A process of its own, so that the peak is the reader's alone.
            child = multiprocessing.get_context("spawn").Process(
                target=measure, args=(path, people, write)
            )
            child.start()
            child.join()
