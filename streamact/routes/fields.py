"""Vector fields with space-varying switching, and one step of their forward filter.

Equations (1) to (3) of Nascimento et al., with a velocity held as a heading and a pace.
"""

import math
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import AnyArray, Floats, Ints
from streamact.core.compiled.jit import inlined
from streamact.routes.grid import Grid
from streamact.routes.steps import HEADING_X, HEADING_Y, PACE

# Noise is Student's t with three degrees of freedom, whose density needs no exponential.
FREEDOM = 3.0
_PEAK = 2 / (math.pi * math.sqrt(FREEDOM))


class Fields(NamedTuple):
    """A bank of fields, of which each route switches among K.

    Routes share all their fields when the rows of `used` are equal, and none when they are
    disjoint. State K stands for "no step yet", so row K of `switching` picks the first field.
    """

    grid: Grid
    used: Ints  # (routes, K) indices into the bank
    motion: Floats  # (nodes, bank, 3) the paper's T: heading x, heading y and pace
    spread: Floats  # (bank, 2) the paper's sigma: the scale of the noise in heading and in pace
    switching: Floats  # (nodes, routes, K + 1, K) the paper's B, from row to column

    def stored_as(self, dtype: type) -> Fields:
        """Change precision. Fitting needs double, and the live filter is faster in single."""
        return self._replace(
            motion=self.motion.astype(dtype), switching=self.switching.astype(dtype)
        )


class Local(NamedTuple):
    """The `motion` and `switching` of some fields, interpolated at one point."""

    motion: Floats
    switching: Floats


def empty_local(fields: Fields) -> Local:
    return Local(np.zeros(fields.motion.shape[1:]), np.zeros(fields.switching.shape[1:]))


@inlined
def residuals(local: Local, field: int | np.uint64, move: Floats) -> tuple[float, float]:
    """Return the squared errors of one field in a step's heading and in its pace."""
    dx, dy = (move[HEADING_X] - local.motion[field, 0], move[HEADING_Y] - local.motion[field, 1])
    dpace = move[PACE] - local.motion[field, 2]
    return dx * dx + dy * dy, dpace * dpace


@inlined
def density(squared_error: float, spread: float) -> float:
    width = FREEDOM * spread * spread
    return _PEAK * FREEDOM * spread * width / (width + squared_error) ** 2


@inlined
def forward(
    fields: Fields, local: Local, route: int, move: Floats, before: AnyArray, after: AnyArray
) -> tuple[float, float]:
    """Turn the belief over a route's K + 1 states `before` a step into the one `after` it.

    This is one factor of equation (2). Returns the density of the step's heading,
    and that of its pace given its heading.
    """
    # Unsigned indices spare every access a test for a negative one.
    count, own = np.uint64(fields.used.shape[1]), np.uint64(route)
    of_heading = of_both = 0.0
    for new in range(count):
        probability = before[count] * local.switching[own, count, new]
        for old in range(count):
            probability += before[old] * local.switching[own, old, new]
        field = np.uint64(fields.used[own, new])
        heading_error, pace_error = residuals(local, field, move)
        probability *= density(heading_error, fields.spread[field, 0])
        of_heading += probability
        after[new] = both = probability * density(pace_error, fields.spread[field, 1])
        of_both += both
    scale = 1 / of_both
    for new in range(count):
        after[new] *= scale
    after[count] = 0.0
    return of_heading, of_both / of_heading
