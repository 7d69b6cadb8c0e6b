"""A feed's running totals. They outlast its engines, so that no counter ever falls."""

from dataclasses import dataclass, field, fields, replace

from streamact.analytics.tally import Tally, by_place
from streamact.core.stats import Stats

_CURRENT = ("people", "open_events", "route_misfit")  # the fields of Stats that are not totals


@dataclass(frozen=True)
class Totals:
    stats: Stats = field(default_factory=Stats)
    counts: tuple[Tally, ...] = ()

    def plus(self, stats: Stats, counts: list[Tally]) -> Totals:
        """Return these totals with those of a later engine added, which this changes."""
        for name in (f.name for f in fields(Stats) if f.name not in _CURRENT):
            earlier, later = getattr(self.stats, name), getattr(stats, name)
            if not isinstance(earlier, dict):
                setattr(stats, name, earlier + later)
                continue
            for key, value in earlier.items():
                if isinstance(value, tuple):
                    later[key] = tuple(map(sum, zip(value, later.get(key, (0, 0)), strict=True)))
                else:
                    later[key] = value + later.get(key, 0)
        emptied = [replace(tally, occupancy=0) for tally in self.counts]
        return Totals(stats, tuple(by_place(emptied + counts)))
