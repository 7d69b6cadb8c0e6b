"""What training tells its user."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamact.core.arrays import Ints
from streamact.routes.model import RouteModel
from streamact.routes.training.em import Layout

REPORTED_SHARES = (0.25, 0.5, 1.0)
LISTED = 10  # confusions and flows


@dataclass(frozen=True)
class Report:
    model: RouteModel
    earlier_names: tuple[str, ...]  # of the model that was updated
    tracks: int  # that were learned from
    tracks_per_hour: float
    skipped: dict[str, int]  # by cause
    layout: Layout
    truth: Ints  # the route of each held-out track
    guesses: dict[float, Ints]  # its likeliest route after each of REPORTED_SHARES
    flows: Counter[tuple[str, str]]  # all tracks, by the zones where they begin and end

    def accuracy(self, share: float) -> float:
        return float(np.mean(self.guesses[share] == self.truth))

    def confusion(self) -> Ints:
        """Count whole held-out tracks by their route (rows) and their likeliest (columns)."""
        counts = np.zeros((len(self.model.names),) * 2, np.int64)
        np.add.at(counts, (self.truth, self.guesses[1.0]), 1)
        return counts

    def __str__(self) -> str:
        return "\n".join([*self._summary(), *self._confusions(), *self._flows()])

    def _summary(self) -> Iterator[str]:
        model, rate = self.model, self.model.alarm.false_alarms
        divided = len(model.route_of) > len(model.names)
        branches = f", in {len(model.route_of)} branches" if divided else ""
        yield f"Routes:   {len(model.names)}{branches}, learned from {self.tracks:,} tracks"
        if old := set(self.earlier_names):
            yield f"Earlier:  the model's own tracks now count as {model.tracks - self.tracks:,.0f}"
            for title, names in (
                ("New:", set(model.names) - old),
                ("Faded:", old - set(model.names)),
            ):
                if names:
                    yield f"{title:10}{', '.join(sorted(names))}"
        yield from (f"Skipped:  {cause}: {number:,}" for cause, number in self.skipped.items())
        stride = model.scale.stride
        yield f"Fields:   {self.layout.own} for each route, with a step every {stride:.2g} m"
        yield (
            f"Unusual:  set to announce at most {100 * rate:.2g}% of ordinary tracks, which is "
            f"{round(rate * self.tracks_per_hour, 2):g} of {self.tracks_per_hour:,.0f} an hour"
        )
        right = ", ".join(f"{self.accuracy(s):.1%} after {s:.0%}" for s in REPORTED_SHARES)
        yield f"Held out: {len(self.truth):,} tracks, named right {right} of the way"

    def _confusions(self) -> Iterator[str]:
        names, sizes = self.model.names, np.bincount(self.truth)
        pairs = zip(self.truth.tolist(), self.guesses[1.0].tolist(), strict=True)
        if wrong := Counter((route, named) for route, named in pairs if route != named):
            yield "\nThe worst confusions of whole held-out tracks:"
        for (route, named), number in wrong.most_common(LISTED):
            yield f"{number:7,} of {sizes[route]:,} on {names[route]} were named {names[named]}"

    def _flows(self) -> Iterator[str]:
        if self.flows:
            yield "\nThe largest flows between zones:"
        for (start, end), number in self.flows.most_common(LISTED):
            yield f"{number:7,} {number / self.flows.total():4.0%}  {start} to {end}"
