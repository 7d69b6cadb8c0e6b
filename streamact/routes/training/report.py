"""What training tells its user."""

from dataclasses import dataclass

import numpy as np

from streamact.core.arrays import Ints
from streamact.routes.model import RouteModel
from streamact.routes.training.em import Layout

REPORTED_SHARES = (0.25, 0.5, 1.0)


@dataclass(frozen=True)
class Report:
    model: RouteModel
    tracks: int  # that were learned from
    skipped: dict[str, int]  # by cause
    layout: Layout
    truth: Ints  # the route of each held-out track
    guesses: dict[float, Ints]  # its likeliest route after each of REPORTED_SHARES

    def accuracy(self, share: float) -> float:
        return float(np.mean(self.guesses[share] == self.truth))

    def confusion(self) -> Ints:
        """Count whole held-out tracks by their route (rows) and their likeliest (columns)."""
        counts = np.zeros((len(self.model.names),) * 2, np.int64)
        np.add.at(counts, (self.truth, self.guesses[1.0]), 1)
        return counts

    def __str__(self) -> str:
        model, (count, shared) = self.model, self.layout
        right = ", ".join(f"{self.accuracy(s):.1%} after {s:.0%}" for s in REPORTED_SHARES)
        divided = len(model.route_of) > len(model.names)
        branches = f", in {len(model.route_of)} branches" if divided else ""
        return "\n".join(
            [
                f"Routes:   {len(model.names)}{branches}, learned from {self.tracks:,} tracks",
                *(f"Skipped:  {cause}: {number:,}" for cause, number in self.skipped.items()),
                f"Fields:   {count} {'shared by all routes' if shared else 'for each route'}, "
                f"with a step every {model.scale.stride:.2g} m",
                f"Unusual:  set to announce {100 * model.alarm.false_alarms:g}% of ordinary tracks",
                f"Held out: {len(self.truth):,} tracks, named right {right} of the way",
                "",
                "Whole held-out tracks, by their route (rows) and the route named (columns):",
                *self._table(),
            ]
        )

    def _table(self) -> list[str]:
        names, counts = self.model.names, self.confusion()
        left = max(map(len, names))
        cell = len(str(max(counts.max(), len(names)))) + 1
        lines = [" " * (left + 4) + "".join(f"{i + 1:>{cell}}" for i in range(len(names)))]
        for i, (name, row) in enumerate(zip(names, counts.tolist(), strict=True)):
            lines.append(f"{i + 1:>3} {name:<{left}}" + "".join(f"{n or '.':>{cell}}" for n in row))
        return lines
