"""Sums over time, in bars that widen as the span grows, so that memory stays bounded."""

import math
from collections import defaultdict
from collections.abc import Hashable

MOST_BARS = 60
# Each width divides the next, in seconds. After a day they double.
_WIDTHS = (5, 10, 30, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 86400)


class Timeline:
    def __init__(self) -> None:
        self.width = _WIDTHS[0]
        self.start, self.end = math.inf, -math.inf  # of all that has been added
        self._sums: dict[Hashable, dict[int, float]] = defaultdict(dict)
        self._peaks: dict[Hashable, dict[int, float]] = defaultdict(dict)

    @property
    def bars(self) -> range:
        """Bar n starts at n times the width."""
        if self.start > self.end:
            return range(0)
        first = int(self.start // self.width)
        return range(first, max(math.ceil(self.end / self.width), first + 1))

    def cover(self, start: float, end: float, narrowest: float = 0) -> None:
        """Make room for a stretch of time. Call it before adding anything in that stretch."""
        self.start, self.end = min(self.start, start), max(self.end, end)
        while self.width < narrowest or self.end - self.start > MOST_BARS * self.width:
            self._widen(next((width for width in _WIDTHS if width > self.width), 2 * self.width))

    def add(self, series: Hashable, t: float, amount: float) -> None:
        sums, bar = self._sums[series], int(t // self.width)
        sums[bar] = sums.get(bar, 0) + amount

    def add_peak(self, series: Hashable, t: float, value: float) -> None:
        peaks, bar = self._peaks[series], int(t // self.width)
        peaks[bar] = max(peaks.get(bar, 0), value)

    def add_seconds(self, series: Hashable, start: float, end: float) -> None:
        """Give each bar its share of a stretch of time."""
        while start < end:
            until = min(end, (start // self.width + 1) * self.width)
            self.add(series, start, until - start)
            start = until

    def values(self, series: Hashable) -> list[float]:
        found = self._sums.get(series) or self._peaks.get(series) or {}
        return [found.get(bar, 0) for bar in self.bars]

    def seconds(self) -> list[float]:
        """Return how much of each bar is covered, which is less at either end."""
        width = self.width
        return [min(self.end, (n + 1) * width) - max(self.start, n * width) for n in self.bars]

    def _widen(self, width: int) -> None:
        sums, peaks, old = self._sums, self._peaks, self.width
        self._sums, self._peaks, self.width = defaultdict(dict), defaultdict(dict), width
        for held, add in ((sums, self.add), (peaks, self.add_peak)):
            for series, bars in held.items():
                for bar, value in bars.items():
                    add(series, bar * old, value)
