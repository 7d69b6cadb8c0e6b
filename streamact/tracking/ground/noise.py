"""How far off a position on the ground may be, given the box that it comes from."""

import numpy as np

from streamact.core.arrays import Floats

# The standard deviation of a box's foot point, as a share of the box's height.
WOBBLE_ACROSS, WOBBLE_DOWN = 0.02, 0.03


def box_noise(ground: Floats, boxes: Floats) -> Floats:
    """Carry each box's wobble through the homography. Returns (n, 3): xx, xy and yy, in m²."""
    across, down, origin = ground.T[:, :, None]
    with np.errstate(all="ignore"):
        x, y, w = across * (boxes[:, 0] + boxes[:, 2]) / 2 + down * boxes[:, 3] + origin
        scale = (boxes[:, 3] - boxes[:, 1]) / w**2
        ax, ay = (across[:2] * w - across[2] * np.array([x, y])) * scale * WOBBLE_ACROSS
        dx, dy = (down[:2] * w - down[2] * np.array([x, y])) * scale * WOBBLE_DOWN
        noise = np.column_stack([ax * ax + dx * dx, ax * ay + dx * dy, ay * ay + dy * dy])
    return np.nan_to_num(noise, posinf=0, neginf=0)
