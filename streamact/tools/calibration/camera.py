"""Estimates where the ground is, from how tall people look and how fast they walk.

Box heights shrink towards the horizon, which fixes the horizon and, given a person's height, the
scale across the picture. They hardly tell the focal length, which stretches the ground in depth.
Walking does, because people walk as fast towards a camera as across it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from streamact.core.arrays import Floats, Ints
from streamact.core.errors import Refusal
from streamact.core.homography import to_ground

PERSON_HEIGHT = 1.7  # m
WALKING_SPEED = 1.3  # m/s

# Standard deviations, as natural logarithms of a ratio unless in radians.
_HEIGHT_BETWEEN_PEOPLE = 0.06
_HEIGHT_WITHIN_TRACK = 0.05
_SPEED_BETWEEN_STRIDES = 0.25
_FIELD_OF_VIEW = 0.8
_ROLL = 0.03

_USUAL_FIELD_OF_VIEW = 60.0  # degrees
_STRIDE_SECONDS = 1.0  # boxes are averaged over this long, to still their jitter
_SLOWEST_WALK = 0.35  # body heights a second
_FEWEST_TRACKS = 3
_MOST_TRACKS = 500
_MOST_STRIDES = 30  # of one track
_EDGE_PIXELS = 2.0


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


class Calibration(NamedTuple):
    camera: Camera
    tracks: int
    walkers: int
    height_error: float  # the median share by which a box differs from a standard person's


class _Strides(NamedTuple):
    """Each track's boxes, averaged over one stride after another."""

    track: Ints
    t: Floats
    feet: Floats  # (n, 2) pixels
    height: Floats  # pixels


def estimate_camera(
    tracks: Sequence[Floats],
    size: tuple[float, float],
    field_of_view: float | None = None,
    person_height: float = PERSON_HEIGHT,
) -> Calibration:
    """Fit a camera to tracks whose rows are `t, left, top, right, bottom`, in time order."""
    strides = _strides(tracks, size)
    counts = np.bincount(strides.track)
    if len(counts) < _FEWEST_TRACKS:
        raise Refusal(
            f"only {len(counts)} tracks have whole boxes, and at least {_FEWEST_TRACKS} are needed"
        )
    usual_focal = size[0] / 2 / math.tan(math.radians(field_of_view or _USUAL_FIELD_OF_VIEW) / 2)
    steps = np.flatnonzero(np.diff(strides.track) == 0)
    seconds = strides.t[steps + 1] - strides.t[steps]

    def camera_of(values: Floats) -> Camera:
        zoom, horizon, roll, log_height = values
        focal = usual_focal * (1 if field_of_view else math.exp(zoom))
        # Tilt is measured by where it puts the horizon, which a change of zoom must not move.
        tilt = math.atan2(math.sinh(horizon) * usual_focal, focal)
        return Camera(size, focal, tilt, roll, math.exp(log_height))

    def speeds(camera: Camera) -> Floats:
        ground, _ = to_ground(camera.homography(), strides.feet)
        return np.linalg.norm(ground[steps + 1] - ground[steps], axis=1) / seconds

    def misfit(values: Floats, walking: Ints) -> Floats:
        camera = camera_of(values)
        errors = _height_errors(camera, strides, person_height)
        of_track = np.bincount(strides.track, errors) / counts
        # One person's strides are far from independent, so they share out that person's weight.
        walker = strides.track[steps[walking]]
        share = np.bincount(walker)[walker] ** -0.25
        pace = np.log(np.maximum(speeds(camera)[walking], 1e-6) / WALKING_SPEED)
        return np.concatenate(
            [
                of_track / _HEIGHT_BETWEEN_PEOPLE,
                (errors - of_track[strides.track]) / _HEIGHT_WITHIN_TRACK,
                pace * share / _SPEED_BETWEEN_STRIDES,
                [values[0] / _FIELD_OF_VIEW, values[2] / _ROLL],
            ]
        )

    def fit(start: Floats, walking: Ints) -> tuple[float, Floats]:
        bounds = ([-2, -1, -0.5, -1.5], [3, 4, 0.5, 5])
        best = least_squares(misfit, start, bounds=bounds, loss="soft_l1", args=(walking,))
        return best.cost, best.x

    walking = np.empty(0, np.int64)
    starts = [np.array([0, horizon, 0, 0.7 + horizon]) for horizon in (0.1, 0.4, 0.8, 1.5)]
    values = min((fit(start, walking) for start in starts), key=lambda found: found[0])[1]
    for _ in range(3):  # who counts as walking depends on the camera
        pace = speeds(camera_of(values)) / person_height
        walking = np.flatnonzero((pace > _SLOWEST_WALK) & (seconds < 2 * _STRIDE_SECONDS))
        values = fit(values, walking)[1]
    camera = camera_of(values)
    error = float(np.median(np.abs(_height_errors(camera, strides, person_height))))
    return Calibration(camera, len(counts), len(set(strides.track[steps[walking]])), error)


def _height_errors(camera: Camera, strides: _Strides, person_height: float) -> Floats:
    """Compare each box with a person standing at its feet, as the log of a ratio."""
    projection = camera.projection()
    feet = np.column_stack([strides.feet, np.ones(len(strides.feet))])
    nearness = feet @ camera.homography()[2]  # one over depth; negative beyond the horizon
    head = feet + person_height * nearness[:, None] * projection[:, 2]
    expected = feet[:, 1] - head[:, 1] / np.maximum(head[:, 2], 1e-3)
    # Linear below a tenth, so that feet beyond the horizon still pull it the right way.
    ratio = expected / strides.height
    return np.log(np.maximum(ratio, 0.1)) + np.minimum(ratio - 0.1, 0) * 10


def _strides(tracks: Sequence[Floats], size: tuple[float, float]) -> _Strides:
    rows: list[Floats] = []
    for track in tracks[:: len(tracks) // _MOST_TRACKS + 1]:
        t, left, top, right, bottom = track.T
        # A box that the picture's edge has cut is not a person's height.
        margin = np.minimum.reduce([left, top, size[0] - right, size[1] - bottom])
        whole = (margin > _EDGE_PIXELS) & (bottom > top)
        values = np.column_stack([t, (left + right) / 2, bottom, bottom - top])[whole]
        if len(values):
            stride = (values[:, 0] - values[0, 0]) // _STRIDE_SECONDS
            parts = np.split(values, np.flatnonzero(np.diff(stride)) + 1)[:_MOST_STRIDES]
            rows.append(np.array([[len(rows), *part.mean(axis=0)] for part in parts]))
    table = np.concatenate([np.empty((0, 5)), *rows])
    return _Strides(table[:, 0].astype(np.int64), table[:, 1], table[:, 2:4], table[:, 4])
