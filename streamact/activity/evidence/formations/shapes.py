"""The shape of each chain of people who stand near one another: a line, a circle or neither."""

from math import sqrt

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.evidence.tables import Evidence
from streamact.activity.window import Window
from streamact.core.arrays import Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.compiled.spatial_hash import in_order_of, length

CHAIN_METRES, STILL = 1.5, 0.4  # and m/s
FEWEST = 3

SHAPE = record(
    ("i8", "first", "last"),  # the chain's part of the sorted rows
    ("f8", "axis_x", "axis_y", "long", "wide"),  # its principal axis, and deviations in metres
    ("f8", "centre_x", "centre_y", "radius"),  # of the circle that fits it best
    ("f8", "lopsided"),  # metres from that centre to its people's mean
)


@allocating_step
def find_shapes(w: Window, evidence: Evidence) -> tuple[Record, Ints]:
    """Return each chain's shape, and the rows sorted by chain."""
    rows, observed = w.chain.rows, evidence.observed
    chains = np.arange(rows)
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        is_near = pair.span & 1 == 1 and pair.gap < CHAIN_METRES
        if is_near and is_still(observed[pair.a]) and is_still(observed[pair.b]):
            unite(chains, pair.a, pair.b)
    for row in range(rows):
        chains[row] = root_of(chains, row)
    members, starts = in_order_of(chains, rows)
    shapes, found = np.empty(rows // FEWEST, SHAPE), 0
    for root in range(rows):
        if starts[root + 1] - starts[root] >= FEWEST:
            shapes[found].first, shapes[found].last = starts[root], starts[root + 1]
            _measure(shapes[found], members, observed)
            found += 1
    return shapes[:found], members


@step
def is_still(observed: Record) -> bool:
    is_slow = observed.smooth_vx**2 + observed.smooth_vy**2 < STILL**2
    return is_slow and observed.has_velocity and observed.slot != NOBODY


@step
def _measure(shape: Record, members: Ints, observed: Record) -> None:
    """The circle is Kåsa's algebraic fit (1976), which needs only moments."""
    size, mean_x, mean_y = shape.last - shape.first, 0.0, 0.0
    for k in range(shape.first, shape.last):
        mean_x, mean_y = (
            mean_x + observed[members[k]].x / size,
            mean_y + observed[members[k]].y / size,
        )
    xx = xy = yy = xr = yr = 0.0
    for k in range(shape.first, shape.last):
        x, y = observed[members[k]].x - mean_x, observed[members[k]].y - mean_y
        xx, xy, yy = xx + x * x / size, xy + x * y / size, yy + y * y / size
        xr, yr = xr + x * (x * x + y * y) / size, yr + y * (x * x + y * y) / size

    half = length((xx - yy) / 2, xy)
    along = (xx + yy) / 2 + half
    x, y = (along - yy, xy) if xx > yy else (xy, along - xx)
    shape.axis_x, shape.axis_y = x / length(x, y), y / length(x, y)
    shape.long, shape.wide = sqrt(along), sqrt(max(along - 2 * half, 0.0))

    twice = 2 * (xx * yy - xy * xy)
    x, y = (xr * yy - yr * xy) / twice, (yr * xx - xr * xy) / twice
    shape.centre_x, shape.centre_y, shape.lopsided = mean_x + x, mean_y + y, length(x, y)
    shape.radius = sqrt(xx + yy + x * x + y * y)
