"""A spatial hash: square cells, each with a linked list of the items in it."""

from math import floor, sqrt
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import AnyArray, Ints
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import NOBODY

STRIDE = 40_499  # between columns: 3 more than a multiple of 16, so nine neighbours never collide
AROUND = np.array([column * STRIDE + row for column in (0, 1, -1) for row in (0, 1, -1)])


class Grid(NamedTuple):
    """Distant cells may share a bucket, so whoever walks a list still checks distances."""

    first: AnyArray  # by bucket
    next: AnyArray  # by item
    per_metre: float  # cells


@kernel
def empty_grid(items: int, side: float) -> Grid:
    buckets = 16
    while buckets < 4 * items:
        buckets *= 2
    return Grid(np.full(buckets, NOBODY, np.int32), np.empty(items, np.int32), 1 / side)


@kernel
def in_order_of(keys: Ints, count: int) -> tuple[Ints, Ints]:
    """Sort items by keys below `count`, leaving out those whose key is NOBODY.

    Returns the items, and where each key's begin and end among them.
    """
    starts = np.zeros(count + 2, np.int64)
    for key in keys:
        starts[key + 2] += key != NOBODY
    for key in range(count):
        starts[key + 2] += starts[key + 1]
    items = np.empty(starts[-1], np.int64)
    for item, key in enumerate(keys):
        if key != NOBODY:
            items[starts[key + 1]] = item
            starts[key + 1] += 1
    return items, starts[:-1]


@step
def length(x: float, y: float) -> float:
    """Like `math.hypot`, without its slow care about overflow."""
    return sqrt(x * x + y * y)


@step
def bucket(grid: Grid, x: float, y: float, around: int) -> int:
    """Find one of the nine cells around a point. Number 0 is the point's own."""
    cell = floor(x * grid.per_metre) * STRIDE + floor(y * grid.per_metre)
    return (cell + AROUND[around]) & (len(grid.first) - 1)


@step
def insert(grid: Grid, item: int, x: float, y: float) -> None:
    home = bucket(grid, x, y, 0)
    grid.next[item] = grid.first[home]
    grid.first[home] = item
