"""What the benchmarks share: a crowd of any size, the reference to beat, and a stopwatch.

python -m benchmarks.harness      # what the reference costs on this machine
"""

import time
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np
from scipy.stats import gamma
from sklearn.cluster import DBSCAN

from streamact.core.arrays import Floats, Ints, grown
from streamact.core.frame import Frame, TrackId
from streamact.simulation import Scene, simulate

FPS = 25
NOISE = 0.03
SETTLING_SECONDS = 10.0


def crowd(people: int, seconds: float = 30.0, seed: int = 0) -> Scene:
    """Return a busy campus with about `people` in view, as a camera's tracker would send it."""
    return simulate("crowd", seed, FPS, NOISE, people=people, seconds=seconds)


def cpu_seconds[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def frame_seconds(push: Callable[[Frame], object], frames: Iterable[Frame]) -> Floats:
    """Push every frame, and return the CPU time of those that come once the window has filled."""
    spent = []
    for frame in frames:
        began = time.process_time()
        push(frame)
        if frame.t >= SETTLING_SECONDS:
            spent.append(time.process_time() - began)
    return np.array(spent)


class Reference:
    """The detectors alone, as one would write them with scikit-learn and numpy.

    DBSCAN on position and velocity finds groups, and a Gamma-speed HMM filters gaits. There is no
    tree, no route and no event, and nobody is ever forgotten.
    """

    RADIUS = 1.2
    VELOCITY_WEIGHT = 2.0  # seconds
    VELOCITY_SPAN = 1.6  # seconds
    SECONDS_PER_GAIT = 4.0
    SECONDS_PER_OBSERVATION = 0.4
    SHAPES = np.array([1.0, 5.0, 30.0])
    SCALES = np.array([0.12, 1.2, 3.6]) / SHAPES
    LOG_NORMALISER = gamma.logpdf(1, SHAPES, scale=SCALES) + 1 / SCALES

    def __init__(self) -> None:
        self._dbscan = DBSCAN(self.RADIUS, min_samples=2)
        self._row_of: dict[TrackId, int] = {}
        self._earlier = np.empty((0, 3))  # t, x and y of each person, VELOCITY_SPAN ago
        self._gaits = np.empty((0, 3))
        self._window: deque[tuple[Ints, Floats]] = deque()
        self._t = 0.0

    def push(self, frame: Frame) -> tuple[Ints, Ints]:
        """Return each person's cluster (-1 if alone) and gait (STAND 0, WALK 1, RUN 2)."""
        xy = np.asarray(frame.xy)
        now = np.column_stack([np.full(len(xy), frame.t), xy])
        rows = self._rows(np.asarray(frame.ids).tolist(), now)
        self._window.append((rows, now))
        while frame.t - self._window[0][1][0, 0] > self.VELOCITY_SPAN - 1e-6:
            old_rows, then = self._window.popleft()
            self._earlier[old_rows] = then
        moved = now - self._earlier[rows]
        velocity = moved[:, 1:] / np.maximum(moved[:, :1], 0.2)
        clusters = self._dbscan.fit_predict(np.hstack([xy, self.VELOCITY_WEIGHT * velocity]))

        elapsed, self._t = frame.t - self._t, frame.t
        speed = np.linalg.norm(velocity, axis=1, keepdims=True).clip(0.01, 8)
        evidence = self.LOG_NORMALISER + (self.SHAPES - 1) * np.log(speed) - speed / self.SCALES
        weight = min(elapsed / self.SECONDS_PER_OBSERVATION, 1) * (moved[:, :1] > 0)
        kept = np.exp(-elapsed / self.SECONDS_PER_GAIT)
        gaits = (kept * self._gaits[rows] + (1 - kept) / 3) * np.exp(weight * evidence)
        self._gaits[rows] = gaits / gaits.sum(axis=1, keepdims=True)
        return clusters, gaits.argmax(axis=1)

    def _rows(self, ids: list[TrackId], now: Floats) -> Ints:
        known = len(self._row_of)
        rows = np.array([self._row_of.setdefault(id, len(self._row_of)) for id in ids])
        if len(self._row_of) > known:
            self._earlier = np.concatenate([self._earlier, now[rows >= known]])
            self._gaits = grown(self._gaits, len(self._row_of), (0.3, 0.6, 0.1))
        return rows


if __name__ == "__main__":
    for size in (10, 100, 1000):
        cost = frame_seconds(Reference().push, crowd(size, 20).frames()).mean()
        print(f"{size:6} people: {cost * 1e3:.2f} ms a frame")
