"""Polygons and line segments on the ground, with a grid that finds those near a point."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import kernel, step

Point = tuple[float, float]

MARGIN = 0.2  # metres past an edge that a tracker's jitter does not reach
REACH = 2.0  # metres; a cell lists every shape that comes this near to it
_MOST_CELLS = 64  # along each axis, which bounds the grid however large the shapes are
_SMALLEST_CELL = 2.0  # metres; a step rarely spans more than one


class Shapes(NamedTuple):
    """A shape with two corners is a segment, and one with more is a polygon."""

    corners: Floats  # (all corners, 2)
    first_corner: Ints  # by shape, and one past the last
    boxes: Floats  # by shape: left, bottom, right and top, widened by MARGIN
    listed: Ints  # cell by cell, the shapes within REACH of it
    first_listed: Ints  # by cell, and one past the last
    left: float
    bottom: float
    cell: float  # metres


def index_shapes(outlines: Sequence[Sequence[Point]]) -> Shapes:
    """Index one or more shapes, which are known from then on by their order here."""
    boxes = np.array([[*np.min(o, axis=0) - MARGIN, *np.max(o, axis=0) + MARGIN] for o in outlines])
    origin = boxes[:, :2].min(axis=0)
    cell = max((boxes[:, 2:] - origin).max() / _MOST_CELLS, _SMALLEST_CELL)
    reached = boxes + np.array([-REACH, -REACH, REACH, REACH]) - np.tile(origin, 2)
    spans = (reached / cell).astype(np.int64).clip(0, _MOST_CELLS - 1)
    overlaps = np.zeros((_MOST_CELLS, _MOST_CELLS, len(outlines)), np.bool_)
    for shape, (left, bottom, right, top) in enumerate(spans.tolist()):
        overlaps[left : right + 1, bottom : top + 1, shape] = True
    cells, listed = np.divmod(np.flatnonzero(overlaps), len(outlines))
    return Shapes(
        np.concatenate(outlines, dtype=np.float64),
        np.cumsum([0, *map(len, outlines)]),
        boxes,
        listed,
        np.searchsorted(cells, np.arange(_MOST_CELLS**2 + 1)),
        origin.item(0),
        origin.item(1),
        float(cell),
    )


def locate(shapes: Shapes, xy: Floats) -> tuple[Ints, Ints, Floats]:
    """Find each point that is in a polygon or within MARGIN of it: its row, the shape, `depth`."""
    size = len(xy)
    while True:
        rows, found, depths = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
        size = _locate(shapes, xy, rows, found, depths)
        if size <= len(rows):
            return rows[:size], found[:size], depths[:size]


@kernel
def _locate(shapes: Shapes, xy: Floats, rows: Ints, found: Ints, depths: Floats) -> int:
    """Fill in as many results as fit, and return how many there are."""
    count = 0
    for row in range(len(xy)):
        x, y = xy[row, 0], xy[row, 1]
        column, level = cell_at(shapes, x, y)
        start, stop = listed_in(shapes, column, level)
        for shape in shapes.listed[start:stop]:
            if is_segment(shapes, shape) or not may_touch(shapes, shape, x, y, x, y):
                continue
            inside = depth(shapes, shape, x, y)
            if inside >= -MARGIN:
                if count < len(rows):
                    rows[count], found[count], depths[count] = row, shape, inside
                count += 1
    return count


@step
def clearance(shapes: Shapes, x: float, y: float) -> float:
    """Return the distance from a point to the nearest edge, or REACH if that is less."""
    column, level = cell_at(shapes, x, y)
    start, stop = listed_in(shapes, column, level)
    room = REACH
    for entry in range(start, stop):
        if may_touch(shapes, shapes.listed[entry], x - room, y - room, x + room, y + room):
            room = min(room, abs(depth(shapes, shapes.listed[entry], x, y)))
    return room


@step
def cell_at(shapes: Shapes, x: float, y: float) -> tuple[int, int]:
    """Return the cell of a point, or the nearest one for a point outside the grid."""
    column = min(max((x - shapes.left) / shapes.cell, 0.0), _MOST_CELLS - 1.0)
    level = min(max((y - shapes.bottom) / shapes.cell, 0.0), _MOST_CELLS - 1.0)
    return int(column), int(level)


@step
def listed_in(shapes: Shapes, column: int, level: int) -> tuple[int, int]:
    """Return where a cell's shapes start and stop in `listed`."""
    cell = column * _MOST_CELLS + level
    return shapes.first_listed[cell], shapes.first_listed[cell + 1]


@step
def may_touch(
    shapes: Shapes, shape: int, left: float, bottom: float, right: float, top: float
) -> bool:
    boxes = shapes.boxes
    across = left <= boxes[shape, 2] and right >= boxes[shape, 0]
    return bool(across and bottom <= boxes[shape, 3] and top >= boxes[shape, 1])


@step
def is_segment(shapes: Shapes, shape: int) -> bool:
    return bool(shapes.first_corner[shape + 1] - shapes.first_corner[shape] == 2)


@step
def edge(shapes: Shapes, shape: int, corner: int) -> tuple[float, float, float, float]:
    """Return the x and y of a corner, and those of the next."""
    corners, following = shapes.corners, corner + 1
    if following == shapes.first_corner[shape + 1]:
        following = shapes.first_corner[shape]
    return corners[corner, 0], corners[corner, 1], corners[following, 0], corners[following, 1]


@step
def depth(shapes: Shapes, shape: int, x: float, y: float) -> float:
    """Return the distance from a point to a polygon's edge: positive inside, negative outside."""
    nearest, inside = math.inf, False
    for corner in range(shapes.first_corner[shape], shapes.first_corner[shape + 1]):
        ax, ay, bx, by = edge(shapes, shape, corner)
        dx, dy = bx - ax, by - ay
        if (ay > y) != (by > y) and ax + (y - ay) * dx / dy > x:
            inside = not inside
        if dx * dx + dy * dy > 0:
            share = min(max(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy), 0.0), 1.0)
            off_x, off_y = ax + share * dx - x, ay + share * dy - y
            nearest = min(nearest, off_x * off_x + off_y * off_y)
    return math.sqrt(nearest) if inside else -math.sqrt(nearest)
