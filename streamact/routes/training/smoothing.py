"""Estimates each route's occupancy, and its width, from its tracks.

Kernel smoothing follows any shape, branches included, but blurs narrow lanes and is lumpy when
tracks are few. A tube around the mean path has the opposite merits. We take their geometric mean.
"""

import numpy as np
from scipy import fft
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import softmax

from streamact.core.arrays import AnyArray, Floats, Ints
from streamact.core.compiled.jit import kernel
from streamact.routes.grid import Grid
from streamact.routes.occupancy import ALONG, FLOOR, LAYERS, PRESENT, START
from streamact.routes.steps import STRIDES_PER_TRACK

PICKED_UP_LATE = 0.1  # the share of tracks expected to be first seen on the way,
USUALLY_MISSED = 0.2  # and the mean share of it that they miss, which is exponential
# Kernels as (share, width in bandwidths). The wide ones keep a stray step from ruling a route out.
KERNELS = ((0.8, 1.0), (0.18, 2.5), (0.02, 6.0))
BANDWIDTH = 0.5  # of the spacing between tracks
START_STRIDES = 2.0  # how far the next track may start from a route's only one
BORROWED_TRACKS = 2  # a route's width starts from the site's usual one, with this weight
NARROWEST = 0.1  # strides


def fit_occupancy(
    paths: Floats, timed: Floats, routes: Ints, route_count: int, stride: float, grid: Grid
) -> Floats:
    """Return densities (LAYERS, nodes, routes), from points evenly spaced in length and in time."""
    density: AnyArray = np.zeros((route_count, LAYERS, grid.rows, grid.columns), np.float32)
    points = paths.shape[1]
    quantiles = (np.arange(2 * points) + 0.5) / (2 * points)
    first_seen = np.minimum(-USUALLY_MISSED * points * np.log(quantiles), points - 1).astype(int)
    for route in np.unique(routes):
        own, in_time, layers = paths[routes == route], timed[routes == route], density[route]
        narrow = BANDWIDTH * np.median([_spacing(stage) for stage in own[:, 4::8].swapaxes(0, 1)])
        # A few tracks say little about where the next will start or wait, so these are wider.
        wide = narrow + stride / len(own)
        at_start = BANDWIDTH * _spacing(own[:, 0]) + START_STRIDES * stride / len(own)
        layers[ALONG] = _estimate(own, narrow, stride, grid)
        layers[PRESENT] = _smoothed(in_time.reshape(-1, 2), wide, grid)
        start = _estimate(own[:, :1], at_start, START_STRIDES * stride, grid)
        late = _smoothed(in_time[:, first_seen].reshape(-1, 2), wide, grid)
        layers[START] = start + PICKED_UP_LATE * (late - start)
    density = (STRIDES_PER_TRACK * stride) ** 2 * density + FLOOR
    return np.moveaxis(density.reshape(route_count, LAYERS, -1), 0, -1)


def fit_offsets(paths: Floats, routes: Ints, route_count: int, stride: float, grid: Grid) -> Floats:
    """Return (nodes, routes): how far each node is to the side of each mean path, in its widths."""
    offsets, nodes, lines = np.zeros((grid.size, route_count)), grid.nodes(), {}
    for route in np.unique(routes):
        own = paths[routes == route]
        onward = np.gradient(line := own.mean(axis=0), axis=0)
        side = onward[:, ::-1] * (1, -1) / (np.linalg.norm(onward, axis=1, keepdims=True) + 1e-12)
        lines[route] = line, side, np.sum(np.sum((own - line) * side, axis=2) ** 2, axis=0)
    usual = sum(squares.mean() for *_, squares in lines.values()) / max(len(paths) - len(lines), 1)
    for route, (line, side, squares) in lines.items():
        freedom = np.sum(routes == route) - 1 + BORROWED_TRACKS
        widths = np.sqrt((squares + BORROWED_TRACKS * usual) / freedom + (NARROWEST * stride) ** 2)
        nearness = softmax(-cdist(nodes, line, "sqeuclidean") / (2 * stride**2), axis=1)
        across = (nodes - line[0]) @ side.T - np.sum((line - line[0]) * side, axis=1)
        offsets[:, route] = np.sum(nearness * across / widths, axis=1)
    return offsets


def _estimate(stages: Floats, bandwidth: float, prior_width: float, grid: Grid) -> Floats:
    kernels = _smoothed(stages.reshape(-1, 2), bandwidth, grid)
    mean = np.sqrt(kernels * _tube(stages[:, ::3], prior_width, grid))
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
                out[row, column] += height * (closeness * closeness) ** 2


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
