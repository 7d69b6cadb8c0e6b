"""The service's side of one engine: what waits for it, and what it has said."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from streamact.analytics.tally import Tally
from streamact.config.site import Site
from streamact.core.stats import Stats
from streamact.io.mirror import EventMap, OpenEvents, ending
from streamact.service.engines.tasks import Result, Task
from streamact.service.feeds.camera import Camera
from streamact.service.feeds.totals import Totals
from streamact.service.overload.backlog import Backlog
from streamact.service.overload.policy import Policy


@dataclass(frozen=True)
class Snapshot:
    """A feed at one moment, safe to hand to another thread."""

    name: str
    state: dict[str, Any]  # its part of /state
    stats: Stats
    counts: tuple[Tally, ...]
    rejected: Counter[str]
    backlog: int
    restarts: int


class Feed:
    """A scene counts as one feed, with several cameras."""

    def __init__(self, name: str, site: Site, now: float, seq: int = 0) -> None:
        self.name, self.seq = name, seq
        self.status = "waiting"
        self.cameras: dict[str, Camera] = {}
        self.policy = Policy(site, name)
        self.backlog = Backlog(self.policy)
        self.arrivals: list[float] = []  # of the frames that are with the engine
        self.bytes_handed = 0  # of those same frames
        self.wants_stats = self.wants_state = False
        self.closing: str | None = None  # the reason, if the engine is to be closed next
        self.faults: dict[str, str] = {}  # for the engine to announce: details by label
        self._site, self._site_is_new = site, False
        self._unfinished = self._restarts = self._in_view = 0
        self._refused: Counter[str] = Counter()
        self._heard_at = now
        self._check_silence = self._has_engine = False
        # Kept here too, so that events can be ended and numbered on when the engine is lost.
        self._open = OpenEvents()
        self._t = 0.0
        self._totals = self._earlier = Totals()  # the latter of engines that are gone
        self._state: dict[str, Any] = {}

    @property
    def has_work(self) -> bool:
        return bool(self.backlog or self._check_silence or self.wants_stats or self.closing)

    @property
    def has_frames(self) -> bool:
        return bool(self.backlog or any(camera.senders.held for camera in self.cameras.values()))

    def add_camera(self, name: str, now: float) -> Camera:
        self.cameras[name] = Camera(name, self._site, self.backlog, now)
        return self.cameras[name]

    def reload(self, site: Site) -> None:
        self._site, self._site_is_new = site, True
        self.policy.reload(site)
        for camera in self.cameras.values():
            camera.reload(site)

    def review(self, now: float) -> None:
        for camera in self.cameras.values():
            camera.release(now)
            if camera.senders.are_two(now):
                self.faults["two_trackers"] = (
                    f"two trackers send as {camera.name!r}, and only one is followed: "
                    "give each a feed name of its own"
                )
        self.backlog.review(now)
        self._check_silence = True

    def task(self, now: float, size: int) -> Task | None:
        """Return what the engine has to do next, if anything."""
        if not self.has_work:
            return None
        for camera in self.cameras.values():
            if camera.senders.swapped:  # the other tracker's ids mean other people
                self.closing, camera.senders.swapped = self.closing or "restarted", False
        task = Task(self.name, self.seq + len(self._open), self.policy.budget, close=self.closing)
        if self._site_is_new or not self._has_engine:
            task.site, self._site_is_new = self._site, False
        frames = self.backlog.take(0 if self.closing else size)
        task.messages = [frame.message for frame in frames]
        self.arrivals = [frame.arrived for frame in frames]
        to_unix = time.time() - now
        task.epochs = [to_unix + frame.arrived - frame.t for frame in frames]
        self.bytes_handed = sum(frame.size for frame in frames)
        task.stats, task.state = self.wants_stats or bool(self.closing), self.wants_state
        task.faults, self.faults, self.closing = self.faults, {}, None
        if self._check_silence:
            task.silence, self._check_silence = now - self._heard_at, False
        return task

    def take_result(self, result: Result, now: float) -> list[EventMap]:
        """Take in the engine's answer, and return the events to publish."""
        events = []
        if result.new_engine and self._has_engine:  # its worker has started anew, unnoticed
            events, self._site_is_new = self.abandon("engine_lost"), True
        self._has_engine = True
        events += self._note(result.events)
        if result.heard:
            self._heard_at, self.status = now, "live"
        if result.silent:
            self.status = "silent"
        for cause, _ in result.refusals:
            self._refused[cause] += 1
        if result.stats is not None:
            self._totals = self._earlier.plus(result.stats, result.counts)
            self._t, self._in_view = result.t or self._t, result.in_view
            if result.state is not None:
                self._state, self.wants_state = result.state, False
            self.wants_stats = self.wants_state
        if result.failure is not None:
            self._unfinished += result.unfinished
            events += self.abandon("engine_lost")
        elif result.closed:
            self._forget_engine()
        return events

    def abandon(self, reason: str) -> list[EventMap]:
        """End what an engine that is gone had left open."""
        self._restarts += self._has_engine
        self._forget_engine()
        ends = [ending(e, reason, self.backlog.taken_t) for e in reversed(self._open.values())]
        return self._note([end | {"seq": seq} for seq, end in enumerate(ends, self.seq + 1)])

    def snapshot(self, now: float) -> Snapshot:
        cameras = {
            name: {
                "status": camera.status(now),
                "idle_seconds": max(now - camera.heard_at, 0.0),
                "frames": camera.frames,
                "lost": camera.lost,
                "dropped": camera.lane.dropped,
            }
            for name, camera in self.cameras.items()
        }
        stats, counts = self._totals.stats, self._totals.counts
        strays = sum(camera.senders.rejected for camera in self.cameras.values())
        rejected = self._refused + stats.frames_rejected + Counter(out_of_sequence=strays)
        health = {
            "status": "overloaded" if self.policy.budget.effort < 1 else self.status,
            "idle_seconds": max(now - self._heard_at, 0.0),
            "lag_seconds": self.backlog.lag(now),
            "effort": self.policy.budget.effort,
            "people": self._in_view,
            "frames": stats.frames,
            "lost": sum(camera.lost for camera in self.cameras.values()),
            "dropped": sum(c.lane.dropped for c in self.cameras.values()) + self._unfinished,
            "rejected": rejected.total(),
        }
        state = {"feed": self.name, "people": [], "tree": None, **self._state}
        state |= {"t": self._t, "seq": self.seq, "open": list(self._open.values())}
        state |= {"health": health, "cameras": cameras}
        return Snapshot(
            self.name, state, stats, counts, rejected, len(self.backlog), self._restarts
        )

    def _forget_engine(self) -> None:
        self._has_engine = self.wants_stats = self.wants_state = False
        self._state = {}
        self._totals = self._earlier = self._totals.plus(Stats(), [])

    def _note(self, events: list[EventMap]) -> list[EventMap]:
        for event in events:
            self._open.apply(event)
        if events:
            self.seq, self._t = events[-1]["seq"], events[-1]["t"]
        return events
