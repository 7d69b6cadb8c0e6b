"""Where people put themselves. A point is a complex number x + iy, in metres."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from streamact.core.arrays import AnyArray

ELBOW_ROOM = 0.8  # between neighbours in a ring
FALLING_IN = 2.5  # metres walked while taking up a formation, or leaving it
_RING = np.exp(2j * np.pi * np.arange(48) / 48)


def anywhere(rng: Generator, nearest: float, farthest: float) -> complex:
    """Return a displacement in any direction."""
    return complex(rng.uniform(nearest, farthest) * np.exp(2j * np.pi * rng.random()))


def turned(rng: Generator, heading: complex, most: float) -> complex:
    """Return a unit vector within `most` radians of `heading`."""
    return complex(heading / abs(heading) * np.exp(1j * rng.uniform(-most, most)))


def curve(rng: Generator, start: complex, via: Sequence[complex], goal: complex) -> AnyArray:
    """Return points under a metre apart on a Bezier curve. With no `via`, it bows a little."""
    via = via or [start + (goal - start) * complex(0.5, rng.normal(0, 0.1))]
    controls = np.array([start, *via, goal])
    along = np.linspace(0, 1, int(1.5 * np.abs(np.diff(controls)).sum()) + 3)
    points = controls[:, None]
    while len(points) > 1:
        points = points[:-1] * (1 - along) + points[1:] * along
    return points[0]


def formation(rng: Generator, size: int) -> AnyArray:
    """Return places from right to left for a group that heads along +x.

    Up to three walk abreast, and more in two ranks.
    """
    spacing = rng.uniform(0.65, 0.85)
    order = np.arange(size)
    if size <= 3:
        places = 1j * spacing * order + rng.normal(0, 0.1, size)
    else:
        places = 0.5j * spacing * order + rng.uniform(0.85, 1.1) * (order % 2)
    return places - places.mean()


def lanes(rng: Generator, path: AnyArray, starts: AnyArray, ends: AnyArray | None) -> AnyArray:
    """Return a path for each member of a group whose centre follows `path`.

    They fall in from `starts`, and fan out to `ends` if there are any. Nobody crosses a
    companion's way: the member on the left keeps to the left and takes the place on the left.
    """
    steps = np.diff(path)
    heading = np.append(steps, steps[-1])
    heading /= np.abs(heading)
    walked = np.append(0, np.abs(steps).cumsum())
    blend = min(FALLING_IN, walked[-1] / 2)
    side = np.argsort(np.argsort((starts / heading[0]).imag))
    offsets = formation(rng, len(starts))[side, None] * heading
    offsets += (starts[:, None] - path[0] - offsets) * np.maximum(1 - walked / blend, 0)
    if ends is not None:
        ends = ends[np.argsort((ends / heading[-1]).imag)][side]
        nearly = np.maximum(1 - (walked[-1] - walked) / blend, 0)
        offsets += (ends[:, None] - path[-1] - offsets) * nearly
    return path + offsets


def ring_radius(size: int) -> float:
    return 0.27 + 0.11 * size


def ring_place(centre: complex, size: int, taken: Sequence[complex], coming: complex) -> complex:
    """Return the free place, in a ring made for `size` people, that is nearest to `coming`."""
    places = centre + ring_radius(size) * _RING
    room = np.abs(places[:, None] - np.array(taken)).min(axis=1, initial=ELBOW_ROOM)
    return complex(places[np.argmax(100 * room - np.abs(places - coming))])
