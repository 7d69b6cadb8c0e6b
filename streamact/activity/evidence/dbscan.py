"""The group detector: DBSCAN on position and velocity."""

from math import sqrt

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY
from streamact.core.compiled.spatial_hash import bucket, empty_grid, insert

RADIUS = 1.2  # metres
VELOCITY_SECONDS = 2.0  # turns a velocity into a distance


@step
def root_of(parent: Ints, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@step
def unite(parent: Ints, a: int, b: int) -> None:
    a, b = root_of(parent, a), root_of(parent, b)
    parent[max(a, b)] = min(a, b)


@step
def _distance(points: Floats, a: int, b: int) -> float:
    squared = 0.0
    for axis in range(4):
        squared += (points[a, axis] - points[b, axis]) ** 2
    return sqrt(squared)


@allocating_step
def dbscan(points: Floats, radius: float) -> Ints:
    """Label each of the (n, 4) points with the first point of its cluster.

    Two points make a cluster, so clusters are connected components. Points close to an earlier
    one hide behind it, and are looked at only when it can neither prove nor rule out a link.
    That keeps a packed crowd linear.
    """
    n = len(points)
    parent = np.arange(n)
    hidden = np.full(n, NOBODY)  # linked lists, each starting at a point of the grid
    margin = radius / 4
    grid = empty_grid(n, radius + margin)
    for point in range(n):
        cover = NOBODY
        for around in range(9):
            front = grid.first[bucket(grid, points[point, 0], points[point, 1], around)]
            while front != NOBODY:
                distance = _distance(points, point, front)
                if distance <= margin:
                    cover = front
                if distance <= radius + margin and root_of(parent, point) != root_of(parent, front):
                    behind = front
                    while behind != NOBODY and _distance(points, point, behind) > radius:
                        behind = hidden[behind]
                    if behind != NOBODY:
                        unite(parent, point, front)
                front = grid.next[front]
        if cover == NOBODY:
            insert(grid, point, points[point, 0], points[point, 1])
        else:
            hidden[point], hidden[cover] = hidden[cover], point
    for point in range(n):
        parent[point] = parent[parent[point]]
    return parent
