"""Lays out the heat maps, with the site's zones and lines on them."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from streamact.analytics.report.charts import round_above
from streamact.analytics.report.heat import CELL_METRES, HeatRow
from streamact.core.arrays import Floats, Ints

type Outline = Sequence[tuple[float, float]]

SHADES = 8
_MOST_CELLS = 120  # along the longer side
_STRAY = 0.005  # the share of time left out at each side, where far boxes scatter
_MARGIN = 3  # cells
_BLUR = 0.6  # cells
_NARROWEST = 0.5  # the least ratio of the map's sides


class Shape(NamedTuple):
    name: str
    points: str  # as SVG has them
    label_at: tuple[float, float]  # in per cent of the map; for a line, at its first point


class Map(NamedTuple):
    """Coordinates are in cells, from the top left."""

    width: int
    height: int
    walking: list[str]  # an SVG path for each shade, the lightest first
    standing: list[str]
    shapes: list[Shape]
    ruler: tuple[float, float]  # a round number of metres, and that in per cent of the width


def lay_out(rows: Sequence[HeatRow], outlines: Sequence[tuple[str, Outline]]) -> Map:
    table = np.array(rows, float)
    xy, seconds = table[:, :2], table[:, 2:]
    weights = seconds.sum(axis=1)
    low, high = np.quantile(xy, [_STRAY, 1 - _STRAY], 0, weights=weights, method="inverted_cdf")
    extent = high - low + 1
    merged = int(np.ceil(extent.max() / _MOST_CELLS))  # cells of the heat map in one of ours
    size = np.ceil(np.maximum(extent, _NARROWEST * extent.max()) / merged).astype(int) + 2 * _MARGIN
    corner = low - np.floor((size * merged - extent) / 2)
    edges = [corner[axis] + merged * np.arange(size[axis] + 1) for axis in (1, 0)]
    walking, standing = (
        gaussian_filter(np.histogram2d(xy[:, 1], xy[:, 0], edges, weights=own)[0][::-1], _BLUR)
        for own in seconds.T
    )
    shapes = []
    for name, outline in outlines:
        points = (np.array(outline) / CELL_METRES - corner) / merged * [1, -1] + [0, size[1]]
        if (points.max(axis=0) > 0).all() and (points.min(axis=0) < size).all():
            shares = (100 * points / size).clip(5, 95)
            x, y = (shares[0] if len(points) == 2 else shares.mean(axis=0)).round(1).tolist()
            shapes.append(Shape(name, " ".join(f"{x:.2f},{y:.2f}" for x, y in points), (x, y)))
    across = size[0] * merged * CELL_METRES
    ruler = round_above(across / 8)
    return Map(
        int(size[0]),
        int(size[1]),
        _paths(walking),
        _paths(standing),
        shapes,
        (ruler, 100 * ruler / across),
    )


def _paths(seconds: Floats) -> list[str]:
    """Shade by the square root, so that one busy spot does not wash out the rest."""
    darkest = np.quantile(seconds[seconds > 0], 0.995) if seconds.any() else 1
    shades: Ints = np.round(SHADES * np.sqrt(seconds / darkest)).clip(0, SHADES).astype(np.int64)
    paths = [""] * (SHADES + 1)
    for y, row in enumerate(shades.tolist()):
        x = 0
        for shade, cells in groupby(row):
            length = len(list(cells))
            paths[shade] += f"M{x} {y}h{length}v1h-{length}z"
            x += length
    return paths[1:]
