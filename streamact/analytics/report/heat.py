"""Where people walk and stand, in seconds for each cell of the ground."""

import math
from collections.abc import Callable

import numpy as np

from streamact.core.arrays import Bools, Floats
from streamact.core.limits import MAX_FRAME_INTERVAL

type HeatRow = tuple[int, int, float, float]  # cell x, cell y, seconds walking, seconds standing

CELL_METRES = 0.5
_SAMPLE_SECONDS = 0.35  # so that a walker is counted in about every cell on their way
_MOST_CELLS = 200_000  # five hectares
_BUFFERED = 20_000  # positions
_ROW = 2**31  # cells in a row, so that one integer names a cell


class HeatMap:
    def __init__(self) -> None:
        self._cells = np.empty(0, np.int64)  # sorted
        self._seconds = np.empty((0, 2))
        self._samples: list[tuple[Floats, Bools, float]] = []
        self._buffered = 0
        self._sampled_at = math.nan

    def follow(self, t: float, positions: Callable[[], tuple[Floats, Bools]]) -> None:
        """Call it after each frame, with `Engine.positions`. It samples when that is due."""
        if 0 <= (elapsed := t - self._sampled_at) < _SAMPLE_SECONDS:
            return
        self._sampled_at = t
        self.add(*positions(), elapsed if 0 < elapsed <= MAX_FRAME_INTERVAL else _SAMPLE_SECONDS)

    def add(self, xy: Floats, standing: Bools, seconds: float) -> None:
        if len(xy):
            self._samples.append((xy.copy(), standing.copy(), seconds))
            self._buffered += len(xy)
            if self._buffered >= _BUFFERED:
                self._sum_samples()

    def drain(self) -> list[HeatRow]:
        """Return the cells that were visited, and start afresh."""
        self._sum_samples()
        places = np.array(np.divmod(self._cells, _ROW)) - _ROW // 2
        rows = list(zip(*places.tolist(), *self._seconds.T.tolist(), strict=True))
        self._cells, self._seconds = self._cells[:0], self._seconds[:0]
        return rows

    def _sum_samples(self) -> None:
        if not self._samples:
            return
        places, flags, lengths = zip(*self._samples, strict=True)
        shifted = np.floor(np.concatenate(places) / CELL_METRES) + _ROW // 2
        x, y = shifted.clip(0, _ROW - 1).astype(np.int64).T
        standing, each = np.concatenate(flags), np.repeat(lengths, [*map(len, places)])
        seconds = np.concatenate(
            [self._seconds, np.column_stack([~standing, standing]) * each[:, None]]
        )
        cells, index = np.unique(np.concatenate([self._cells, x * _ROW + y]), return_inverse=True)
        sums = np.column_stack([np.bincount(index, column) for column in seconds.T])
        if len(cells) > _MOST_CELLS:
            busiest = np.sort(np.argsort(-sums.sum(axis=1))[:_MOST_CELLS])
            cells, sums = cells[busiest], sums[busiest]
        self._cells, self._seconds = cells, sums
        self._samples, self._buffered = [], 0
