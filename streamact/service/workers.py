"""A set of engines, one for each feed. The same class runs in `serve` and in a Ray actor."""

import os
import platform
import time
import traceback
from dataclasses import dataclass, field
from typing import Any, Protocol

from streamact.config.site import Site
from streamact.core.budget import FULL, Budget
from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.core.message import BadMessage, Message
from streamact.core.stats import Stats
from streamact.engine import Engine, warm_up
from streamact.io.mirror import EventMap
from streamact.io.wire import decode
from streamact.routes.model import RouteModel

_LOCAL_BATCH_BYTES = 32 << 10
_SLOW_TURN_SECONDS = 0.05


@dataclass(slots=True)
class Order:
    """What to do next for one feed, in the order of the fields."""

    feed: str
    first_seq: int  # where numbering carries on, should the feed need a new engine
    budget: Budget = FULL
    messages: list[Message | bytes] = field(default_factory=list)  # large ones still encoded
    silence: float | None = None
    close: str | None = None
    stats: bool = False
    state: bool = False


@dataclass(slots=True)
class Report:
    feed: str
    new_engine: str | None = None  # where it runs, if one was made
    heard: bool = False  # a frame reached the engine
    silent: bool = False
    events: list[EventMap] = field(default_factory=list)
    refusals: list[tuple[str, str]] = field(default_factory=list)  # cause, text
    notice: str | None = None
    stats: Stats | None = None
    state: dict[str, Any] | None = None
    seconds_looking: float = 0.0  # spent on those two
    failure: str | None = None  # why the engine is gone
    unfinished: int = 0  # messages that went with it


class Worker(Protocol):
    """Somewhere to run engines. It has one batch of orders at a time."""

    batch_bytes: int  # how much of its feeds' backlogs to hand over at once

    @property
    def free(self) -> bool: ...

    def submit(self, orders: list[Order]) -> None: ...

    def collect(self) -> list[Report]: ...


class Engines:
    def __init__(self, site: Site, routes: RouteModel | None, seed: int) -> None:
        self._site, self._routes, self._seed = site, routes, seed
        self._feeds: dict[str, Engine] = {}
        warm_up(routes)

    def run(self, orders: list[Order]) -> list[Report]:
        reports = []
        for order in orders:
            report = Report(order.feed, unfinished=len(order.messages))
            try:
                self._carry_out(order, report)
            except Exception:  # a fault that one feed provokes must not stop the others
                self._feeds.pop(order.feed, None)
                report.failure = traceback.format_exc()
            reports.append(report)
        return reports

    def _carry_out(self, order: Order, report: Report) -> None:
        def say(events: list[Event]) -> None:
            report.events += map(Event.as_dict, events)

        if order.feed not in self._feeds:
            report.new_engine = f"process {os.getpid()} on {platform.node()}"
            self._feeds[order.feed] = self._new(order.feed, order.first_seq)
        engine = self._feeds[order.feed]
        engine.budget = order.budget
        for message in order.messages:
            try:
                say(engine.push(decode(message) if isinstance(message, bytes) else message))
                report.heard = True
            except Refusal as refusal:
                cause = refusal.cause if isinstance(refusal, BadMessage) else "malformed"
                report.refusals.append((cause, str(refusal)))
            report.unfinished -= 1
        if order.silence is not None and not report.heard:
            say(engine.silence(order.silence))
        if order.close is not None:
            say(engine.close(order.close))
        report.silent, report.notice = engine.silent, engine.take_notice()
        began = time.thread_time()
        if order.stats:
            report.stats = engine.stats()
        if order.state:
            report.state = engine.state()
        report.seconds_looking = time.thread_time() - began if order.stats else 0.0

    def _new(self, feed: str, seq: int) -> Engine:
        return Engine(self._routes, self._site, self._seed, feed, time.perf_counter, seq)


class LocalWorker:
    """Runs the engines in the service's own thread."""

    free = True

    def __init__(self, engines: Engines) -> None:
        self.batch_bytes = 1
        self._engines = engines
        self._reports: list[Report] = []

    def submit(self, orders: list[Order]) -> None:
        began = time.monotonic()
        self._reports = self._engines.run(orders)
        # Nothing is read or answered meanwhile, so slow frames go one at a time.
        slow = time.monotonic() > began + _SLOW_TURN_SECONDS
        self.batch_bytes = 1 if slow else min(2 * self.batch_bytes, _LOCAL_BATCH_BYTES)

    def collect(self) -> list[Report]:
        reports, self._reports = self._reports, []
        return reports
