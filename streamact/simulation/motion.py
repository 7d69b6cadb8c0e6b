"""From keyframes to bodies in motion, and to what a tracker makes of them.

All tracks lie end to end in one array, sampled at `RATE`, so that each effect is a single pass.
A margin at both ends of each track keeps smoothing from carrying over to the next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree

from streamact.core.arrays import AnyArray, Floats, Ints
from streamact.simulation.script import Person

RATE = 5.0
MARGIN_SECONDS = 2.0
ACCELERATION_SECONDS = 1.2
PERSONAL_SPACE = 0.62


class Motion(NamedTuple):
    points: AnyArray  # complex
    offsets: Floats  # person i at time t is at index offsets[i] + RATE * t

    def at(self, person: Ints, t: Floats) -> AnyArray:
        """Interpolate with a Catmull-Rom spline, so that velocity is continuous."""
        index = self.offsets[person] + RATE * t
        whole = index.astype(np.int64)
        u = index - whole
        a, b, c, d = (self.points[whole + shift] for shift in (-1, 0, 1, 2))
        return b + u / 2 * (c - a + u * (2 * a - 5 * b + 4 * c - d + u * (3 * (b - c) + d - a)))


def animate(people: Sequence[Person], seconds: float, rng: Generator, drift: float) -> Motion:
    """Move people between 0 and `seconds`. `drift` is the slowly varying part of tracker error."""
    ticks, tracks = zip(*(_sample(person, seconds) for person in people), strict=True)
    lengths = np.array([len(track) for track in tracks])
    offsets = lengths.cumsum() - lengths - np.array([own[0] for own in ticks], float)
    present = np.ones(lengths.sum(), bool)
    for inward in range(round(MARGIN_SECONDS * RATE)):
        present[lengths.cumsum() - lengths + inward] = False
        present[lengths.cumsum() - 1 - inward] = False

    points = _smooth(np.concatenate(tracks), ACCELERATION_SECONDS)
    walking = np.minimum(np.abs(np.gradient(points)) * RATE, 1)
    points += 0.09 * walking * _wander(rng, len(points), 5.0)  # weaving
    points += 0.03 * _wander(rng, len(points), 3.0)  # swaying, also on the spot
    for _ in range(3):
        points += _sidestep(points, np.concatenate(ticks), walking * present, present)
    return Motion(points + drift * _wander(rng, len(points), 1.2), offsets)


def _sample(person: Person, seconds: float) -> tuple[Ints, AnyArray]:
    """People come into view already under way, so the margins carry on at the same velocity."""
    times, points = np.array(person.times), np.array(person.points)
    first, last = max(times[0], 0) - MARGIN_SECONDS, min(times[-1], seconds) + MARGIN_SECONDS
    for end, inner, reach in ((0, 1, -2 * MARGIN_SECONDS), (-1, -2, 2 * MARGIN_SECONDS)):
        points[end] += reach * (points[end] - points[inner]) / (times[end] - times[inner])
        times[end] += reach
    ticks = np.arange(int(np.floor(first * RATE)), int(np.ceil(last * RATE)) + 1)
    return ticks, np.interp(ticks / RATE, times, points)


def _bell(seconds: float) -> Floats:
    return np.hanning(2 * round(seconds * RATE / 2) + 1)[1:-1]


def _smooth(values: AnyArray, seconds: float) -> AnyArray:
    bell = _bell(seconds)
    return np.convolve(values, bell / bell.sum(), "same")


def _wander(rng: Generator, size: int, seconds: float) -> AnyArray:
    """Return smooth noise with a standard deviation of 1 on each axis."""
    bell = _bell(seconds)
    white = rng.standard_normal(2 * (size + len(bell) - 1)).view(complex)
    return np.convolve(white, bell / np.linalg.norm(bell), "valid")


def _sidestep(points: AnyArray, ticks: Ints, walking: Floats, present: AnyArray) -> AnyArray:
    """Return the swerves by which walkers keep out of other people's personal space."""
    rows = np.flatnonzero(present)
    when_and_where = np.column_stack([ticks[rows], points[rows].real, points[rows].imag])
    tree = cKDTree(when_and_where, balanced_tree=False, compact_nodes=False)
    a, b = rows[tree.query_pairs(PERSONAL_SPACE, output_type="ndarray")].T
    apart = points[a] - points[b]
    passing = points[a + 1] - points[a - 1] - points[b + 1] + points[b - 1]
    # Whoever passes steps to the side; pushing along the way would only slow them down.
    sideways = 1j * np.sign(passing)
    sideways *= np.where((apart * sideways.conj()).real < 0, -1, 1)
    briskly = np.minimum(np.abs(passing) * RATE / 2, 3)
    push = (PERSONAL_SPACE - np.abs(apart)) * (0.5 * np.sign(apart) + 1.6 * briskly * sideways)
    share = 1 / np.maximum(walking[a] + walking[b], 1)
    swerve = np.zeros_like(points)
    np.add.at(swerve, a, push * share * walking[a])
    np.add.at(swerve, b, -push * share * walking[b])
    return _smooth(swerve, 3.2)
