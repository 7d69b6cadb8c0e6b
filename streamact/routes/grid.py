"""A regular grid over the ground, with the bilinear interpolation of equation (3)."""

import math
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import AnyArray, Bools, Floats
from streamact.core.compiled.jit import inlined, kernel
from streamact.routes.vector import flat

Corners = tuple[tuple[int, int, int, int], tuple[float, float, float, float]]


class Grid(NamedTuple):
    """Node `row * columns + column` stands at `(x + column * cell, y + row * cell)`."""

    x: float
    y: float
    cell: float
    columns: int
    rows: int

    @property
    def size(self) -> int:
        return self.columns * self.rows

    def nodes(self) -> Floats:
        """Return every node's position, as (size, 2)."""
        row, column = np.divmod(np.arange(self.size), self.columns)
        return np.column_stack([self.x + column * self.cell, self.y + row * self.cell])

    def extended(self, low: Floats, high: Floats, max_nodes: int) -> Grid:
        """Return a grid that also covers a box. It keeps these nodes, unless it has too many."""
        first, last = self.nodes()[[0, -1]]
        low = first - self.cell * np.ceil(np.maximum(first - low, 0) / self.cell)
        return covering(low, np.maximum(high, last - self.cell / 2), self.cell, max_nodes)

    def holds(self, other: Grid) -> Bools:
        """Tell which of another grid's nodes are on this one."""
        (first, last), nodes, margin = self.nodes()[[0, -1]], other.nodes(), self.cell / 2
        return np.all((nodes > first - margin) & (nodes < last + margin), axis=1)

    def resampled(self, values: AnyArray, other: Grid) -> AnyArray:
        """Interpolate values of this grid's nodes at those of another."""
        out = np.empty((other.size, values[0].size))
        _resample(self, values.reshape(self.size, -1).astype(float, order="C"), other.nodes(), out)
        return out.reshape(-1, *values.shape[1:])


def covering(low: Floats, high: Floats, cell: float, max_nodes: int) -> Grid:
    """Cover a box with cells of the given size, or larger ones if it would take too many."""
    while True:
        columns, rows = (max(math.ceil(side / cell), 1) + 1 for side in high - low)
        if columns * rows <= max_nodes:
            return Grid(float(low[0]), float(low[1]), float(cell), columns, rows)
        cell *= 1.05


@kernel
def _resample(grid: Grid, values: Floats, xy: Floats, out: Floats) -> None:
    for row in range(len(xy)):
        interpolate(values, corners(grid, xy[row, 0], xy[row, 1]), 0, out.shape[1], out[row])


@inlined
def corners(grid: Grid, x: float, y: float) -> Corners:
    """Return the four nodes around a point and their weights. Off the grid, its edge holds."""
    across = min(max((x - grid.x) / grid.cell, 0.0), grid.columns - 1.0)
    up = min(max((y - grid.y) / grid.cell, 0.0), grid.rows - 1.0)
    column = min(int(across), grid.columns - 2)
    row = min(int(up), grid.rows - 2)
    u, v = across - column, up - row
    node = row * grid.columns + column
    above = node + grid.columns
    return (node, node + 1, above, above + 1), ((1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v)


@inlined
def interpolate(values: AnyArray, at: Corners, first: int, last: int, out: AnyArray) -> None:
    """Fill `out[first:last]` with what `values[:, first:last]` hold at a point between nodes.

    One sweep over a node's values is several times faster than fetching each when it is needed.
    """
    ((a, b, c, d), weights), cast = at, out.dtype.type
    of_a, of_b, of_c, of_d = cast(weights[0]), cast(weights[1]), cast(weights[2]), cast(weights[3])
    at_a, at_b, at_c, at_d = flat(values[a]), flat(values[b]), flat(values[c]), flat(values[d])
    here, width = flat(out), out.size // len(out)
    # Unsigned, since a loop that must allow for negative indices is not vectorised.
    for i in range(np.uint64(first * width), np.uint64(last * width)):
        here[i] = of_a * at_a[i] + of_b * at_b[i] + of_c * at_c[i] + of_d * at_d[i]
