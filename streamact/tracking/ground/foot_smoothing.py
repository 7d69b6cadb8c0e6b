"""Stills the jitter of feet that are seen from a low angle.

A box's lower edge wobbles by a few hundredths of its height. Far from a low camera that is a metre
in depth, and a walker seems to run to and fro. So that edge is averaged over time, for so long
that a walker lags by less than the wobble. Feet that are seen from a steeper angle are left alone.
"""

import math
from typing import Any

import numpy as np

from streamact.core.arrays import AnyArray, Floats

_WOBBLE = 0.03  # of a box's height
_HARMLESS = 0.25  # metres of wobble
_PACE = 1.3  # m/s
_LONGEST_AVERAGE = 1.0  # seconds
_LEAP = 0.3  # of a box's height; a larger step is for the engine to judge


class FootSmoother:
    def __init__(self, ground: Floats) -> None:
        self._ground = ground
        self._t = -math.inf
        self._edges: dict[Any, float] = {}

    def lower_edges(self, t: float, ids: list[Any] | AnyArray, boxes: Floats) -> Floats:
        """Return each box's lower edge, averaged with that id's in the frames just before."""
        edges, heights = boxes[:, 3], boxes[:, 3] - boxes[:, 1]
        elapsed, self._t = t - self._t, t
        before, self._edges = self._edges, {}
        with np.errstate(all="ignore"):
            wobble = _WOBBLE * heights * self._metres_per_pixel(boxes)
            if not (wobble > _HARMLESS).any():
                return edges
            names = [*map(str, ids if isinstance(ids, list) else ids.tolist())]
            if elapsed > 0:
                span = np.clip((wobble - _HARMLESS) / _PACE, 0, _LONGEST_AVERAGE)
                back = np.array([before.get(name, math.nan) for name in names]) - edges
                near = (np.abs(back) < _LEAP * heights) & (span > 0)
                edges = np.where(near, edges + back * span / (span + elapsed), edges)
        self._edges = dict(zip(names, edges.tolist(), strict=True))
        return edges

    def _metres_per_pixel(self, boxes: Floats) -> Floats:
        """Return how far each foot moves on the ground when it moves one pixel down."""
        across, down, origin = self._ground.T[:, :, None]
        x, y, w = across * (boxes[:, 0] + boxes[:, 2]) / 2 + down * boxes[:, 3] + origin
        return np.hypot(down[0] * w - down[2] * x, down[1] * w - down[2] * y) / w**2
