"""Estimates each route's occupancy from its tracks.

Kernel smoothing follows any shape, branches included, but blurs narrow lanes and is lumpy when
tracks are few. A tube around the mean path has the opposite merits. We take their geometric mean.
"""

import numpy as np
from scipy import fft
from scipy.spatial import KDTree

from streamact.core.arrays import Floats, Ints
from streamact.core.jit import kernel
from streamact.routes.grid import Grid
from streamact.routes.occupancy import ALONG, LOG_FLOOR, START, Occupancy
from streamact.routes.steps import STRIDES_PER_TRACK

PICKED_UP_LATE = 0.1  # the share of tracks expected to be first seen on the way,
USUALLY_MISSED = 0.2  # and the mean share of it that they miss, which is exponential
# Kernels as (share, width in bandwidths). The wide ones keep a stray step from ruling a route out.
KERNELS = ((0.8, 1.0), (0.18, 2.5), (0.02, 6.0))
BANDWIDTH = 0.5  # of the spacing between tracks


def fit_occupancy(
    paths: Floats, routes: Ints, route_count: int, grid: Grid, stride: float
) -> Occupancy:
    """`paths` is (tracks, points, 2), with each track's points evenly spaced along it."""
    log_density = np.empty((2, grid.rows, grid.columns, route_count), np.float32)
    area, points = (STRIDES_PER_TRACK * stride) ** 2, paths.shape[1]
    quantiles = (np.arange(2 * points) + 0.5) / (2 * points)
    first_seen = np.minimum(-USUALLY_MISSED * points * np.log(quantiles), points - 1).astype(int)
    for route in range(route_count):
        own = paths[routes == route]
        between = np.median([_spacing(points) for points in own[:, 4::8].swapaxes(0, 1)])
        along = _smoothed(own.reshape(-1, 2), BANDWIDTH * between, grid)
        along = _blend(along, _tube(own[:, ::3], stride, grid), grid)
        start = _smoothed(own[:, 0], BANDWIDTH * _spacing(own[:, 0]), grid)
        start = _blend(start, _tube(own[:, :1], stride / 2, grid), grid)
        late = _smoothed(own[:, first_seen].reshape(-1, 2), BANDWIDTH * between, grid)
        start += PICKED_UP_LATE * (late - start)
        log_density[START, ..., route] = np.log(area * start + np.exp(LOG_FLOOR))
        log_density[ALONG, ..., route] = np.log(area * along + np.exp(LOG_FLOOR))
    # The grid's edge holds for all the ground beyond it.
    log_density[:, [0, -1]] = log_density[:, :, [0, -1]] = LOG_FLOOR
    # Finer differences mean nothing, and without them the file is a third of the size.
    rounded = (np.round(log_density * 64) / 64).astype(np.float32)
    return Occupancy(grid, rounded.reshape(2, grid.size, route_count))


def _blend(one: Floats, other: Floats, grid: Grid) -> Floats:
    mean = np.sqrt(one * other)
    return mean / max(mean.sum() * grid.cell**2, 1e-300)


def _tube(stages: Floats, prior_width: float, grid: Grid) -> Floats:
    """Return a density, up to a factor: a row of components, each fitted to one stage of the way.

    `stages` is (tracks, stages, 2), and `prior_width` is the width of one track's tube.
    """
    means = stages.mean(axis=0)
    offsets = stages - means
    covariances = np.einsum("nsi,nsj->sij", offsets, offsets) / max(len(stages) - 1, 1)
    covariances += np.eye(2) * (prior_width**2 / len(stages) + grid.cell**2 / 8)
    if len(means) > 1:
        onward = np.gradient(means, axis=0)
        # This joins each component to the next.
        covariances += np.einsum("si,sj->sij", onward, onward) / 4
    heights = 1 / np.sqrt(np.linalg.det(covariances))
    density = np.zeros((grid.rows, grid.columns))
    _add_components(grid, means, np.linalg.inv(covariances), heights, density)
    return density


@kernel
def _add_components(
    grid: Grid, means: Floats, precisions: Floats, heights: Floats, out: Floats
) -> None:
    """The components are Student's t with six degrees of freedom."""
    for i in range(len(means)):
        xx, xy, yy = (precisions[i, 0, 0], precisions[i, 0, 1], precisions[i, 1, 1])
        left, height = grid.x - means[i, 0], heights[i]
        for row in range(grid.rows):
            dy = grid.y + row * grid.cell - means[i, 1]
            for column in range(grid.columns):
                dx = left + column * grid.cell
                closeness = 6 / (6 + xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy)
                out[row, column] += height * closeness**4


def _spacing(points: Floats) -> float:
    """Return how far a point usually is from its sqrt(n) nearest neighbours.

    Unlike a standard deviation, this stays small for a route that has two branches.
    """
    rank = min(round(len(points) ** 0.5), len(points) - 1)
    distances, _ = KDTree(points).query(points[:: len(points) // 200 + 1], [rank + 1])
    return float(np.median(distances))


def _smoothed(points: Floats, bandwidth: float, grid: Grid) -> Floats:
    """Return the points' density per square metre, as (rows, columns)."""
    width = max(bandwidth / grid.cell, 0.8)
    # The transform wraps around, so it gets room for the widest kernel.
    room = round(min(3 * KERNELS[-1][1] * width, max(grid.rows, grid.columns)))
    shape = [fft.next_fast_len(side + min(room, side), True) for side in (grid.rows, grid.columns)]
    column, row = np.rint((points - (grid.x, grid.y)) / grid.cell).astype(np.int64).T
    inside = (column >= 0) & (column < grid.columns) & (row >= 0) & (row < grid.rows)
    counts = np.bincount((row * shape[1] + column)[inside], minlength=shape[0] * shape[1])
    response = np.zeros((shape[0], shape[1] // 2 + 1))
    for share, times in KERNELS:
        up, across = (_gaussian_spectrum(side, times * width) for side in shape)
        response += share * np.outer(up, across[: response.shape[1]])
    smooth = fft.irfft2(fft.rfft2(counts.reshape(shape)) * response, shape)
    return np.maximum(smooth[: grid.rows, : grid.columns], 0) / (len(points) * grid.cell**2)


def _gaussian_spectrum(size: int, width: float) -> Floats:
    offsets = fft.fftfreq(size, 1 / size)
    return fft.fft(np.exp(-((offsets / width) ** 2) / 2)).real / (width * np.sqrt(2 * np.pi))
