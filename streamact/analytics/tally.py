"""What was counted at one zone or line in one stretch of time. Tallies can be added up."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

COLUMNS = ("start", "end", "feed", "place", "measure", "value")
SUMS = {
    "zone": ("entries", "visits"),
    "line": ("left-to-right", "right-to-left", "visits-left-to-right", "visits-right-to-left"),
}
_QUANTILES = {"median": 0.5, "p90": 0.9}
_BIN_WIDTH = math.log(1.02)  # so a quantile is within 2%, and 700 bins reach from 0.1 s to a day
_SHORTEST = 0.1  # seconds; shorter durations share a bin


@dataclass(slots=True)
class Durations:
    """A histogram of seconds. Each bin holds its count and its sum, and stands for their mean."""

    bins: dict[int, tuple[int, float]] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return sum(count for count, _ in self.bins.values())

    @property
    def total(self) -> float:
        return sum(total for _, total in self.bins.values())

    def add(self, seconds: float) -> None:
        bin = int(math.log(max(seconds / _SHORTEST, 1)) / _BIN_WIDTH)
        count, total = self.bins.get(bin, (0, 0.0))
        self.bins[bin] = count + 1, total + seconds

    def at_most(self, seconds: float) -> int:
        return sum(count for count, total in self.bins.values() if total <= seconds * count)

    def quantile(self, share: float) -> float:
        """Interpolate between the two nearest durations, as numpy does. NaN if there are none."""
        rank, weight = divmod(share * (self.count - 1), 1)
        return (1 - weight) * self._ranked(rank) + weight * self._ranked(rank + (weight > 0))

    def _ranked(self, rank: float) -> float:
        for _, (count, total) in sorted(self.bins.items()):
            if (rank := rank - count) < 0:
                return total / count
        return math.nan

    def __add__(self, other: Durations) -> Durations:
        bins = dict(self.bins)
        for bin, (count, total) in other.bins.items():
            own_count, own_total = bins.get(bin, (0, 0.0))
            bins[bin] = own_count + count, own_total + total
        return Durations(bins)


@dataclass(slots=True)
class Tally:
    """docs/counts.md defines the measures. Times are on the feed's clock."""

    start: float
    end: float
    feed: str
    place: str
    kind: Literal["zone", "line"]
    sums: Counter[str] = field(default_factory=Counter)  # by measure
    seconds: float = 0.0  # for which the feed was running
    person_seconds: float = 0.0
    peak: int = 0
    occupancy: int = 0  # now; only running totals have it
    dwell: Durations = field(default_factory=Durations)
    wait: Durations = field(default_factory=Durations)
    sizes: Counter[int] = field(default_factory=Counter)  # visits, by their number of people
    came_from: Counter[str] = field(default_factory=Counter)  # entries, by the zone before

    def measures(self) -> dict[str, float]:
        measures: dict[str, float] = {name: self.sums[name] for name in SUMS[self.kind]}
        if self.kind == "zone":
            mean = self.person_seconds / self.seconds if self.seconds else 0.0
            measures |= {"occupancy-mean": round(mean, 3), "occupancy-peak": self.peak}
        for name, durations in (("dwell", self.dwell), ("wait", self.wait)):
            for word, share in _QUANTILES.items() if durations.bins else ():
                measures[f"{name}-{word}"] = round(durations.quantile(share), 2)
        return measures

    def rows(self) -> list[tuple[float, float, str, str, str, float]]:
        """Return a row of COLUMNS for each measure."""
        key = self.start, self.end, self.feed, self.place
        return [(*key, measure, value) for measure, value in self.measures().items()]

    def __add__(self, other: Tally) -> Tally:
        """Join two stretches of time at one place."""
        return Tally(
            min(self.start, other.start),
            max(self.end, other.end),
            self.feed,
            self.place,
            self.kind,
            self.sums + other.sums,
            self.seconds + other.seconds,
            self.person_seconds + other.person_seconds,
            max(self.peak, other.peak),
            other.occupancy,
            self.dwell + other.dwell,
            self.wait + other.wait,
            self.sizes + other.sizes,
            self.came_from + other.came_from,
        )

    def as_dict(self) -> dict[str, Any]:
        """Return the whole tally in the types that JSON has. History stores this form."""
        return {name: getattr(self, name) for name in self.__slots__} | {
            "sums": dict(self.sums),
            "dwell": [[bin, *held] for bin, held in self.dwell.bins.items()],
            "wait": [[bin, *held] for bin, held in self.wait.bins.items()],
            "sizes": [[*pair] for pair in self.sizes.items()],
            "came_from": dict(self.came_from),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields = dict(stored)
        for name in ("sums", "sizes", "came_from"):
            fields[name] = Counter(dict(stored[name]))
        for name in ("dwell", "wait"):
            fields[name] = Durations({bin: (count, total) for bin, count, total in stored[name]})
        return cls(**fields)


def by_place(tallies: Iterable[Tally]) -> list[Tally]:
    """Add up the tallies of each place."""
    sums: dict[tuple[str, str, str], Tally] = {}
    for tally in tallies:
        key = tally.feed, tally.kind, tally.place
        sums[key] = sums[key] + tally if key in sums else tally
    return list(sums.values())
