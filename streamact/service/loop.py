"""The service's one loop: read what has arrived, run the engines, publish what they say."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence

import zmq

from streamact.core.limits import MAX_FEEDS
from streamact.core.message import BadMessage
from streamact.io.log import ThrottledLog, printable
from streamact.service.engines.tasks import Result, Task
from streamact.service.engines.workers import Worker
from streamact.service.feeds.feed import Feed
from streamact.service.feeds.registry import Registry
from streamact.service.http.queries import Queries
from streamact.service.metrics import Metrics
from streamact.service.publisher import Publisher
from streamact.service.receiver import HANG_UP_BYTES, Receiver
from streamact.service.wakeup import Wakeup

log = logging.getLogger(__name__)

REVIEW_SECONDS = 0.5
# With the sinks' share, within the ten seconds that Docker allows after SIGTERM.
DRAIN_SECONDS = 4.0
CLOSE_SECONDS = 2.0


class Loop:
    def __init__(
        self,
        receivers: Sequence[Receiver],
        registry: Registry,
        publisher: Publisher,
        metrics: Metrics,
        queries: Queries,
        wakeup: Wakeup,
    ) -> None:
        self._receivers, self._registry, self._publisher = receivers, registry, publisher
        self._metrics, self._queries, self._wakeup = metrics, queries, wakeup
        self._feeds, self._placed = registry.feeds, registry.placed
        self._throttled = ThrottledLog(log)
        self._poller = zmq.Poller()
        self._poller.register(wakeup.socket, zmq.POLLIN)
        self._review_at = 0.0

    def run(self, carry_on: Callable[[], bool]) -> None:
        """Call `carry_on` between turns, until it says no. Then finish what waits."""
        self._queries.open()
        try:
            while carry_on():
                self._turn()
            self._queries.ready = False
            deadline = time.monotonic() + DRAIN_SECONDS
            self._drain(deadline)
            for receiver in self._receivers:
                self._admit(receiver, None, time.monotonic())
            self._drain(deadline)
            self._close("shutdown")
        finally:
            for name, feed in self._feeds.items():
                self._publisher.publish(feed.abandon("shutdown"))  # if its worker did not answer
                if feed.backlog:
                    log.warning("feed %r: stopped with %d frames unread", name, len(feed.backlog))
            self._registry.review(time.monotonic())

    def _drain(self, deadline: float) -> None:
        while self._unfinished() and time.monotonic() < deadline:
            self._turn()

    def _turn(self) -> None:
        for receiver in self._receivers:
            self._poller.register(receiver.socket, zmq.POLLIN if receiver.quota.free > 0 else 0)
        ready = self._wait(0 if self._can_work() else self._review_at - time.monotonic())
        now = time.monotonic()
        for receiver in self._receivers:
            if receiver.socket in ready:
                receiver.read_at = now
                for payload in receiver.read():
                    self._admit(receiver, payload, now)
        if now >= self._review_at:
            self._review(now)
        self._queries.take_new(self._feeds, now)
        for worker, feeds in self._placed.items():
            self._collect(worker)
            if worker.free and (tasks := _next_tasks(feeds, worker.batch_bytes, now)):
                worker.submit(tasks)
                self._collect(worker)
        self._queries.answer(now)

    def _wait(self, seconds: float) -> dict[object, int]:
        ready: dict[object, int] = dict(self._poller.poll(max(math.ceil(seconds * 1000), 0)))
        if self._wakeup.socket in ready:
            self._wakeup.clear()
        return ready

    def _can_work(self) -> bool:
        return any(w.free and any(f.has_work for f in feeds) for w, feeds in self._placed.items())

    def _unfinished(self) -> bool:
        return (
            any(feed.has_frames for feed in self._feeds.values())
            or not all(worker.free for worker in self._placed)
            or any(receiver.socket.poll(0) for receiver in self._receivers)
        )

    def _admit(self, receiver: Receiver, payload: bytes | None, now: float) -> None:
        """Queue the frames that a message completes; with none, those still being gathered."""
        reader = receiver.reader
        try:
            envelopes = reader.flush() if payload is None else reader.read(payload)
        except BadMessage as bad:
            self._reject(bad.cause, f"skipped a message on {receiver.endpoint}: {bad}")
            return
        for envelope in envelopes:
            name = envelope.header.feed
            if camera := self._registry.camera(name, now):
                camera.receive(envelope, receiver.connection, receiver.quota, now)
            else:
                text = f"feed {name!r} is past the limit of {MAX_FEEDS} feeds"
                self._reject("too_many_feeds", text)

    def _reject(self, cause: str, text: str) -> None:
        self._metrics.unread[cause] += 1
        self._throttled.warn(cause, text)

    def _review(self, now: float) -> None:
        self._review_at = now + REVIEW_SECONDS
        self._registry.review(now)
        for name, feed in self._feeds.items():
            feed.review(now)
            if feed.policy.budget.effort < 1:
                text = f"overloaded, {feed.backlog.lag(now):.1f} s behind: {feed.policy.describe()}"
                self._warn(name, feed.policy.level, text)
        for receiver in self._receivers:
            if now > receiver.read_at + REVIEW_SECONDS and receiver.quota.free > 0:
                self._admit(receiver, None, now)
            trouble, endpoint = receiver.check_link(now), receiver.endpoint
            if trouble == "too_large":
                text = f"hung up on {endpoint}: it sent over {HANG_UP_BYTES:,} bytes at once"
                self._reject("too_large", text)
            elif trouble == "mismatch":
                text = f"{endpoint} answers, but does not fit: check --pull and the keys"
                self._throttled.warn(endpoint, text)

    def _collect(self, worker: Worker) -> None:
        for result in worker.collect():
            feed = self._feeds[result.feed]
            was_live = feed.status == "live"
            if events := feed.take_result(result, time.monotonic()):
                self._publisher.publish(events)
            if result.records:
                self._publisher.history.add_records(feed.name, result.records)
            if feed.status == "live" and not was_live:
                log.info("feed %r: frames are arriving", feed.name)
            now = time.monotonic()
            for arrived in feed.arrivals[: len(feed.arrivals) - result.unfinished]:
                self._metrics.latency.observe(now - arrived)
            self._queries.engine_seconds += result.query_seconds
            self._log(result, worker)
            if (result.closed or result.failure) and self._registry.drop_if_retired(feed):
                self._publisher.published.pop(feed.name, None)

    def _log(self, result: Result, worker: Worker) -> None:
        if result.new_engine and worker.is_remote and not result.failure:
            log.info("feed %r runs in %s", result.feed, result.new_engine)
        for cause, text in result.refusals:
            self._warn(result.feed, cause, f"skipped a frame: {text}")
        if result.notice is not None:
            log.warning("feed %r: %s", result.feed, printable(result.notice))
        if result.failure is not None:
            text = "its engine was lost, so its open events end and a new one takes over"
            self._warn(result.feed, "failure", text, result.failure)
        for event in result.events:
            if event["type"] == "feed" and event["change"] != "end":
                self._warn(result.feed, event["label"], event.get("detail") or event["label"])

    def _warn(self, feed: str, cause: Hashable, text: str, trace: str = "") -> None:
        self._throttled.warn((feed, cause), f"feed {feed!r}: {text}", trace)

    def _close(self, reason: str) -> None:
        for receiver in self._receivers:
            self._poller.register(receiver.socket, 0)
        deadline = time.monotonic() + CLOSE_SECONDS
        still_open = dict(self._placed)
        while (now := time.monotonic()) < deadline:
            for worker in self._placed:
                self._collect(worker)
                if worker.free and (feeds := still_open.pop(worker, None)):
                    for feed in feeds:
                        feed.closing = reason
                    worker.submit([task for feed in feeds if (task := feed.task(now, 0))])
                    self._collect(worker)
            if not still_open and all(worker.free for worker in self._placed):
                break
            self._wait(deadline - now)


def _next_tasks(feeds: deque[Feed], size: int, now: float) -> list[Task]:
    """Go round a worker's feeds, from where the last batch ended, until this one is full."""
    tasks = []
    share = max(size // max(sum(feed.has_work for feed in feeds), 1), 1)
    for _ in range(len(feeds)):
        feed = feeds[0]
        feeds.rotate(-1)
        if task := feed.task(now, share):
            tasks.append(task)
            size -= feed.bytes_handed
            if size <= 0:
                break
    return tasks
