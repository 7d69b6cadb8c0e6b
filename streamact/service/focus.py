"""The last resort under overload: follow only those who are near a place that a rule watches.

A crowd costs most by its size, however few frames show it, so dropping frames is not enough.
"""

from itertools import compress
from typing import Self

import numpy as np

from streamact.arrays import Floats
from streamact.frame import Frame
from streamact.settings.site import Site

# Metres: enough to see a meeting form, or a car on both sides of a line in thinned frames.
MARGIN = 10.0


class Focus:
    def __init__(self, places: list[Floats]) -> None:
        self._boxes = [(p.min(axis=0) - MARGIN, p.max(axis=0) + MARGIN) for p in places]

    @classmethod
    def of(cls, site: Site, feed: str) -> Self | None:
        """Return none if the feed has no rule about people, or one that needs all of them."""
        rules = [r for r in site.rules if r.feed in (None, feed) and r.kind != "silence"]
        if not rules or any(rule.route or not (rule.zone or rule.line) for rule in rules):
            return None
        zones, lines = {rule.zone for rule in rules}, {rule.line for rule in rules}
        return cls(
            [np.array(zone.polygon) for zone in site.zones if zone.name in zones]
            + [np.array(line.points) for line in site.lines if line.name in lines]
        )

    def narrow(self, frame: Frame) -> Frame:
        xy = np.reshape(frame.xy, (-1, 2))
        x, y = xy.T
        near = np.zeros(len(xy), bool)
        for (left, bottom), (right, top) in self._boxes:
            near |= (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
        is_person = None if frame.is_person is None else np.asarray(frame.is_person)[near]
        return Frame(frame.t, list(compress(frame.ids, near.tolist())), xy[near], is_person)
