"""The engine: frames in, events out. It opens no file or socket and reads no clock."""

from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from streamact.activity.tree import Activity
from streamact.errors import Refusal
from streamact.event import Event
from streamact.frame import Frame
from streamact.ledger import Ledger
from streamact.models import Models
from streamact.reporting.economy import Economy
from streamact.routes.model import RouteModel
from streamact.rules.book import RuleBook
from streamact.rules.places import ZoneWatch
from streamact.settings.rules import Line, Rule, Zone
from streamact.settings.site import Site
from streamact.stats import Stats
from streamact.tracking.clock import Clock, Taken
from streamact.tracking.health import Health
from streamact.tracking.roster import Roster
from streamact.tracking.rows import rows_of


class Engine:
    """Follows one feed. The same frames, settings and seed always give the same events.

    With a `timer`, such as `time.perf_counter`, `stats` also tells the time spent in each stage.
    An engine that replaces another is given that one's last `seq`, and numbers on from there.

    Two shares are lowered under overload, and both spare those whom a rule may be about. `effort`
    is that of the sampler's proposals; below 1, a gap between frames is also taken to have been
    shed. `breadth` is that of the crowd which the models follow. Everyone is still tracked.
    """

    def __init__(
        self,
        routes: RouteModel | None = None,
        config: Site | None = None,
        seed: int = 0,
        feed: str = "default",
        timer: Callable[[], float] | None = None,
        seq: int = 0,
    ) -> None:
        site = Site() if config is None else config
        if not isinstance(site, Site):
            raise Refusal(f"config must come from load_site(path), not be a {type(site).__name__}")
        if not isinstance(routes, RouteModel | None):
            raise Refusal(
                f"routes must come from load_routes(path), not be a {type(routes).__name__}"
            )
        self.feed = feed
        self.effort = self.breadth = 1.0
        self._settings = site.engine
        self._timer = timer
        self._stats = stats = Stats()
        self._ledger = ledger = Ledger(feed, seq)
        self._clock = Clock(site.engine.occlusion_seconds, stats.frames_rejected)
        self._roster = Roster(stats.rows_skipped, stats.tracks_broken)
        self._health = Health(ledger)
        self._new_models = partial(Models, ledger, site.engine, routes, seed)
        self._models = self._new_models()
        self._rules = RuleBook(site, ledger, self._models.route_names, stats.alerts_held_back)
        self._row_slots = self._roster.row_slots
        self._lap_began = 0.0

    @property
    def silent(self) -> bool:
        return self._health.silent

    def push(self, frame: Frame) -> list[Event]:
        """Take the next frame and return what it changes.

        Dirty rows and frames are skipped and counted. A frame of the wrong shape or past a limit
        raises `Refusal` and changes nothing.
        """
        if self._timer:
            self._lap_began = self._timer()
        rows = rows_of(frame)
        self._clock.thinned = self.effort < 1
        taken = self._clock.admit(rows, self._roster.knows_any)
        self._act_on(taken)
        if taken and taken[-1].rows is rows:
            self._row_slots = self._roster.row_slots
        else:
            self._row_slots = np.full(len(rows.ids), -1)
            if self._clock.stuck and self._roster.slot_of:
                self._end_scene("clock_stuck")
        return self._ledger.drain()

    def silence(self, seconds: float) -> list[Event]:
        """Tell the engine that no frame has come for so long, by the caller's own clock."""
        limit = max(self._settings.silence_seconds, self._clock.patience)
        if seconds >= limit and not self._health.silent:
            self._health.fall_silent(seconds)
            self._end_scene("silent")
        self._rules.silence(seconds)
        return self._ledger.drain()

    def close(self, reason: str = "closed") -> list[Event]:
        """End whatever is still open."""
        if taken := self._clock.flush():
            self._act_on(taken)
        self._end_scene(reason)
        self._rules.end_silence(reason)
        self._health.close(reason)
        return self._ledger.drain()

    def states(self) -> dict[str, list[Any]]:
        """Return the `--states` columns for the last frame's rows, empty for those skipped."""
        kept = self._row_slots >= 0
        columns = self._models.columns(self._row_slots[kept])
        if kept.all():
            return columns
        places = np.where(kept, kept.cumsum() - 1, -1).tolist()
        return {
            name: [cells[place] if place >= 0 else "" for place in places]
            for name, cells in columns.items()
        }

    def state(self) -> dict[str, Any]:
        """Return all that is open and everyone who is tracked, in the types that JSON has."""
        slots = np.array(list(self._roster.slot_of.values()), np.int64)
        x, y = self._roster.last_xy[slots].T.tolist()
        columns = {"id": list(self._roster.slot_of), "x": x, "y": y}
        columns |= self._models.columns(slots)
        columns["routes"] = self._models.route_probabilities(slots)
        return {
            "feed": self.feed,
            "t": self._ledger.t,
            "seq": self._ledger.seq,
            "open": [event.as_dict() for event in self._ledger.unended()],
            "people": [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ],
            "tree": self.tree().as_dict(),
        }

    def tree(self) -> Activity:
        """Return the current activity tree."""
        return self._models.tree()

    def stats(self) -> Stats:
        stats = deepcopy(self._stats)
        stats.people = len(self._roster.slot_of)
        stats.open_events = Counter((e.type, e.label) for e in self._ledger.unended())
        for move, (proposed, accepted) in self._models.move_counts().items():
            before = stats.move_counts.get(move, (0, 0))
            stats.move_counts[move] = before[0] + proposed, before[1] + accepted
        return stats

    def _act_on(self, taken: list[Taken]) -> None:
        if taken and taken[0].after_reset:
            self._start_afresh(taken[0].rows.t)
        elif taken:
            if not self._stats.frames:
                self._leave_clock("resumed")  # what was said before the first frame has t = 0
            self._ledger.t = self._clock.now
        self._health.observe(self._clock.fault)
        self._rules.end_silence("resumed")
        if (self.effort, self.breadth) != self._models.economy:
            self._models.economise(Economy(self.effort, self.breadth), self._rules.needs)
        if self._ledger.owed:
            self._ledger.pay(in_full=self.breadth == 1)
        for rows, patience, _, period in taken:
            sighting = self._roster.see(rows, patience)
            self._stats.frames += 1
            self._lap("tracking")
            for name, step in self._models.steps:
                step(sighting)
                self._lap(name)
            if aside := self._models.set_aside:
                self._stats.rows_skipped["overload"] += aside
            if self._rules.watches_tracks:
                lull = self._models.economy.lull
                self._rules.observe(sighting, self._roster.slot_of, period, lull)
                self._lap("rules")

    def _start_afresh(self, t: float) -> None:
        old = self._ledger.t
        self._end_scene("clock_reset")
        self._leave_clock("clock_reset")
        self._stats.move_counts = self.stats().move_counts
        self._stats.clock_resets += 1
        self._roster = Roster(self._stats.rows_skipped, self._stats.tracks_broken)
        self._models = self._new_models()
        self._ledger.t = self._clock.now
        self._health.reset(old, t)

    def _leave_clock(self, reason: str) -> None:
        """End the feed's own events on the old clock, so that none spans the two."""
        self._rules.end_silence(reason)
        self._health.close(reason)
        self._rules.shift(self._clock.now - self._ledger.t)

    def _end_scene(self, reason: str) -> None:
        self._ledger.pay(in_full=True)
        self._rules.end_scene(reason)
        self._models.close(reason)
        self._roster.end_all()
        self._row_slots = np.full(len(self._row_slots), -1)

    def _lap(self, stage: str) -> None:
        if self._timer:
            began, self._lap_began = self._lap_began, self._timer()
            spent = self._stats.stage_seconds
            spent[stage] = spent.get(stage, 0.0) + self._lap_began - began


def warm_up(routes: RouteModel | None = None) -> None:
    """Compile, or load from the cache, every kernel that `push` can reach."""
    site = Site(
        zones=(Zone(name="z", polygon=((0, 0), (1, 0), (0, 1))),),
        lines=(Line(name="l", points=((1, -1), (1, 1))),),
        rules=(Rule(name="a", activity="WALK", zone="z"), Rule(name="b", line="l")),
    )
    engine = Engine(routes, site)
    for t in np.arange(0, 4, 0.2).tolist():
        engine.push(Frame(t, np.array([0, 1 + (t > 2)]), [[t, 0], [t, 0.6]]))
        engine.states()
        engine.effort = 1.0 if t < 3 else 0.5
    engine.state()
    engine.close()
    ZoneWatch(site.zones[0].polygon).holds((0.0, 0.0), False)
