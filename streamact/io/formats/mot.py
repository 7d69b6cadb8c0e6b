"""MOTChallenge text: `frame,id,left,top,width,height`, then one of three tails.

conf,x,y,z              tracker output and MOT15 ground truth; -1 means absent
flag,class,visibility   ground truth from MOT16 on
conf,class,-1           trackers that report their detector's class
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from streamact.core.errors import Refusal
from streamact.core.message import IGNORED
from streamact.io.options import ReadOptions
from streamact.io.tables.delimited import find_first_row, read_columns
from streamact.io.tables.rows import RowReader
from streamact.io.tables.text import open_text

_FIRST_COLUMNS = ("frame", "id", "left", "top", "width", "height", "score")
_CLASSES = {
    1: "pedestrian",
    2: "person_on_vehicle",
    3: "car",
    4: "bicycle",
    5: "motorbike",
    6: "non_motorized_vehicle",
    7: "person",  # one who stays in place
    8: "distractor",
    9: "occluder",
    10: "occluder",
    11: "occluder",
    12: "reflection",
    13: "crowd",
}


def read(source: Path | bytes, options: ReadOptions) -> Iterator[pl.DataFrame]:
    if options.fps is None and isinstance(source, Path):
        options = replace(options, fps=_sequence_rate(source))
    with open_text(source) as file:
        first = find_first_row(file)
        width = len(first.cells)
        if width < 6:
            raise Refusal(f"MOTChallenge rows have at least 6 columns, and the first has {width}")
        tail = ("x", "y") if width > 9 else ("class", "visibility")
        roles = dict(zip(_FIRST_COLUMNS + tail, range(width), strict=False))
        reader = RowReader(options, first.separator)
        for texts in read_columns(file, first, roles, has_names=False):
            rows = reader.read(texts)
            if "x" in roles:
                rows = _without_absent_positions(rows)
            if "class" in roles:
                rows = _with_class_names(rows)
            yield rows.with_columns(pl.col("score").replace(-1, None)) if width > 6 else rows


def _without_absent_positions(rows: pl.DataFrame) -> pl.DataFrame:
    """Trackers fill these columns with -1, 0 or a class. Only metres have fractions."""
    x, y = pl.col("x"), pl.col("y")
    if not rows.select(((x % 1 != 0) | (y % 1 != 0)).any()).item():
        return rows.drop("x", "y")
    return rows.with_columns(pl.when((x != -1) | (y != -1)).then(pl.col("x", "y")))


def _with_class_names(rows: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("class").str.strip_chars().str.replace(",", ".")
    code, flag = text.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False), pl.col("score")
    visibility = pl.col("visibility").fill_null(1) if "visibility" in rows.columns else pl.lit(-1)
    is_truth = (visibility >= 0) & ((flag == 0) | (flag == 1)) & (code > 0)
    name = (
        pl.when(is_truth & (flag == 0))
        .then(pl.lit(IGNORED))
        .when(is_truth)
        .then(code.replace_strict(_CLASSES, default="other"))
        .when(code >= 0)
        .then(code.cast(pl.String))
    )
    return rows.with_columns(name.alias("class"))


def _sequence_rate(path: Path) -> float | None:
    """Return the frame rate in the seqinfo.ini that lies beside the file, or beside its folder."""
    for folder in path.absolute().parents[:2]:
        if (info := folder / "seqinfo.ini").is_file():
            rate = re.search(rb"(?mi)^frameRate\s*=\s*(\d+(?:\.\d+)?)", info.read_bytes())
            return float(rate[1]) or None if rate else None
    return None
