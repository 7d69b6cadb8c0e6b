"""Stills the jitter of feet that are seen from a low angle.

A box's lower edge wobbles by a few hundredths of its height. Far from a low camera that is a metre
in depth, and a walker seems to run to and fro. So that edge is averaged over time, for so long
that a walker lags by less than the wobble. Feet that are seen from a steeper angle are left alone.
"""

import math
from itertools import repeat
from typing import Any

import numpy as np

from streamact.core.arrays import Floats
from streamact.core.message import Ids

_HARMLESS = 0.25  # metres of wobble
_PACE = 1.3  # m/s
_LONGEST_AVERAGE = 1.0  # seconds
_LEAP = 0.3  # of a box's height; a larger step is for the engine to judge


class FootSmoother:
    def __init__(self) -> None:
        self._t = -math.inf
        self._edges: dict[Any, float] = {}

    def lower_edges(self, t: float, ids: Ids, boxes: Floats, wobble: Floats) -> Floats:
        """Return each box's lower edge, averaged with that id's in the frames just before."""
        edges = boxes[:, 3]
        elapsed, self._t = t - self._t, t
        before, self._edges = self._edges, {}
        if wobble.max() <= _HARMLESS:
            return edges
        names = ids if isinstance(ids, list) else ids.tolist()
        with np.errstate(all="ignore"):
            span = np.clip((wobble - _HARMLESS) / _PACE, 0, _LONGEST_AVERAGE)
            back = np.fromiter(map(before.get, names, repeat(math.nan)), float, len(edges)) - edges
            near = (np.abs(back) < _LEAP * (edges - boxes[:, 1])) & (span > 0) & (elapsed > 0)
            edges = np.where(near, edges + back * span / (span + elapsed), edges)
        self._edges = dict(zip(names, edges.tolist(), strict=True))
        return edges
