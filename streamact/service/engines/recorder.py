"""Gathers, beside an engine, what history keeps of it."""

import math
from dataclasses import replace

from streamact.analytics.history.clips import ClipCutter
from streamact.analytics.history.store import Records
from streamact.analytics.report.heat import HeatMap
from streamact.core.event import Event, is_unix_time
from streamact.engine import Engine

INTERVAL_SECONDS = 60.0  # of the counts


class Recorder:
    def __init__(self, engine: Engine) -> None:
        self.wants_clips = False
        self._engine = engine
        self._clips = ClipCutter()
        self._heat, self._heat_taken_t, self._heat_time = HeatMap(), -math.inf, 0.0
        self._records = Records()
        self._t: float | None = None
        self._epoch = 0.0  # the Unix time at which the feed's clock stood at zero

    def observe(self, events: list[Event], epoch: float) -> None:
        """Call this after each frame, with its events."""
        sighting = self._engine.sighting
        if sighting is None or sighting.t == self._t:
            return
        if self._t is not None and sighting.t < self._t:
            self._take_counts()  # they are on the old clock
        self._t, self._epoch = sighting.t, 0.0 if is_unix_time(sighting.t) else epoch
        # Under heavy overload the next alert matters more than a heat map, or a clip of this one.
        if self._engine.budget.breadth < 1:
            self._clips = ClipCutter()
            return
        if abs(sighting.t - self._heat_taken_t) > INTERVAL_SECONDS:
            self._take_heat()
            self._heat_taken_t, self._heat_time = sighting.t, sighting.t + self._epoch
        self._heat.follow(sighting.t, self._engine.positions)
        if self.wants_clips:
            alerts = [e for e in events if e.type == "alert" and e.change == "start" and e.members]
            self._records.clips |= self._clips.observe(sighting, alerts)

    def take(self, finish: bool) -> Records | None:
        """Hand over what there is. With `finish`, no frame is expected."""
        self._take_counts()
        if finish:
            self._take_heat()
            self._records.clips |= self._clips.finish()
        if not self._records:
            return None
        records, self._records = self._records, Records()
        return records

    def _take_heat(self) -> None:
        self._records.heat += [(self._heat_time, *cell) for cell in self._heat.drain()]

    def _take_counts(self) -> None:
        epoch = round(self._epoch)
        for tally in self._engine.take_counts():
            moved = replace(tally, start=tally.start + epoch, end=tally.end + epoch)
            self._records.tallies.append(moved)
        for visit in self._engine.take_visits():
            moved_visit = visit._replace(first=visit.first + epoch, last=visit.last + epoch)
            self._records.visits.append(moved_visit)
