"""Takes each frame through the stages in turn, and ends what a silence or a reset cuts short."""

from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from math import inf
from typing import Any

import numpy as np

from streamact.activity.tree import Activity
from streamact.analytics.stage import AnalyticsStage
from streamact.analytics.tally import Tally
from streamact.analytics.visits import Visit
from streamact.config.grammar import GAITS
from streamact.config.site import Site
from streamact.core.arrays import Bools, Floats
from streamact.core.budget import FULL, OVERLOAD
from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.core.event_log import EventLog
from streamact.core.message import Message
from streamact.core.sighting import Sighting
from streamact.core.stats import Stats
from streamact.engine.models import Models
from streamact.routes.model import RouteModel
from streamact.rules.places.stage import PlaceStage
from streamact.rules.stage import RuleStage
from streamact.tracking.adapters import message_of
from streamact.tracking.clock import Taken
from streamact.tracking.feed_events import FeedEvents
from streamact.tracking.stage import tracking_for

_RESTATE_SECONDS = 0.4  # New ids are told of this often, so that a crowd's make one update.


class Engine:
    """Follows one feed. The same frames, settings and seed always give the same events.

    With a `timer`, such as `time.perf_counter`, `stats` also tells the time spent in each stage.
    An engine that replaces another is given that one's last `seq`, and numbers on from there.
    An overloaded service lowers `budget`, which takes effect with the next frame.
    Counts are kept if there is an `interval` in seconds, and visits if `visits`. Rules with hours
    need `epoch`, the Unix time at which the feed's t was 0, unless t is itself Unix time.
    """

    def __init__(
        self,
        routes: RouteModel | None = None,
        config: Site | None = None,
        seed: int = 0,
        feed: str = "default",
        timer: Callable[[], float] | None = None,
        seq: int = 0,
        interval: float | None = None,
        visits: bool = False,
    ) -> None:
        site = Site() if config is None else config
        if not isinstance(site, Site):
            raise Refusal(f"config must come from load_site(path), not be a {type(site).__name__}")
        if not isinstance(routes, RouteModel | None):
            raise Refusal(
                f"routes must come from load_routes(path), not be a {type(routes).__name__}"
            )
        self.feed = feed
        self.budget = FULL
        self.epoch: float | None = None
        self.sighting: Sighting | None = None  # the latest, which holds until the next frame
        self._silence_seconds, self._timer = site.engine.silence_seconds, timer
        self._stats = stats = Stats()
        self._event_log = event_log = EventLog(feed, seq)
        # A successor must not use the names that its predecessor gave to people.
        self._tracking = tracking_for(site, feed, stats, f"p{seq}." if seq else "p")
        self._feed_events = FeedEvents(event_log)
        self._new_models = partial(Models, event_log, self._tracking.people, site, routes, seed)
        self._models = self._new_models()
        names = routes.names if routes else ()
        self._places = places = PlaceStage(site.places_for(feed))
        self._rules = RuleStage(site, event_log, places, names, stats.alerts_held_back)
        visit_prefix = (f"v{seq}." if seq else "v") if visits else None
        self._analytics = AnalyticsStage(feed, places, site.grammar, interval, visit_prefix)
        self._heard = 0  # how many of the pending events the rules and counts have read
        self._message = Message(0.0, [])  # the latest
        self._members_restated = -inf
        self._lap_began = 0.0

    @property
    def silent(self) -> bool:
        return self._feed_events.silent

    def push(self, frame: Any, t: float | None = None) -> list[Event]:
        """Take the next frame and return what it changes.

        `frame` is a `Frame`, a supervision `Detections` or an Ultralytics `Results`. The last two
        have no clock, so they need `t`. Dirty rows and frames are skipped and counted. A frame of
        the wrong shape, in the wrong units or past a limit raises `Refusal` and is not acted on.
        """
        if self._timer:
            self._lap_began = self._timer()
        message, tracking = message_of(frame, t), self._tracking
        self._rules.calendar.epoch = self.epoch
        if not self._stats.frames:
            self._rules.calendar.require_time(message.t)
        tracking.thinned = self.budget.effort < 1
        taken = tracking.admit(message)
        self._act_on(taken)
        self._message = message
        if not taken and tracking.stuck and tracking.people.live.any():
            self._end_scene("clock_stuck")
        return self._drain()

    def flag(self, label: str, detail: str) -> list[Event]:
        """Raise a `feed` event for a fault that the caller has seen, until it stops saying so."""
        self._feed_events.flag(label, detail)
        return self._drain()

    def take_notice(self) -> str | None:
        """Return a doubt about the feed's settings that its user should hear. Each comes once."""
        return self._tracking.take_notice()

    def silence(self, seconds: float) -> list[Event]:
        """Tell the engine that no frame has come for so long, by the caller's own clock."""
        if seconds >= self._silence_limit and not self._feed_events.silent:
            self._feed_events.fall_silent(seconds)
            self._end_scene("silent")
        self._rules.calendar.epoch = self.epoch
        self._rules.silence(seconds, self._tracking.silent_cameras())
        return self._drain()

    def close(self, reason: str = "closed") -> list[Event]:
        """End whatever is still open."""
        if taken := self._tracking.flush():
            self._act_on(taken)
        self._end_scene(reason)
        self._leave_clock(reason, self._event_log.t)
        self._rules.close(reason)
        return self._drain()

    def reload(self, site: Site) -> list[Event]:
        """Take a site's zones, lines, rules and time zone. A `Refusal` leaves all as it was."""
        self._rules.check_routes(site)
        self._tracking.reload(site)
        self._places.reload(site.places_for(self.feed))
        self._rules.reload(site)
        self._analytics.reload()
        return self._drain()

    def take_counts(self) -> list[Tally]:
        """Hand over each place's counts for the intervals that are finished."""
        return self._analytics.take_counts()

    def take_visits(self) -> list[Visit]:
        """Hand over a row for each person whose visit is over."""
        return self._analytics.take_visits()

    def totals(self) -> list[Tally]:
        """Return each place's counts since the engine was made."""
        return self._analytics.totals()

    def positions(self) -> tuple[Floats, Bools]:
        """Return where the people in view are, and which of them are standing."""
        if not (sighting := self.sighting):
            return np.empty((0, 2)), np.empty(0, np.bool_)
        slots = sighting.slots[(sighting.is_person & sighting.live)[sighting.slots]]
        gaits = np.array(self._models.activities.columns(slots)["gait"], np.str_)
        return sighting.last_xy[slots], gaits == GAITS[0]

    def states(self) -> dict[str, list[Any]]:
        """Return the `--states` columns for the last frame's rows, empty for those skipped."""
        return self._models.states(self._tracking.slots_of(self._message))

    def state(self) -> dict[str, Any]:
        """Return all that is open and everyone who is tracked, in the types that JSON has."""
        return {
            "feed": self.feed,
            "t": self._event_log.t,
            "seq": self._event_log.seq,
            "open": [event.as_dict() for event in self._event_log.unended()],
            "people": self._models.everyone(),
            "tree": self.tree().as_dict(),
            "counts": self._analytics.state(),
        }

    def tree(self) -> Activity:
        """Return the current activity tree."""
        return self._models.activities.tree()

    def stats(self) -> Stats:
        stats = deepcopy(self._stats)
        stats.people = int(self._tracking.people.live.sum())
        stats.ids_mended = self._tracking.repairs()
        stats.route_misfit = self._models.routes.drift.share if self._models.routes else 0.0
        stats.open_events = Counter((e.type, e.label) for e in self._event_log.unended())
        for move, (proposed, accepted) in self._models.activities.move_counts().items():
            before = stats.move_counts.get(move, (0, 0))
            stats.move_counts[move] = before[0] + proposed, before[1] + accepted
        return stats

    @property
    def _silence_limit(self) -> float:
        return max(self._silence_seconds, self._tracking.patience)

    def _act_on(self, taken: list[Taken]) -> None:
        if taken and taken[0].after_reset:
            self._start_afresh(taken[0].rows.t)
        elif taken:
            if not self._stats.frames:
                # What was said before the first frame has t = 0.
                self._leave_clock("resumed", self._tracking.now)
            self._event_log.t = self._tracking.now
        self._watch_feed()
        self._keep_to_budget()
        for frame in taken:
            sighting = self._tracking.see(frame)
            self._lap("tracking")
            if sighting is not None:  # Otherwise a scene's other cameras have yet to send theirs.
                self._observe(sighting)
        renamed, t = self._tracking.people.renamed, self._event_log.t
        if renamed and not 0 <= t - self._members_restated < _RESTATE_SECONDS:
            self._event_log.restate_members(renamed)
            self._members_restated = t
            renamed.clear()

    def _watch_feed(self) -> None:
        self._feed_events.observe(self._tracking.fault)
        cameras = self._tracking.silent_cameras()
        self._feed_events.watch_cameras(cameras, self._silence_limit)
        self._rules.silence(0.0, cameras)

    def _keep_to_budget(self) -> None:
        budget = self.budget
        if budget != self._models.budget:
            self._models.spend(budget)
        self._rules.pause(budget.paused)
        self._feed_events.degrade(self._rules.degraded(budget.degraded))
        if self._event_log.deferred:
            self._event_log.say_deferred(in_full=budget.breadth == 1)

    def _observe(self, sighting: Sighting) -> None:
        self.sighting, activities, routes = sighting, self._models.activities, self._models.routes
        activities.detect(sighting)
        self._lap("detect")
        activities.revise(sighting)
        self._lap("revise")
        if aside := activities.recogniser.aside:
            self._stats.rows_skipped[OVERLOAD] += aside
        if routes:
            routes.observe(sighting)
            self._lap("routes")
        if self._rules.watches_tracks or self._analytics.is_active:
            self._places.observe(sighting)
            self._analytics.observe(sighting, everyone=self.budget.breadth == 1)
            self._listen()
            self._rules.observe(sighting, self._tracking.period)
            self._lap("rules")

    def _listen(self) -> None:
        """Let the rules and the counts read what has been said."""
        said, self._heard = self._event_log.pending[self._heard :], len(self._event_log.pending)
        self._rules.read(said)
        self._analytics.read(said)

    def _drain(self) -> list[Event]:
        self._listen()
        self._heard = 0
        return self._event_log.drain()

    def _start_afresh(self, t: float) -> None:
        old = self._event_log.t
        self._end_scene("clock_reset")
        self._leave_clock("clock_reset", self._tracking.now)
        self._stats.move_counts = self.stats().move_counts
        self._stats.clock_resets += 1
        self._models = self._new_models()
        self._event_log.t = self._tracking.now
        self._feed_events.reset(old, t)

    def _leave_clock(self, reason: str, new_time: float) -> None:
        """End the feed's own events on the old clock, so that none spans the two."""
        self._rules.of_feed.end_silences(reason)
        self._feed_events.close(reason)
        self._listen()
        self._rules.shift(new_time - self._event_log.t)

    def _end_scene(self, reason: str) -> None:
        self._event_log.say_deferred(in_full=True)
        self._places.end_scene()
        self._rules.end_scene(reason)
        self._models.close(reason)
        self._listen()
        self._analytics.end_scene()
        self._tracking.end_all()

    def _lap(self, stage: str) -> None:
        if self._timer:
            began, self._lap_began = self._lap_began, self._timer()
            spent = self._stats.stage_seconds
            spent[stage] = spent.get(stage, 0.0) + self._lap_began - began
