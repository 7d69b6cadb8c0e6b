"""MOTChallenge text: `frame,id,left,top,width,height`, then one of three tails.

conf,x,y,z              tracker output and MOT15 ground truth; -1 means absent
flag,class,visibility   ground truth from MOT16 on
conf,class,index        trackers that report their detector's class, such as BoxMOT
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
from streamact.io.tables.text import named, open_text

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
# MOT16 and later give these classes flag 0 only since the benchmark scores walkers alone.
_REAL_BUT_UNSCORED = range(2, 8)
_ORIENTED_COLUMNS = 13
_CLASS_NUMBER = (
    pl.col("class").str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
).cast(pl.Int64, strict=False)


def read(source: Path | bytes, options: ReadOptions) -> Iterator[pl.DataFrame]:
    if options.fps is None and isinstance(source, Path):
        options = replace(options, fps=_sequence_rate(source))
    own_classes = _own_classes(source) if isinstance(source, Path) else None
    is_truth = None
    with open_text(source) as file:
        first = find_first_row(file)
        width = len(first.cells)
        if width < 6:
            raise Refusal(f"MOTChallenge rows have at least 6 columns, and the first has {width}")
        if width == _ORIENTED_COLUMNS:
            raise Refusal("13 columns are the corners of oriented boxes: save upright boxes")
        tail = ("x", "y") if width > 9 else ("class", "visibility")
        roles = dict(zip(_FIRST_COLUMNS + tail, range(width), strict=False))
        reader = RowReader(options, first.separator)
        for texts in read_columns(file, first, roles, has_names=False):
            rows = reader.read(texts)
            if "x" in roles:
                rows = _without_absent_positions(rows)
            if "class" in roles:
                rows = rows.with_columns(_CLASS_NUMBER)
                if is_truth is None:
                    is_truth = _is_truth(rows)
                    if (rows["class"] == 0).any():  # a detector's numbers, which start at 0
                        own_classes = None
                rows = rows.with_columns(_class_name(is_truth, own_classes).alias("class"))
            yield rows.with_columns(pl.col("^score$").replace(-1, None))


def _without_absent_positions(rows: pl.DataFrame) -> pl.DataFrame:
    """Trackers fill these columns with -1, 0 or a class. Only metres have fractions."""
    x, y = pl.col("x"), pl.col("y")
    if not rows.select(((x % 1 != 0) | (y % 1 != 0)).any()).item():
        return rows.drop("x", "y")
    return rows.with_columns(pl.when((x != -1) | (y != -1)).then(pl.col("x", "y")))


def _is_truth(rows: pl.DataFrame) -> bool:
    """Judge a file as a whole, since any one row of a tracker's may have a confidence of 1."""
    if "visibility" not in rows.columns:
        return False
    fits = pl.col("score").is_in([0.0, 1.0]) & pl.col("visibility").is_between(0, 1)
    return rows.select((fits & (pl.col("class") > 0)).all()).item()


def _class_name(is_truth: bool, own_classes: dict[int, str] | None) -> pl.Expr:
    number = pl.col("class")
    if not is_truth and not own_classes:
        return pl.when(number >= 0).then(number.cast(pl.String))
    ignored = pl.col("score") == 0
    if not own_classes:
        ignored &= ~number.is_in(list(_REAL_BUT_UNSCORED))
    name = number.replace_strict(own_classes or _CLASSES, default="other")
    return pl.when(ignored).then(pl.lit(IGNORED)).when(number >= 0).then(name)


def _own_classes(path: Path) -> dict[int, str] | None:
    """An export from CVAT numbers its classes, from 1, by the labels.txt beside it."""
    if not (labels := path.with_name("labels.txt")).is_file() or labels.samefile(path):
        return None
    with named(labels.name), open_text(labels) as file:
        return dict(enumerate(filter(None, map(str.strip, file.read(2**20).splitlines())), 1))


def _sequence_rate(path: Path) -> float | None:
    """Return the frame rate in the seqinfo.ini that lies beside the file, or beside its folder."""
    for folder in path.absolute().parents[:2]:
        if (info := folder / "seqinfo.ini").is_file():
            rate = re.search(rb"(?mi)^frameRate\s*=\s*(\d+(?:\.\d+)?)", info.read_bytes())
            return float(rate[1]) or None if rate else None
    return None
