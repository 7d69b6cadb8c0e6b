"""Counts the boxes that cover much of each box."""

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY
from streamact.core.compiled.spatial_hash import bucket, empty_grid, insert

LEAST_OVERLAP = 0.25
SCANNED_PER_CELL = 48


@allocating_step
def count_overlaps(boxes: Floats) -> Ints:
    """Count for each box the others with which it shares LEAST_OVERLAP of their union."""
    counts, height = np.zeros(len(boxes), np.int64), 0.0
    for box in boxes:
        height += (box[3] - box[1]) / len(boxes)
    grid = empty_grid(len(boxes), height)
    for row in range(len(boxes)):
        x, y = (boxes[row, 0] + boxes[row, 2]) / 2, (boxes[row, 1] + boxes[row, 3]) / 2
        for around in range(9):
            other = grid.first[bucket(grid, x, y, around)]
            for _ in range(SCANNED_PER_CELL):
                if other == NOBODY:
                    break
                if _intersection_over_union(boxes, row, other) > LEAST_OVERLAP:
                    counts[row] += 1
                    counts[other] += 1
                other = grid.next[other]
        insert(grid, row, x, y)
    return counts


@step
def _intersection_over_union(boxes: Floats, a: int, b: int) -> float:
    shared, area_a, area_b = 1.0, 1.0, 1.0
    for low in range(2):
        high = low + 2
        shared *= max(min(boxes[a, high], boxes[b, high]) - max(boxes[a, low], boxes[b, low]), 0.0)
        area_a *= boxes[a, high] - boxes[a, low]
        area_b *= boxes[b, high] - boxes[b, low]
    return shared / (area_a + area_b - shared)
