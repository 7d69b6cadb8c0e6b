"""Where each route's tracks are found, as densities on a fine grid.

The paper models only how a track moves. Early on, where it is says more.
"""

from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Floats
from streamact.routes.grid import Grid
from streamact.routes.vector import Singles

# Densities are relative to someone who could be anywhere in a square one usual track across.
FLOOR = 1e-4  # the density far from every track, and off the grid
# The layers: where a track is first seen, where its steps are, and where it spends its time.
START, ALONG, PRESENT = range(LAYERS := 3)


class Occupancy(NamedTuple):
    grid: Grid
    log_density: Singles  # (LAYERS, nodes, routes)

    @staticmethod
    def of(grid: Grid, density: Floats) -> Occupancy:
        # Finer differences mean nothing, and without them the file is a third of the size.
        logs = np.round(np.log(np.maximum(density, FLOOR), dtype=np.float32) * 64) / 64
        # The grid's edge holds for all the ground beyond it.
        sheets = logs.reshape(LAYERS, grid.rows, grid.columns, -1)
        sheets[:, [0, -1]] = sheets[:, :, [0, -1]] = np.log(FLOOR)
        return Occupancy(grid, np.ascontiguousarray(sheets, np.float32).reshape(density.shape))
