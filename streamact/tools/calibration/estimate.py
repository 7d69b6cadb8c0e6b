"""Estimates where the ground is, from how tall people look and how fast they walk.

Box heights shrink towards the horizon, which fixes the horizon and, given a person's height, the
scale across the picture. They hardly tell the focal length, which stretches the ground in depth.
Walking does, because people walk as fast towards a camera as across it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, least_squares

from streamact.core.arrays import Floats, Ints
from streamact.core.errors import Refusal
from streamact.core.geometry.homography import to_ground
from streamact.tools.calibration.boxes import STRIDE_SECONDS, Strides, strides_of
from streamact.tools.calibration.camera import Camera
from streamact.tracking.ground.noise import WOBBLE_DOWN

PERSON_HEIGHT = 1.7  # m
WALKING_SPEED = 1.25  # m/s

# Standard deviations, as natural logarithms of a ratio unless in radians.
_HEIGHT_BETWEEN_SITES = 0.05  # Detectors draw boxes tighter or looser, too.
_HEIGHT_BETWEEN_PEOPLE = 0.06
_HEIGHT_WITHIN_TRACK = 0.05
_SPEED_BETWEEN_SITES = 0.12
_SPEED_BETWEEN_STRIDES = 0.25
_FIELD_OF_VIEW = 0.5
_ROLL = 0.03
_KNOWN_DISTANCE = 0.005
_PRIORS = (_FIELD_OF_VIEW, _ROLL, _HEIGHT_BETWEEN_SITES, _SPEED_BETWEEN_SITES, _KNOWN_DISTANCE)

_USUAL_FIELD_OF_VIEW = 60.0  # degrees
_WALK_STRIDES = 3  # Speed is measured over so many, since jitter in depth looks like walking.
_SLOWEST_WALK = 0.35  # body heights a second
_FEWEST_TRACKS = 3
_MOST_JITTER = 0.3  # m/s; far from a low camera, a box's wobble is more than this
_SURPRISING = 4.0  # standard deviations
_UNMODELLED = 0.04  # the error from lens distortion and uneven ground, which no draw shows
_SAMPLES = 100  # cameras drawn to estimate the error


class KnownDistance(NamedTuple):
    pixels: Floats  # (2, 2), two points on the ground
    metres: float


class Calibration(NamedTuple):
    camera: Camera
    tracks: int
    walkers: int
    height_error: float  # the median share by which a box differs from a standard person's
    error: float  # the standard error of a short distance where people are, as a share of it


def estimate_camera(
    tracks: Sequence[Floats],
    size: tuple[float, float],
    field_of_view: float | None = None,
    person_height: float = PERSON_HEIGHT,
    distance: KnownDistance | None = None,
) -> Calibration:
    """Fit a camera to tracks whose rows are `t, left, top, right, bottom`, in time order."""
    strides = strides_of(tracks, size)
    if (count := len(set(strides.track))) < _FEWEST_TRACKS:
        raise Refusal(
            f"only {count} tracks have whole boxes, and it takes at least {_FEWEST_TRACKS}"
        )
    model = _Model(strides, size, field_of_view, person_height)
    starts = [np.array([0, horizon, 0, 0.7 + horizon, 0, 0]) for horizon in (0.1, 0.4, 0.8, 1.5)]
    best = min(map(model.fit, starts), key=lambda found: found.cost)
    for _ in range(2):  # Who counts as walking depends on the camera.
        model.choose_walks(best.x)
        best = model.fit(best.x)
    if distance:
        if to_ground(model.camera(best.x).homography(), distance.pixels)[1].any():
            raise Refusal("the known distance has an end above the horizon that the boxes give")
        model.distance = distance
        best = model.fit(best.x)
        if max(abs(best.x[4:] / _PRIORS[2:4])) > _SURPRISING:
            raise Refusal("people could not be that size or pace: check the known distance")
    height_error = float(np.median(np.abs(model.height_errors(best.x))))
    return Calibration(model.camera(best.x), count, model.walkers, height_error, model.error(best))


class _Model:
    """The parameters are zoom, horizon, roll, the camera's height, and people's height and pace."""

    def __init__(
        self,
        strides: Strides,
        size: tuple[float, float],
        field_of_view: float | None,
        person_height: float,
    ) -> None:
        self.distance: KnownDistance | None = None
        self._strides, self._size, self._person_height = strides, size, person_height
        self._zooms = field_of_view is None
        half_view = math.radians(field_of_view or _USUAL_FIELD_OF_VIEW) / 2
        self._usual_focal = size[0] / 2 / math.tan(half_view)
        self._walks: Ints = np.empty((2, 0), np.int64)  # the first and last stride of each

    @property
    def walkers(self) -> int:
        return len(set(self._strides.track[self._walks[0]]))

    def camera(self, values: Floats) -> Camera:
        zoom, horizon, roll, log_height = values[:4]
        focal = self._usual_focal * math.exp(zoom * self._zooms)
        # Tilt is measured by where it puts the horizon, which a change of zoom must not move.
        tilt = math.atan2(math.sinh(horizon) * self._usual_focal, focal)
        return Camera(self._size, focal, tilt, roll, math.exp(log_height))

    def choose_walks(self, values: Floats) -> None:
        """Find the stretches of track that are surely walked, and not stood or wobbled."""
        track, t = self._strides.track, self._strides.t
        first = np.arange(len(track))
        last = np.minimum(first + _WALK_STRIDES, np.searchsorted(track, track, "right") - 1)
        seconds = t[last] - t[first]
        usable = (seconds > 1.4 * STRIDE_SECONDS) & (seconds < (_WALK_STRIDES + 1) * STRIDE_SECONDS)
        self._walks = np.array([first, last])[:, usable]
        ground, (_, _, feet, height) = self.camera(values).homography(), self._strides
        lowered = feet + np.outer(height, [0, WOBBLE_DOWN])
        wobble = np.linalg.norm(to_ground(ground, lowered)[0] - to_ground(ground, feet)[0], axis=1)
        is_clear = wobble[self._walks].max(axis=0) / seconds[usable] < _MOST_JITTER
        is_walked = self._speeds(values) > _SLOWEST_WALK * self._person_height
        self._walks = self._walks[:, is_clear & is_walked]

    def fit(self, start: Floats) -> OptimizeResult:
        bounds = ([-2, -1, -0.5, -1.5, -1, -1], [3, 4, 0.5, 5, 1, 1])
        return least_squares(self._misfit, start, bounds=bounds)

    def height_errors(self, values: Floats) -> Floats:
        """Compare each box with a person standing at its feet, as the log of a ratio."""
        camera, strides = self.camera(values), self._strides
        feet = np.column_stack([strides.feet, np.ones(len(strides.feet))])
        nearness = feet @ camera.homography()[2]  # one over depth; negative beyond the horizon
        tall = self._person_height * math.exp(values[4])
        head = feet + tall * nearness[:, None] * camera.projection()[:, 2]
        expected = feet[:, 1] - head[:, 1] / np.maximum(head[:, 2], 1e-3)
        # Linear below a tenth, so that feet beyond the horizon still pull it the right way.
        ratio = expected / strides.height
        return np.log(np.maximum(ratio, 0.1)) + np.minimum(ratio - 0.1, 0) * 10

    def error(self, best: OptimizeResult) -> float:
        """Draw cameras from the Laplace approximation, and see what each makes of a metre."""
        covariance = np.linalg.pinv(best.jac.T @ best.jac)
        draws = np.random.default_rng(0).multivariate_normal(best.x, covariance, _SAMPLES)
        ground = self.camera(best.x).homography()
        feet = self._strides.feet[:: len(self._strides.feet) // _SAMPLES + 1]
        ends = to_ground(ground, feet)[0] + np.eye(2)[:, None]  # a metre across, and one away
        pixels = to_ground(np.linalg.inv(ground).astype(float), ends.reshape(-1, 2))[0]
        errors = []
        for values in draws.clip(-5, 5):
            other = self.camera(values).homography()
            steps = to_ground(other, pixels)[0].reshape(ends.shape) - to_ground(other, feet)[0]
            errors.append(np.median(np.abs(np.log(np.linalg.norm(steps, axis=2))), axis=1))
        return math.sqrt(np.mean(np.square(errors)) + _UNMODELLED**2)

    def _speeds(self, values: Floats) -> Floats:
        ground, _ = to_ground(self.camera(values).homography(), self._strides.feet)
        (first, last), t = self._walks, self._strides.t
        return np.linalg.norm(ground[last] - ground[first], axis=1) / (t[last] - t[first])

    def _misfit(self, values: Floats) -> Floats:
        track, errors = self._strides.track, self.height_errors(values)
        of_track = np.bincount(track, errors) / np.bincount(track)
        # One person's strides are far from independent, so they share out that person's weight.
        walker = track[self._walks[0]]
        share = np.bincount(walker)[walker] ** -0.5
        pace = np.log(np.maximum(self._speeds(values), 1e-6) / WALKING_SPEED) - values[5]
        known = 0.0
        if self.distance:
            ends, _ = to_ground(self.camera(values).homography(), self.distance.pixels)
            known = math.log(math.dist(*ends) / self.distance.metres)
        misfit = np.concatenate(
            [
                of_track / _HEIGHT_BETWEEN_PEOPLE,
                (errors - of_track[track]) / _HEIGHT_WITHIN_TRACK,
                pace * share / _SPEED_BETWEEN_STRIDES,
            ]
        )
        # Boxes have outliers, and so get the soft L1 loss. What is known beforehand has none.
        softened = misfit * np.sqrt(2 / (1 + np.hypot(1, misfit)))
        return np.concatenate([softened, np.divide([*values[[0, 2, 4, 5]], known], _PRIORS)])
