"""Zones and lines, with what each remembers of every track."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from streamact.config.rules import Point
from streamact.core.arrays import Floats, grown
from streamact.core.sighting import Sighting
from streamact.rules import geometry


class Place(ABC):
    def __init__(self, points: Sequence[Point]) -> None:
        self._points = np.array(points, np.float64)
        self._state = np.zeros((0, geometry.STATE_COLUMNS))

    @abstractmethod
    def observe(self, sighting: Sighting) -> None: ...

    def _admit(self, sighting: Sighting) -> None:
        if len(sighting.born):
            if len(self._state) < len(sighting.people):
                self._state = grown(self._state, len(sighting.people))
            self._state[sighting.born] = 0
            self._state[sighting.born, geometry.SEEN] = sighting.t


class ZoneSides(Place):
    entered = False  # whether anyone did, in the last sighting

    def observe(self, sighting: Sighting) -> None:
        self._admit(sighting)
        t, slots, xy = sighting[:3]
        self.entered = geometry.follow_zone(t, slots, xy, self._points, self._state)

    def sides(self) -> Floats:
        """Return, by slot, a number that is positive for the tracks inside."""
        return self._state[:, geometry.SIDE]

    def holds(self, point: Point, held_before: bool) -> bool:
        """Test a point that is no track, such as a group's centre."""
        return geometry.depth(*point, self._points) >= (-geometry.MARGIN if held_before else 0)


class LineSides(Place):
    crossings: Sequence[tuple[int, str]] = ()  # slot and direction, in the last sighting

    def observe(self, sighting: Sighting) -> None:
        self._admit(sighting)
        t, slots, xy = sighting[:3]
        rows = np.empty(len(slots), np.int64)
        count = geometry.follow_line(t, slots, xy, self._points, self._state, rows)
        self.crossings = [
            (slot, "right-to-left" if self._state[slot, geometry.SIDE] > 0 else "left-to-right")
            for slot in slots[rows[:count]].tolist()
        ]
