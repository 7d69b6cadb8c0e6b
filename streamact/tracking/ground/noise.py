"""How far off a position on the ground may be, given the box that it comes from."""

from math import isfinite

from streamact.core.arrays import Floats
from streamact.core.compiled.jit import kernel

# The standard deviation of a box's foot point, as a share of the box's height.
WOBBLE_ACROSS, WOBBLE_DOWN = 0.02, 0.03


@kernel
def carry_wobble(ground: Floats, boxes: Floats, noise: Floats, in_depth: Floats) -> None:
    """Carry each box's wobble through the homography.

    `noise` receives xx, xy and yy, in m². `in_depth` receives the metres that are due to the
    lower edge alone.
    """
    for row in range(len(boxes)):
        u, v = (boxes[row, 0] + boxes[row, 2]) / 2, boxes[row, 3]
        x = ground[0, 0] * u + ground[0, 1] * v + ground[0, 2]
        y = ground[1, 0] * u + ground[1, 1] * v + ground[1, 2]
        w = ground[2, 0] * u + ground[2, 1] * v + ground[2, 2]
        scale = (v - boxes[row, 1]) / w**2
        ax = (ground[0, 0] * w - ground[2, 0] * x) * scale * WOBBLE_ACROSS
        ay = (ground[1, 0] * w - ground[2, 0] * y) * scale * WOBBLE_ACROSS
        dx = (ground[0, 1] * w - ground[2, 1] * x) * scale * WOBBLE_DOWN
        dy = (ground[1, 1] * w - ground[2, 1] * y) * scale * WOBBLE_DOWN
        if isfinite(ax * ax + ay * ay + dx * dx + dy * dy):
            noise[row, 0], noise[row, 2] = ax * ax + dx * dx, ay * ay + dy * dy
            noise[row, 1] = ax * ay + dx * dy
            in_depth[row] = (dx * dx + dy * dy) ** 0.5
