"""Keeps the tallies of a feed's places: running totals, and one for each interval if asked."""

import math
from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field

from streamact.analytics.tally import Tally
from streamact.rules.places.stage import Place


@dataclass(slots=True)
class _Interval:
    start: float
    end: float
    tallies: dict[tuple[bool, str], Tally] = field(default_factory=dict)


class Counts:
    def __init__(self, feed: str, interval: float | None) -> None:
        self.finished: list[Tally] = []
        self._feed, self._length = feed, interval
        self._places: list[Place] = []
        self._is_running = False
        self._totals = _Interval(-math.inf, math.inf)
        self._open: dict[int, _Interval] = {}  # by number, counted from t = 0
        self._occupancy = Counter[Place]()
        self._counted_to: dict[Place, float] = {}  # how far each zone's occupancy is summed

    def reload(self, places: Iterable[Place]) -> None:
        """A place that is redrawn under its old name keeps its totals."""
        self._places, self._is_running = list(places), False
        kept = {(place.is_zone, place.name) for place in self._places}
        self._totals.tallies = {key: t for key, t in self._totals.tallies.items() if key in kept}

    def run(self, t: float) -> None:
        """Note a frame, which opens its interval."""
        self._interval_at(t)
        if not self._is_running:
            self._is_running = True
            self._counted_to = {p: t for p in self._places if p.is_zone} | self._counted_to

    def at(self, place: Place, t: float) -> list[Tally]:
        """Return the tallies in which something at this place and time counts."""
        return [self._tally(i, place) for i in (self._totals, self._interval_at(t)) if i]

    def occupy(self, zone: Place, t: float, change: int) -> None:
        """Change the number of people in a zone. Times must not go back."""
        since, people = self._counted_to.get(zone, t), self._occupancy[zone]
        for interval in (self._totals, *self._open.values()):
            if (seconds := min(t, interval.end) - max(since, interval.start)) > 0:
                tally = self._tally(interval, zone)
                tally.seconds += seconds
                tally.person_seconds += people * seconds
                tally.peak = max(tally.peak, people)
        self._counted_to[zone], self._occupancy[zone] = max(t, since), people + change

    def finish(self, settled: float, finished: float) -> None:
        """Hand over the intervals that ended by `finished`. Occupancy is known up to `settled`."""
        if numbers := [n for n, interval in self._open.items() if interval.end <= finished]:
            self._sum_occupancy(settled)
            for number in sorted(numbers):
                interval = self._open.pop(number)
                for place in self._places:
                    self._tally(interval, place)
                self.finished += (tally for _, tally in sorted(interval.tallies.items()))

    def stop(self, t: float) -> None:
        """Note that the feed stopped at `t`, and hand over every interval."""
        self._sum_occupancy(t)
        self.finish(t, math.inf)
        self._is_running = False
        self._counted_to.clear()
        self._occupancy.clear()

    def totals(self, start: float, end: float, occupancy: Counter[int]) -> list[Tally]:
        """Return copies of the running totals, given how many are now in each zone by index."""
        totals = [deepcopy(self._tally(self._totals, place)) for place in self._places]
        for place, tally in zip(self._places, totals, strict=True):
            tally.start, tally.end, tally.occupancy = start, end, occupancy[place.index]
            tally.peak = max(tally.peak, tally.occupancy)
        return totals

    def _sum_occupancy(self, t: float) -> None:
        for place in self._places:
            if place in self._counted_to:
                self.occupy(place, t, 0)

    def _interval_at(self, t: float) -> _Interval | None:
        if not self._length or not self._places:
            return None
        if (number := int(t // self._length)) not in self._open:
            self._open[number] = _Interval(number * self._length, (number + 1) * self._length)
        return self._open[number]

    def _tally(self, interval: _Interval, place: Place) -> Tally:
        if (key := (place.is_zone, place.name)) not in interval.tallies:
            interval.tallies[key] = Tally(
                interval.start,
                interval.end,
                self._feed,
                place.name,
                "zone" if place.is_zone else "line",
            )
        return interval.tallies[key]
