"""A camera above flat ground."""

import math
from dataclasses import dataclass

import numpy as np

from streamact.core.arrays import Floats


@dataclass(frozen=True)
class Camera:
    """A pinhole above the ground's origin. Ground x runs to its right, and y away from it."""

    size: tuple[float, float]  # of the picture, in pixels
    focal: float  # pixels
    tilt: float  # radians below the horizontal
    roll: float
    height: float  # metres

    @property
    def field_of_view(self) -> float:
        """The horizontal angle, in degrees."""
        return math.degrees(2 * math.atan(self.size[0] / 2 / self.focal))

    def projection(self) -> Floats:
        """Return the 3x4 matrix from (x, y, z, 1) to pixels."""
        sin, cos = math.sin(self.tilt), math.cos(self.tilt)
        axes = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])
        sin, cos = math.sin(self.roll), math.cos(self.roll)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        (width, height), focal = self.size, self.focal
        lens = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        return lens @ turn @ axes @ np.column_stack([np.eye(3), [0, 0, -self.height]])

    def homography(self) -> Floats:
        """Return the matrix from pixels to the ground, positive on the ground's side."""
        return np.linalg.inv(self.projection()[:, [0, 1, 3]]).astype(np.float64)
