"""The formats of pedestrian research: ETH and UCY, TrajNet++, and PeTrack."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from streamact.core.errors import Refusal
from streamact.core.limits import SLOWEST_MOVING
from streamact.io.formats.table import json_objects, text_columns
from streamact.io.options import ReadOptions
from streamact.io.tables.delimited import find_first_row, read_columns
from streamact.io.tables.rows import RowReader
from streamact.io.tables.text import open_text

_SAMPLES_PER_SECOND = 2.5  # of ETH, UCY and TrajNet++, whatever their frame numbers
_ETH_FPS = 15
# At 0.4 s for ten frames, the other scenes' walkers do up to 1.4 m/s and the ETH scene's 2.4.
_ETH_PACE = (1.85, 3.2)


def read_eth(source: Path | bytes, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """`frame id x y`, or obsmat's `frame id x z y vx vz vy`."""
    with open_text(source) as file:
        first = find_first_row(file)
        if (width := len(first.cells)) not in (4, 8):
            raise Refusal(f"ETH and UCY rows have 4 or 8 columns, and the first has {width}")
        roles = {"frame": 0, "id": 1, "x": 2, "y": 3 if width == 4 else 4}
        texts = pl.concat(read_columns(file, first, roles, has_names=False))
    rows = _sampled(texts, options, _SAMPLES_PER_SECOND, first.separator)
    if width == 4 and not options.fps and _is_resampled_eth(rows):
        note = (
            f"its pace shows this to be the ETH scene, filmed at {_ETH_FPS} frames a second, "
            "and it was read so; --fps overrules that"
        )
        rows = rows.with_columns(t=(pl.col("frame") / _ETH_FPS).round(9), note=pl.lit(note))
    yield rows


def read_trajnet(source: Path | bytes, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Lines of `track`, and of `scene`, which are windows onto the same tracks."""
    tracks, rate = [], _SAMPLES_PER_SECOND
    with open_text(source) as file:
        for line in json_objects(file):
            track, scene = line.get("track"), line.get("scene")
            if isinstance(track, dict):
                if track.get("prediction_number") is None:
                    tracks.append(track)
            elif not isinstance(scene, dict):
                raise Refusal(f"a line has neither `track` nor `scene`: {str(line)[:60]!r}")
            elif scene.get("fps") is not None:
                rate = _rate(str(scene["fps"]))
    texts = text_columns(tracks, {"frame": "f", "id": "p", "x": "x", "y": "y"})
    yield _sampled(texts.unique(maintain_order=True), options, rate)


def read_petrack(source: Path | bytes, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """`id frame x y z`, under comments that may give the frame rate and the unit."""
    with open_text(source) as file:
        comments = "\n".join(re.findall(r"(?m)^\s*#.*", file.read(2**16))).casefold()
        file.seek(0)
        first = find_first_row(file)
        rate = re.search(r"frame\s*rate\D{0,8}(\d+(?:[.,]\d+)?)", comments)
        options = replace(
            options,
            fps=options.fps or (_rate(rate[1]) if rate else None),
            unit=options.unit or _petrack_unit(comments),
        )
        roles = {"id": 0, "frame": 1, "x": 2, "y": 3}
        reader = RowReader(options, first.separator)
        yield from map(reader.read, read_columns(file, first, roles, has_names=False))


def _sampled(
    texts: pl.DataFrame, options: ReadOptions, rate: float, separator: str = ","
) -> pl.DataFrame:
    """Time rows that come `rate` times a second, numbered by the frames of a faster video."""
    rows = RowReader(replace(options, fps=options.fps or 1.0), separator).read(texts)
    if options.fps or rows.is_empty():
        return rows
    if len(parts := rows.filter(pl.col("frame").is_finite() & (pl.col("frame") % 1 != 0))):
        raise Refusal(f"{parts['frame'][0]} is no frame number: for seconds, give --fps 1")
    steps = rows.sort("frame").select(pl.col("frame").diff().over("id")).to_series()
    steps = steps.filter(steps.is_finite() & (steps > 0))
    if steps.is_empty():
        raise Refusal("nobody is seen twice, so the frame step is unknown: give --fps")
    return rows.with_columns(t=(pl.col("frame") / (steps.mode().sort()[0] * rate)).round(9))


def _is_resampled_eth(rows: pl.DataFrame) -> bool:
    """The usual four-column files all step by ten frames, though one scene was filmed slower."""
    steps = rows.sort("frame").select(pl.col("frame", "t", "x", "y").diff().over("id"))
    speed = (pl.col("x") ** 2 + pl.col("y") ** 2).sqrt() / pl.col("t")
    moving = steps.filter(pl.col("frame") == 10, speed > SLOWEST_MOVING)
    return _ETH_PACE[0] < (moving.select(speed.median()).item() or 0) < _ETH_PACE[1]


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 0 < (rate := float(text.replace(",", "."))) < math.inf:
            return rate
    raise Refusal(f"{text[:20]!r} is no frame rate")


def _petrack_unit(comments: str) -> str:
    spelled = re.search(r"\bx\s*[/\[(]\s*([cm]?m)\b", comments) or re.search(
        r"\bin (centim|millim|[cm]?m\b|m(?=et(?:re|er)))", comments
    )
    if not spelled:
        raise Refusal("the comments give no unit of length: give --unit m or --unit cm")
    return {"centim": "cm", "millim": "mm"}.get(spelled[1], spelled[1])
