"""Keeps a tally for each of a feed's places and each interval, and their running totals."""

import math
from collections import Counter
from collections.abc import Iterable

from streamact.analytics.tally import Tally
from streamact.rules.places.stage import Place

type _Tallies = dict[tuple[bool, str], Tally]  # by whether the place is a zone, and its name


class Counts:
    def __init__(self, feed: str, interval: float) -> None:
        self.finished: list[Tally] = []
        self._feed, self._length = feed, interval
        self._places: list[Place] = []
        self._open: dict[int, _Tallies] = {}  # by the interval's number, counted from t = 0
        self._before: _Tallies = {}  # the sum of the finished intervals
        self._occupancy: dict[Place, tuple[int, float]] = {}  # people, and since when
        self._removed: dict[Place, float] = {}  # zones that are still counted up to their removal
        self._is_running = False

    def reload(self, places: Iterable[Place], t: float) -> None:
        """A place that is redrawn under its old name keeps its totals."""
        self._places, self._is_running = list(places), False
        self._removed = dict.fromkeys(self._occupancy.keys() - {*self._places}, t) | self._removed
        kept = {(place.is_zone, place.name) for place in self._places}
        self._before = {key: tally for key, tally in self._before.items() if key in kept}

    def run(self, t: float) -> None:
        """Note a frame, which opens its interval."""
        self._open.setdefault(int(t // self._length), {})
        if not self._is_running:
            self._is_running = True
            self._occupancy = {p: (0, t) for p in self._places if p.is_zone} | self._occupancy

    def at(self, place: Place, t: float) -> Tally:
        """Return the tally in which something at this place and time counts."""
        return self._tally(int(t // self._length), place)

    def occupy(self, zone: Place, t: float, change: int) -> None:
        """Change the number of people in a zone. Times must not go back."""
        people, since = self._occupancy.get(zone, (0, t))
        self._occupancy[zone] = people + change, max(t, since)
        for number in self._open:
            seconds = min(t, (number + 1) * self._length) - max(since, number * self._length)
            if seconds > 0:
                tally = self._tally(number, zone)
                tally.seconds += seconds
                tally.person_seconds += people * seconds
                tally.peak = max(tally.peak, people)

    def finish(self, settled: float, finished: float) -> None:
        """Hand over the intervals that ended by `finished`. Occupancy is known up to `settled`."""
        if not (numbers := [n for n in self._open if (n + 1) * self._length <= finished]):
            return
        self._sum_occupancy(settled)
        for number in sorted(numbers):
            for place in self._places:
                self._tally(number, place)
            for key, tally in sorted(self._open.pop(number).items()):
                self.finished.append(tally)
                self._before[key] = self._before.get(key, self._empty(key, tally.start)) + tally

    def stop(self, t: float) -> None:
        """Note that the feed stopped at `t`, and hand over every interval."""
        self.finish(t, math.inf)
        self._is_running = False
        self._occupancy.clear()
        self._removed.clear()

    def totals(self, t: float, settled: float, occupancy: Counter[int]) -> list[Tally]:
        """Add up all intervals so far, given how many are now in each zone, by its index."""
        self._sum_occupancy(settled)
        totals = []
        for place in self._places:
            key = place.is_zone, place.name
            parts = (
                tallies[key] for tallies in (self._before, *self._open.values()) if key in tallies
            )
            total = sum(parts, self._empty(key, t))
            total.end, total.occupancy = t, occupancy[place.index]
            total.peak = max(total.peak, total.occupancy)
            totals.append(total)
        return totals

    def _sum_occupancy(self, t: float) -> None:
        for zone in list(self._occupancy):
            self.occupy(zone, min(t, self._removed.get(zone, t)), 0)
            if t > self._removed.get(zone, t):
                del self._occupancy[zone], self._removed[zone]

    def _tally(self, number: int, place: Place) -> Tally:
        tallies, key = self._open.setdefault(number, {}), (place.is_zone, place.name)
        if key not in tallies:
            tallies[key] = self._empty(key, number * self._length)
            tallies[key].end = (number + 1) * self._length
        return tallies[key]

    def _empty(self, key: tuple[bool, str], t: float) -> Tally:
        return Tally(t, t, self._feed, key[1], "zone" if key[0] else "line")
