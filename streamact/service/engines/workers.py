"""A set of engines, one for each feed. The same class runs in `serve` and in a Ray actor."""

import os
import platform
import time
import traceback
from typing import Protocol

from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.core.message import BadMessage
from streamact.engine import Engine, warm_up
from streamact.io.wire import decode
from streamact.routes.model import RouteModel
from streamact.service.engines.recorder import INTERVAL_SECONDS, Recorder
from streamact.service.engines.tasks import Result, Task

_LOCAL_BATCH_BYTES = 32 << 10
_SLOW_TURN_SECONDS = 0.05


class Worker(Protocol):
    """Somewhere to run engines. It has one batch of tasks at a time."""

    batch_bytes: int  # how much of its feeds' backlogs to hand over at once
    is_remote: bool

    @property
    def free(self) -> bool: ...

    def submit(self, tasks: list[Task]) -> None: ...

    def collect(self) -> list[Result]: ...


class Engines:
    def __init__(self, site: Site, routes: RouteModel | None, seed: int) -> None:
        self._site, self._routes, self._seed = site, routes, seed
        self._feeds: dict[str, tuple[Engine, Recorder]] = {}
        warm_up(routes, scenes=any(feed.scene for feed in site.feeds.values()))

    def run(self, tasks: list[Task]) -> list[Result]:
        results = []
        for task in tasks:
            result = Result(task.feed, unfinished=len(task.messages))
            try:
                self._run_task(task, result)
            except Exception:  # a fault that one feed provokes must not stop the others
                result.failure = traceback.format_exc()
            if result.closed or result.failure:
                self._feeds.pop(task.feed, None)
            results.append(result)
        return results

    def _run_task(self, task: Task, result: Result) -> None:
        def say(events: list[Event]) -> list[Event]:
            result.events += map(Event.as_dict, events)
            return events

        site = self._site = task.site or self._site
        if task.feed not in self._feeds:
            result.new_engine = f"process {os.getpid()} on {platform.node()}"
            self._feeds[task.feed] = self._new(task)
        engine, recorder = self._feeds[task.feed]
        if task.site and not result.new_engine and not task.close:
            say(engine.reload(site))
        if task.site:
            recorder.wants_clips = site.service.history_days > 0 and site.watches_tracks(task.feed)
        engine.budget = task.budget
        for message, epoch in zip(task.messages, task.epochs, strict=True):
            engine.epoch = epoch
            try:
                frame = decode(message) if isinstance(message, bytes) else message
                recorder.observe(say(engine.push(frame)), epoch)
                result.heard = True
            except Refusal as refusal:
                cause = refusal.cause if isinstance(refusal, BadMessage) else "malformed"
                result.refusals.append((cause, str(refusal)))
            result.unfinished -= 1
        if task.silence is not None and not result.heard:
            say(engine.silence(task.silence))
        for label, detail in task.faults.items():
            say(engine.flag(label, detail))
        if task.close is not None:
            say(engine.close(task.close))
            result.closed = True
        result.silent, result.notice = engine.silent, engine.take_notice()
        result.records = recorder.take(finish=result.closed or result.silent)
        if task.stats:
            began = time.thread_time()
            result.stats, result.counts = engine.stats(), engine.totals()
            result.state = engine.state() if task.state else None
            if sighting := engine.sighting:
                result.t, result.in_view = sighting.t, 0 if engine.silent else len(sighting.slots)
            result.query_seconds = time.thread_time() - began

    def _new(self, task: Task) -> tuple[Engine, Recorder]:
        arguments = self._routes, self._site, self._seed, task.feed, time.perf_counter
        engine = Engine(*arguments, task.first_seq, interval=INTERVAL_SECONDS, visits=True)
        return engine, Recorder(engine)


class LocalWorker:
    """Runs the engines in the service's own thread."""

    free, is_remote = True, False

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
