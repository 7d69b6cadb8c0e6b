"""Finds the positions that fall in excluded zones, such as a mirror or a poster."""

import numpy as np

from streamact.config.site import Site
from streamact.core.arrays import Bools, Floats
from streamact.core.geometry.shapes import index_shapes, locate


class Exclusion:
    def __init__(self, site: Site, feed: str) -> None:
        polygons = [zone.polygon for zone in site.exclusions_for(feed)]
        self._shapes = index_shapes(polygons) if polygons else None

    def excluded(self, xy: Floats) -> Bools | None:
        """Mark the rows to skip, or return None if the feed has no excluded zone."""
        if self._shapes is None:
            return None
        usable = np.flatnonzero(np.isfinite(xy).all(axis=1))
        rows, _, depths = locate(self._shapes, xy[usable])
        marks = np.zeros(len(xy), np.bool_)
        marks[usable[rows[depths >= 0]]] = True
        return marks
