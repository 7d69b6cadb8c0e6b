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
class Task:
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
class Result:
    feed: str
    new_engine: str | None = None  # where it runs, if one was made
    heard: bool = False  # a frame reached the engine
    silent: bool = False
    events: list[EventMap] = field(default_factory=list)
    refusals: list[tuple[str, str]] = field(default_factory=list)  # cause, text
    notice: str | None = None
    stats: Stats | None = None
    state: dict[str, Any] | None = None
    query_seconds: float = 0.0  # spent on those two
    failure: str | None = None  # why the engine is gone
    unfinished: int = 0  # messages that went with it


class Worker(Protocol):
    """Somewhere to run engines. It has one batch of tasks at a time."""

    batch_bytes: int  # how much of its feeds' backlogs to hand over at once

    @property
    def free(self) -> bool: ...

    def submit(self, tasks: list[Task]) -> None: ...

    def collect(self) -> list[Result]: ...


class Engines:
    def __init__(self, site: Site, routes: RouteModel | None, seed: int) -> None:
        self._site, self._routes, self._seed = site, routes, seed
        self._feeds: dict[str, Engine] = {}
        warm_up(routes)

    def run(self, tasks: list[Task]) -> list[Result]:
        results = []
        for task in tasks:
            result = Result(task.feed, unfinished=len(task.messages))
            try:
                self._run_task(task, result)
            except Exception:  # a fault that one feed provokes must not stop the others
                self._feeds.pop(task.feed, None)
                result.failure = traceback.format_exc()
            results.append(result)
        return results

    def _run_task(self, task: Task, result: Result) -> None:
        def say(events: list[Event]) -> None:
            result.events += map(Event.as_dict, events)

        if task.feed not in self._feeds:
            result.new_engine = f"process {os.getpid()} on {platform.node()}"
            self._feeds[task.feed] = self._new(task.feed, task.first_seq)
        engine = self._feeds[task.feed]
        engine.budget = task.budget
        for message in task.messages:
            try:
                say(engine.push(decode(message) if isinstance(message, bytes) else message))
                result.heard = True
            except Refusal as refusal:
                cause = refusal.cause if isinstance(refusal, BadMessage) else "malformed"
                result.refusals.append((cause, str(refusal)))
            result.unfinished -= 1
        if task.silence is not None and not result.heard:
            say(engine.silence(task.silence))
        if task.close is not None:
            say(engine.close(task.close))
        result.silent, result.notice = engine.silent, engine.take_notice()
        began = time.thread_time()
        if task.stats:
            result.stats = engine.stats()
        if task.state:
            result.state = engine.state()
        result.query_seconds = time.thread_time() - began if task.stats else 0.0

    def _new(self, feed: str, seq: int) -> Engine:
        return Engine(self._routes, self._site, self._seed, feed, time.perf_counter, seq)


class LocalWorker:
    """Runs the engines in the service's own thread."""

    free = True

    def __init__(self, engines: Engines) -> None:
        self.batch_bytes = 1
        self._engines = engines
        self._results: list[Result] = []

    def submit(self, tasks: list[Task]) -> None:
        began = time.monotonic()
        self._results = self._engines.run(tasks)
        # Nothing is read or answered meanwhile, so slow frames go one at a time.
        slow = time.monotonic() > began + _SLOW_TURN_SECONDS
        self.batch_bytes = 1 if slow else min(2 * self.batch_bytes, _LOCAL_BATCH_BYTES)

    def collect(self) -> list[Result]:
        results, self._results = self._results, []
        return results
