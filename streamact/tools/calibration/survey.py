"""Reads the files that tie a picture to the ground: a homography, or point pairs."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from streamact.core.arrays import Floats
from streamact.core.errors import Refusal
from streamact.core.geometry.homography import MOST_PAIRS, facing_the_ground
from streamact.io.tables.delimited import read_table
from streamact.io.tables.text import named, open_text


def read_homography(path: Path) -> tuple[tuple[float, ...], ...]:
    with named(path), open_text(path) as file:
        text = re.sub(r"#.*", "", file.read(2**16))
        try:
            matrix = np.array(re.findall(r"[^\s,;\[\]]+", text), np.float64).reshape(3, 3)
            np.asarray_chkfinite(matrix)
        except ValueError as error:
            raise Refusal("a homography is nine numbers with decimal points, in 3 rows") from error
        return tuple(map(tuple, facing_the_ground(matrix).tolist()))


def read_point_pairs(path: Path) -> tuple[Floats, Floats]:
    """Return the pixels `u,v` and the metres `x,y` of a table's rows."""
    table = read_table(path, names := ("u", "v", "x", "y"))
    if not set(names) <= set(table.columns):
        raise Refusal(f"{path}: point pairs need the columns u,v (pixels) and x,y (metres)")
    if not 4 <= len(table) <= MOST_PAIRS:
        raise Refusal(f"{path}: give 4 to {MOST_PAIRS} point pairs, not {len(table):,}")
    pairs = table.select(pl.col(names).cast(pl.Float64, strict=False)).to_numpy()
    if len(bad := np.argwhere(~np.isfinite(pairs)).tolist()):
        row, name = bad[0][0], names[bad[0][1]]
        cell = table[name][row] or ""
        raise Refusal(f"{path}: pair {row + 1} has {cell[:40]!r} for {name}, which is no number")
    return pairs[:, :2], pairs[:, 2:]
