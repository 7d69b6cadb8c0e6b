"""Homographies from the picture to the ground plane.

A homography means the same when negated, yet only one side of its horizon is ground. The
matrices returned here are signed so that the third coordinate is positive on that side.
"""

import numpy as np

from streamact.core.arrays import Bools, Floats
from streamact.core.errors import Refusal

# This near the horizon, one pixel of jitter moves a point by a fifth of its distance.
HORIZON_MARGIN_PIXELS = 5.0
MOST_PAIRS = 500
_WORST_MISFIT = 0.25  # of the points' spread on the ground

# Below the horizon of an upright camera, yet nearer than that of one that looks steeply down.
_GROUND_PIXEL = np.array([640.0, 1500.0, 1.0])


def to_ground(matrix: Floats, pixels: Floats) -> tuple[Floats, Bools]:
    """Return the (n, 2) ground positions, and which pixels are at or beyond the horizon."""
    with np.errstate(all="ignore"):
        mapped = pixels @ matrix[:, :2].T + matrix[:, 2]
        beyond = mapped[:, 2] < HORIZON_MARGIN_PIXELS * np.hypot(matrix[2, 0], matrix[2, 1])
        return mapped[:, :2] / mapped[:, 2:], beyond


def facing_the_ground(matrix: Floats) -> Floats:
    """Check a homography from elsewhere, and choose its sign."""
    # Rows and columns differ in unit, so compare the determinant with its own terms.
    terms = np.abs(matrix[0]) @ np.abs(np.roll(matrix[1], 1) * np.roll(matrix[2], 2))
    if not abs(np.linalg.det(matrix)) > 1e-12 * terms:
        raise Refusal("the homography is singular: it maps the whole picture to a line")
    return matrix if matrix[2] @ _GROUND_PIXEL > 0 else -matrix


def fit_homography(pixels: Floats, metres: Floats) -> Floats:
    """Fit four or more point pairs by the normalised direct linear transform."""
    from_pixels, from_metres = _normaliser(pixels), _normaliser(metres)
    source = np.column_stack([pixels, np.ones(len(pixels))])
    p = source @ from_pixels.T
    q = np.column_stack([metres, np.ones(len(metres))]) @ from_metres.T
    zeros = np.zeros_like(p)
    equations = np.block([[p, zeros, -q[:, :1] * p], [zeros, p, -q[:, 1:2] * p]])
    _, spread, directions = np.linalg.svd(equations)
    solution = directions[-1].reshape(3, 3)
    if spread[7] < 1e-6 * spread[0] or np.linalg.cond(solution) > 1e6:
        raise Refusal("the points fix no plane: four of them must have no three on one line")
    matrix = np.linalg.solve(from_metres, solution @ from_pixels)
    sides = np.sign(source @ matrix[2])
    if np.ptp(sides):
        raise Refusal("the points put the horizon between them: two pairs may be swapped")
    misfits = np.linalg.norm(to_ground(matrix, pixels)[0] - metres, axis=1)
    if misfits.max() * from_metres[0, 0] > _WORST_MISFIT:
        raise Refusal(
            f"the points do not lie on one plane: pair {misfits.argmax() + 1} is "
            f"{misfits.max():.1f} m off"
        )
    return matrix * sides[0]


def _normaliser(points: Floats) -> Floats:
    centre = points.mean(axis=0)
    size = float(np.abs(points - centre).mean()) or 1.0
    return np.array([[1, 0, -centre[0]], [0, 1, -centre[1]], [0, 0, size]]) / size
