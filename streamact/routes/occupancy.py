"""Where each route starts and where it is found, as densities on a fine grid.

The paper models only how a track moves. Early on, where it is says more.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamact.core.jit import step
from streamact.routes.grid import Corners, Grid

# Densities are relative to someone who could be anywhere in a square one usual track across.
LOG_FLOOR = math.log(1e-4)  # the log density far from every track, and off the grid
START, ALONG = 0, 1

LogDensities = NDArray[np.float32]


class Occupancy(NamedTuple):
    grid: Grid
    log_density: LogDensities  # (2, nodes, routes): of the first sighting, and of any other


@step
def log_density(occupancy: Occupancy, kind: int, at: Corners, route: int) -> float:
    nodes, weights = at
    total = 0.0
    for corner in range(4):
        total += weights[corner] * occupancy.log_density[kind, nodes[corner], route]
    return total
