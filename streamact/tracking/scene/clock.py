"""The time of a scene whose cameras each have their own delay, and may die."""

import math
from collections.abc import Iterable
from enum import Enum, auto

LONGEST_LAG = 3.0  # seconds; an older frame says too little of where people are now
RESET_AFTER = 1.0  # seconds of a lagging camera's frames, with none from any other


class Timing(Enum):
    IN_STEP = auto()
    TOO_LATE = auto()
    RESET = auto()


class SceneClock:
    """Follows the camera that is furthest on, so that no other can hold the scene up."""

    def __init__(self, cameras: Iterable[str]) -> None:
        self.now = math.nan
        self._heard = dict.fromkeys(cameras, math.nan)  # the scene's time at each one's last frame
        self._lagging: dict[str, tuple[float, float]] = {}  # its time and ours, when ours stopped

    def admit(self, camera: str, t: float) -> Timing:
        timing = Timing.IN_STEP
        if t < self.now - LONGEST_LAG:
            if self._lagging.get(camera, (t, math.nan))[1] != self.now:
                self._lagging[camera] = t, self.now
            if t - self._lagging[camera][0] < RESET_AFTER:
                self._heard[camera] = self.now
                return Timing.TOO_LATE
            timing, self.now = Timing.RESET, math.nan
        if math.isnan(self.now):
            self.now, self._heard = t, dict.fromkeys(self._heard, t)
        self._lagging.pop(camera, None)
        self.now = self._heard[camera] = max(self.now, t)
        return timing

    def silences(self) -> dict[str, float]:
        """Return how long each camera has sent nothing, while others have."""
        return {name: self.now - t for name, t in self._heard.items() if t < self.now}
