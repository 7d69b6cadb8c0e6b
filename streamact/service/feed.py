"""The service's side of one feed: what waits for its engine, and what that engine has said."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from streamact.config.feeds import settings_for
from streamact.config.site import Site
from streamact.core.message import SECONDS
from streamact.core.stats import Stats
from streamact.io.mirror import EventMap, OpenEvents, ending
from streamact.service.envelope import Envelope
from streamact.service.overload.backlog import Backlog, QueuedFrame, Quota
from streamact.service.overload.needs import budget_for
from streamact.service.overload.policy import Level
from streamact.service.workers import Result, Task


@dataclass(frozen=True)
class Snapshot:
    """A feed at one moment, safe to hand to another thread."""

    name: str
    state: dict[str, Any]  # its part of /state
    stats: Stats
    rejected: Counter[str]
    backlog: int
    restarts: int


class Feed:
    def __init__(self, name: str, site: Site, now: float) -> None:
        self.name, self._site = name, site
        self.status = "waiting"
        self.backlog = Backlog(_highest_pressure(site, name))
        self.arrivals: list[float] = []  # of the frames that are with the engine
        self.bytes_handed = 0  # of those same frames
        self.wants_stats = self.wants_state = False
        self._per_second = SECONDS[settings_for(site.feeds, name).time_unit]
        self._sender_seq: int | None = None
        self._lost = self._unfinished = self._restarts = 0
        self._refused: Counter[str] = Counter()
        self._heard_at = now
        self._check_silence = False
        self._has_engine = False
        # Kept here too, so that events can be ended and numbered on when the engine is lost.
        self._open = OpenEvents()
        self._seq = 0
        self._t = 0.0
        self._stats = self._earlier = Stats()  # the latter of engines that were lost
        self._state: dict[str, Any] = {}

    @property
    def has_work(self) -> bool:
        return bool(self.backlog) or self._check_silence or self.wants_stats

    def receive(self, envelope: Envelope, quota: Quota, now: float) -> None:
        message = envelope.header
        lost = 0
        if message.seq is not None:
            if self._sender_seq is not None:  # a step back is a tracker that has restarted
                lost = max(message.seq - self._sender_seq - 1, 0)
            self._sender_seq = message.seq
        self._lost += lost
        t = message.t / self._per_second if math.isfinite(message.t) else 0.0
        self.backlog.add(
            QueuedFrame(envelope.content, t, now, envelope.size, quota), after_loss=lost > 0
        )

    def review(self, now: float) -> None:
        self.backlog.review(now)
        self._check_silence = True

    def task(self, now: float, size: int, close: str | None = None) -> Task | None:
        """Return what the engine has to do next, if anything."""
        if not (self.has_work or close):
            return None
        task = Task(self.name, self._seq + len(self._open), close=close)
        policy = self.backlog.policy
        task.budget = budget_for(self._site, self.name, policy.effort, policy.breadth)
        frames = self.backlog.take(size)
        task.messages = [frame.message for frame in frames]
        self.arrivals = [frame.arrived for frame in frames]
        self.bytes_handed = sum(frame.size for frame in frames)
        task.stats, task.state = self.wants_stats, self.wants_state
        if self._check_silence:
            task.silence, self._check_silence = now - self._heard_at, False
        return task

    def take_result(self, result: Result, now: float) -> list[EventMap]:
        """Take in the engine's answer, and return the events to publish."""
        events = self.abandon("engine_lost") if result.new_engine else []
        self._has_engine = True
        events += self._note(result.events)
        if result.heard:
            self._heard_at, self.status = now, "live"
        if result.silent:
            self.status = "silent"
        for cause, _ in result.refusals:
            self._refused[cause] += 1
        if result.stats is not None:
            self._stats = _continued(self._earlier, result.stats)
            if result.state is not None:
                self._state, self.wants_state = result.state, False
            self.wants_stats = self.wants_state
        if result.failure is not None:
            self._unfinished += result.unfinished
            events += self.abandon("engine_lost")
        return events

    def abandon(self, reason: str) -> list[EventMap]:
        """End what an engine that is gone had left open."""
        self._restarts += self._has_engine
        self._has_engine = self.wants_stats = self.wants_state = False
        self._state = {}
        self._stats = self._earlier = _continued(self._stats, Stats())
        ends = [ending(e, reason, self.backlog.taken_t) for e in reversed(self._open.values())]
        return self._note([end | {"seq": seq} for seq, end in enumerate(ends, self._seq + 1)])

    def read(self, now: float) -> Snapshot:
        rejected = self._refused + self._stats.frames_rejected
        health = {
            "status": "overloaded" if self.backlog.policy.effort < 1 else self.status,
            "idle_seconds": max(now - self._heard_at, 0.0),
            "lag_seconds": self.backlog.lag(now),
            "effort": self.backlog.policy.effort,
            "frames": self._stats.frames,
            "lost": self._lost,
            "dropped": self.backlog.dropped + self._unfinished,
            "rejected": rejected.total(),
        }
        state = {"feed": self.name, "t": self._t, "people": [], "tree": None} | self._state
        state |= {"seq": self._seq, "open": list(self._open.values()), "health": health}
        return Snapshot(self.name, state, self._stats, rejected, len(self.backlog), self._restarts)

    def _note(self, events: list[EventMap]) -> list[EventMap]:
        for event in events:
            self._open.apply(event)
        if events:
            self._seq, self._t = events[-1]["seq"], events[-1]["t"]
        return events


def _highest_pressure(site: Site, feed: str) -> Level:
    if site.service.pull:
        return Level.QUARTER_EFFORT
    return Level.FOCUS if site.watches_tracks(feed) else Level.THIN


def _continued(earlier: Stats, latest: Stats) -> Stats:
    """Add a lost engine's totals to its successor's, so that no counter ever falls."""
    latest.frames += earlier.frames
    latest.clock_resets += earlier.clock_resets
    for name in ("frames_rejected", "rows_skipped", "tracks_broken", "alerts_held_back"):
        getattr(latest, name).update(getattr(earlier, name))
    for stage, seconds in earlier.stage_seconds.items():
        latest.stage_seconds[stage] = latest.stage_seconds.get(stage, 0.0) + seconds
    for move, (proposed, accepted) in earlier.move_counts.items():
        more = latest.move_counts.get(move, (0, 0))
        latest.move_counts[move] = proposed + more[0], accepted + more[1]
    return latest
