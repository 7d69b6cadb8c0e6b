"""Notices, from how tracks move, that a feed's positions cannot be people's in metres."""

import math
from collections import deque
from statistics import median
from typing import Any, Literal

from streamact.core.arrays import AnyArray, Floats
from streamact.core.limits import FASTEST_CROWD, SLOWEST_MOVING

Verdict = Literal["plausible", "fast", "pixels"]

_STRIDE_SECONDS = 1.0  # long enough for a tracker's jitter not to count as speed
_WATCHED = 32  # tracks looked at in each stride
_MEMORY = 64  # strides remembered, of all tracks together
_ENOUGH = 4
_SETTLED = 30  # strides of mere speed, after which a feed is taken to be traffic

_FASTEST_PERSON = 10.0  # m/s, a sprinter
_FASTEST_VEHICLE = 55.0  # m/s, 200 km/h
_HARDEST_SWERVE = 6.0  # m/s^2, which traffic does not keep up
_SMALLEST_PICTURE = 100.0  # pixels


class UnitCheck:
    """Walkers seen in pixels either outrun traffic, or turn and stop as no vehicle can.

    What is merely faster than people may be vehicles in metres, and is only called `fast`.
    Medians keep a few id switches from deciding the matter.
    """

    def __init__(self) -> None:
        self.verdict: Verdict = "plausible"
        self.speed = 0.0
        self._t = math.nan
        self._fast_strides = 0
        self._places: dict[Any, complex] = {}
        self._velocities: dict[Any, complex] = {}
        self._speeds: deque[float] = deque(maxlen=_MEMORY)
        self._swerves: deque[float] = deque(maxlen=_MEMORY)
        self._reach: deque[float] = deque(maxlen=_MEMORY)

    def due(self, t: float) -> bool:
        return not 0 <= t - self._t < _STRIDE_SECONDS

    def observe(self, t: float, ids: list[Any] | AnyArray, xy: Floats, known_people: bool) -> None:
        places = {
            id: complex(x, y)
            for id, (x, y) in zip(ids[:_WATCHED], xy[:_WATCHED].tolist(), strict=True)
            if not isinstance(id, list | dict | None) and id != -1 and abs(x) + abs(y) < 1e9
        }
        elapsed = t - self._t
        velocities = {}
        for id, place in places.items():
            if elapsed > 0 and id in self._places:
                velocities[id] = velocity = (place - self._places[id]) / elapsed
                if abs(velocity) > SLOWEST_MOVING:
                    self._speeds.append(abs(velocity))
                    self._reach.append(max(abs(place.real), abs(place.imag)))
                if abs(velocity) > _FASTEST_PERSON and id in self._velocities:
                    self._swerves.append(abs(velocity - self._velocities[id]) / elapsed)
        self._t, self._places, self._velocities = t, places, velocities
        self.verdict = self._judge(known_people)
        self._fast_strides += self.verdict == "fast"

    def _judge(self, known_people: bool) -> Verdict:
        if len(self._speeds) < _ENOUGH:
            return "plausible"
        if self.verdict == "pixels" and max(self._speeds) > _FASTEST_PERSON:
            return "pixels"  # A pause does not make them metres.
        self.speed = median(self._speeds)
        if self.speed <= _FASTEST_PERSON:
            return "fast" if self.speed > FASTEST_CROWD and not known_people else "plausible"
        swerving = len(self._swerves) >= 2 * _ENOUGH and median(self._swerves) > _HARDEST_SWERVE
        swerving &= self._fast_strides < _SETTLED
        impossible = known_people or swerving or self.speed > _FASTEST_VEHICLE
        return "pixels" if impossible and max(self._reach) > _SMALLEST_PICTURE else "fast"
