"""Notices, from how tracks move, that a feed's positions cannot be people's in metres."""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import combinations
from statistics import median
from typing import Any, Literal

import numpy as np

from streamact.core.arrays import Bools, Floats
from streamact.core.limits import FASTEST_CROWD, SLOWEST_MOVING
from streamact.core.message import BadMessage, Ids

type Verdict = Literal["plausible", "fast", "pixels", "millimetres", "degrees"]

HOW_TO_CALIBRATE = (
    "give the feed a `homography`, `points` or `scale` in the site file (for a file, also "
    "--homography or --scale); `streamact calibrate` estimates one from people's boxes"
)
_REFUSALS = {
    "pixels": "positions look like pixels or centimetres, not metres ({sign}): "
    f"{HOW_TO_CALIBRATE}; for centimetres give --unit cm or a scale of 0.01",
    "millimetres": "positions look like millimetres, not metres ({sign}): "
    "give --unit mm, or the feed a `scale` of 0.001 in the site file",
    "degrees": "positions look like degrees of longitude and latitude, not metres ({sign}): "
    "head a table's columns lon,lat or give --unit deg, and project a live feed to metres",
}

_STRIDE_SECONDS = 0.5  # long enough for a tracker's jitter not to count as speed
_ROWS_PER_STRIDE = 32  # Looking at no more keeps the cost the same in any crowd.
_ROWS_WHEN_CALM = 3  # Once people have walked as people do, a glance is enough to see a change.
_CALM_STRIDES = 32
_MOST_TRACKS = 256
_MEMORY = 128  # measurements of each kind, of all tracks together
_ENOUGH = 4  # measurements to judge by
_SETTLED_SECONDS = 30.0  # of mere speed, after which a feed is taken to be traffic

_FASTEST_PERSON = 10.0  # m/s, a sprinter
_FASTEST_VEHICLE = 55.0  # m/s, 200 km/h
_HARDEST_SWERVE = 6.0  # m/s², which traffic does not keep up
_FASTEST_IN_PIXELS = 500.0  # a second; a walker does 1,300 in millimetres
_PICTURE = (100.0, 1e4)  # the range of a picture's largest coordinate
_MAP = 1e6  # Only a map projection has larger coordinates.
_LEAST_WOBBLE = 0.9  # a pixel, near enough
_REVERSALS = 0.2  # the share of steps that turn back; a walker has none and pure noise 0.7
_SEATS_APART = 20.0  # pixels
_FASTEST_IN_DEGREES = 5e-4  # a second, which is 55 m/s
_CITY_IN_DEGREES = 0.1


@dataclass(slots=True)
class _Track:
    place: complex
    step: complex = 0j  # the last one that went anywhere
    strides: deque[tuple[float, complex]] = field(default_factory=lambda: deque(maxlen=5))


class UnitCheck:
    """Walkers seen in pixels either outrun traffic, or turn and stop as no vehicle can.

    What is merely faster than people may be vehicles in metres, and is only called `fast`. People
    who sit show pixels by their wobble, and degrees show by how little anything moves.
    """

    def __init__(self) -> None:
        self.verdict: Verdict = "plausible"
        self._sign = ""  # what the verdict rests on
        self._stride_began, self._rows_left = math.nan, 0
        self._fast_seconds = 0.0
        self._may_be_degrees = True
        self._tracks: dict[Any, _Track] = {}
        self._speeds: deque[float] = deque(maxlen=_MEMORY)
        self._swerves: deque[float] = deque(maxlen=_MEMORY)
        self._reach: deque[float] = deque(maxlen=_MEMORY)
        self._reversals: deque[bool] = deque(maxlen=_MEMORY)  # of steps that could be a wobble
        self._calm = 0  # strides at a human pace since anything looked odd
        self._creeps = 0  # strides that went somewhere, though slowly enough for degrees

    def check(self, t: float, ids: Ids, xy: Floats, is_person: Bools | None) -> str | None:
        """Raise `BadMessage` if positions are not metres. Return a doubt that falls short of it."""
        if not 0 <= t - self._stride_began < _STRIDE_SECONDS:
            self._stride_began = t
            self._rows_left = _ROWS_WHEN_CALM if self._calm > _CALM_STRIDES else _ROWS_PER_STRIDE
            self._fast_seconds += _STRIDE_SECONDS * (self.verdict == "fast")
        if self._rows_left and math.isfinite(t):
            rows = np.arange(len(ids)) if is_person is None else np.flatnonzero(is_person)
            rows = rows[: self._rows_left]
            self._rows_left -= len(rows)
            places = zip(rows.tolist(), xy[rows].tolist(), strict=True)
            strides = sum(self._observe(t, ids[row], complex(x, y)) for row, (x, y) in places)
            if strides and (self._calm <= _CALM_STRIDES or self.verdict != "plausible"):
                self.verdict = self._judge(known_people=is_person is not None)
        if self.verdict == "plausible":
            return None
        if refusal := _REFUSALS.get(self.verdict):
            advice = f"{refusal.format(sign=self._sign)}; a scale of 1 says that they are metres"
            raise BadMessage(self.verdict, advice)
        return (
            f"{self._sign}, faster than people: if they are vehicles, give them a class; "
            f"if positions are pixels, {HOW_TO_CALIBRATE}"
        )

    def _observe(self, t: float, id: Any, place: complex) -> bool:
        """Return whether the row completes one of its track's strides."""
        # Some sensors report an empty slot at the origin.
        if isinstance(id, list | dict | None) or id == -1 or not 0 < _size(place) < 1e9:
            return False
        if (track := self._tracks.get(id)) is None or t < track.strides[-1][0]:
            if len(self._tracks) == _MOST_TRACKS:
                del self._tracks[next(iter(self._tracks))]
            self._tracks[id] = track = _Track(place)
            track.strides.append((t, place))
        if step := place - track.place:
            turns_back = (step * track.step.conjugate()).real < 0
            self._reversals.append(turns_back and abs(step) > _LEAST_WOBBLE)
            self._calm *= not self._reversals[-1]
            track.place, track.step = place, step
        if t - track.strides[-1][0] < _STRIDE_SECONDS:
            return False
        track.strides.append((t, place))
        self._measure(list(track.strides))
        return True

    def _measure(self, strides: list[tuple[float, complex]]) -> None:
        def velocity(first: int, last: int) -> complex:
            return (strides[last][1] - strides[first][1]) / (strides[last][0] - strides[first][0])

        speed, reach = abs(velocity(-2, -1)), _size(strides[-1][1])
        self._may_be_degrees &= speed < _FASTEST_IN_DEGREES and 1 < reach <= 180
        self._creeps += speed > 0
        # Ids that change hands make one stride fast, so only the slower of two counts.
        if len(strides) > 2 and (speed := min(speed, abs(velocity(-3, -2)))) > SLOWEST_MOVING:
            is_odd = speed > FASTEST_CROWD or self.verdict != "plausible"
            self._calm = 0 if is_odd else self._calm + 1
            self._speeds.append(speed)
            self._reach.append(reach)
            if speed > _FASTEST_PERSON and len(strides) == 5:
                seconds = strides[4][0] - strides[2][0]
                self._swerves.append(abs(velocity(2, 4) - velocity(0, 2)) / seconds)

    def _judge(self, known_people: bool) -> Verdict:
        places = [track.place for track in self._tracks.values()]
        if self._may_be_degrees and self._look_like_degrees(places):
            self._sign = f"they stay near {places[0].real:.2f}, {places[0].imag:.2f}"
            return "degrees"
        if self._wobble_like_pixels(places):
            self._sign = "people who stay in place wobble by a metre or more"
            return "pixels"
        if len(self._speeds) < _ENOUGH:
            return "plausible"
        if self.verdict in _REFUSALS and max(self._speeds) > _FASTEST_PERSON:
            return self.verdict  # A pause does not make them metres.
        speed = median(self._speeds)
        self._sign = f"tracks move at {speed:.0f} m/s"
        if speed <= _FASTEST_PERSON:
            return "fast" if speed > FASTEST_CROWD and not known_people else "plausible"
        swerving = len(self._swerves) >= 4 * _ENOUGH and median(self._swerves) > _HARDEST_SWERVE
        swerving &= self._fast_seconds < _SETTLED_SECONDS
        impossible = known_people or swerving or speed > _FASTEST_VEHICLE
        if not impossible or not _PICTURE[0] < max(self._reach) < _MAP:
            return "fast"
        return "millimetres" if speed > _FASTEST_IN_PIXELS else "pixels"

    def _look_like_degrees(self, places: list[complex]) -> bool:
        """In metres, two people would share a spot, or one would creep for ten seconds."""
        spread = max(abs(place - places[0]) for place in places)
        return 0 < spread < _CITY_IN_DEGREES or self._creeps * _STRIDE_SECONDS >= 10

    def _wobble_like_pixels(self, places: list[complex]) -> bool:
        """A radio tag wobbles as much in metres, but not in whole numbers or so far from others."""
        steps = len(self._reversals)
        if steps < 4 * _ENOUGH or sum(self._reversals) < _REVERSALS * steps:
            return False
        places = places[-_ROWS_PER_STRIDE:]
        whole = all(place.real % 1 == place.imag % 1 == 0 for place in places)
        closest = min((abs(a - b) for a, b in combinations(places, 2)), default=0)
        in_picture = _PICTURE[0] < max(map(_size, places)) < _PICTURE[1]
        return in_picture and (whole or closest > _SEATS_APART)


def _size(place: complex) -> float:
    """Return the larger coordinate, or NaN if either is."""
    return math.nan if place != place else max(abs(place.real), abs(place.imag))
