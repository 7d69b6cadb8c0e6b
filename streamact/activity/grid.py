"""A spatial hash: square cells, each with a linked list of the items in it."""

from math import floor
from typing import NamedTuple

import numpy as np

from streamact.activity.window import NOBODY
from streamact.arrays import Ints
from streamact.jit import kernel, step


class Grid(NamedTuple):
    """Distant cells may share a bucket, so whoever walks a list still checks distances."""

    first: Ints  # by bucket
    next: Ints  # by item
    side: float


@kernel
def empty_grid(items: int, side: float) -> Grid:
    buckets = 16
    while buckets < 4 * items:
        buckets *= 2
    return Grid(np.full(buckets, NOBODY), np.empty(items, np.int64), side)


@step
def bucket(grid: Grid, x: float, y: float, around: int) -> int:
    """Find one of the nine cells around a point. Number 0 is the point's own.

    The stride between columns is 3 more than a multiple of 16, so those nine never collide.
    """
    column = floor(x / grid.side) + (around // 3 + 1) % 3
    row = floor(y / grid.side) + (around + 1) % 3
    return (column * 40_499 + row) & (len(grid.first) - 1)


@step
def insert(grid: Grid, item: int, x: float, y: float) -> None:
    home = bucket(grid, x, y, 0)
    grid.next[item] = grid.first[home]
    grid.first[home] = item
