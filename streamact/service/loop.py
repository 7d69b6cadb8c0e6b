"""The service's one loop: read what has arrived, run the engines, publish what they say."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Sequence

import zmq

from streamact.config.site import Site
from streamact.core.limits import MAX_FEEDS
from streamact.core.message import BadMessage
from streamact.service.feed import Feed
from streamact.service.http.queries import Desk
from streamact.service.log import Repeats, printable
from streamact.service.metrics import Metrics
from streamact.service.overload.policy import Pressure
from streamact.service.publisher import Outlet
from streamact.service.receiver import HANG_UP_BYTES, Inlet
from streamact.service.wakeup import Bell
from streamact.service.workers import Order, Report, Worker

log = logging.getLogger(__name__)

REVIEW_SECONDS = 0.5
# With the sinks' share, within the ten seconds that Docker allows after SIGTERM.
DRAIN_SECONDS = 4.0
CLOSE_SECONDS = 2.0
_GIVEN_UP = {
    Pressure.HALF_EFFORT: "making half of the proposals",
    Pressure.QUARTER_EFFORT: "making a quarter of the proposals",
    Pressure.THIN: "dropping frames",
    Pressure.FOCUS: "dropping frames, and modelling only those whom a rule may be about",
}


class Loop:
    def __init__(
        self,
        site: Site,
        inlets: Sequence[Inlet],
        workers: Sequence[Worker],
        outlet: Outlet,
        metrics: Metrics,
        desk: Desk,
        bell: Bell,
    ) -> None:
        self._site = site
        self._inlets = inlets
        self._outlet, self._metrics, self._desk, self._bell = outlet, metrics, desk, bell
        self._feeds: dict[str, Feed] = {}
        self._placed: dict[Worker, deque[Feed]] = {worker: deque() for worker in workers}
        self._repeats = Repeats(log)
        self._poller = zmq.Poller()
        self._poller.register(bell.fileno(), zmq.POLLIN)
        self._review_at = 0.0
        # Followed from the start, so that a camera that never sends is noticed.
        named = {rule.feed for rule in site.rules if rule.feed} | (site.feeds.keys() - {"default"})
        for name in sorted(named)[:MAX_FEEDS]:
            self._add_feed(name, time.monotonic())

    def run(self, stopping: Callable[[], bool]) -> None:
        self._desk.open()
        try:
            while not stopping():
                self._turn()
            self._desk.ready = False
            deadline = time.monotonic() + DRAIN_SECONDS
            self._drain(deadline)
            for inlet in self._inlets:
                self._admit(inlet, None, time.monotonic())
            self._drain(deadline)
            self._close("shutdown")
        finally:
            for name, feed in self._feeds.items():
                self._outlet.publish(feed.abandon("shutdown"))  # if its worker did not answer
                if feed.backlog:
                    log.warning("feed %r: stopped with %d frames unread", name, len(feed.backlog))

    def _drain(self, deadline: float) -> None:
        while self._unfinished() and time.monotonic() < deadline:
            self._turn()

    def _turn(self) -> None:
        for inlet in self._inlets:
            self._poller.register(inlet.socket, zmq.POLLIN if inlet.room.free > 0 else 0)
        ready = self._wait(0 if self._can_work() else self._review_at - time.monotonic())
        now = time.monotonic()
        for inlet in self._inlets:
            if inlet.socket in ready:
                self._receive(inlet, now)
        if now >= self._review_at:
            self._review(now)
        self._desk.take_questions(self._feeds, now)
        for worker, feeds in self._placed.items():
            self._collect(worker)
            if worker.free and (orders := _next_orders(feeds, worker.batch_bytes, now)):
                worker.submit(orders)
                self._collect(worker)
        self._desk.answer(now)

    def _wait(self, seconds: float) -> dict[object, int]:
        ready: dict[object, int] = dict(self._poller.poll(max(math.ceil(seconds * 1000), 0)))
        if self._bell.fileno() in ready:
            self._bell.hush()
        return ready

    def _can_work(self) -> bool:
        return any(w.free and any(f.has_work for f in feeds) for w, feeds in self._placed.items())

    def _unfinished(self) -> bool:
        return (
            any(feed.backlog for feed in self._feeds.values())
            or not all(worker.free for worker in self._placed)
            or any(inlet.socket.poll(0) for inlet in self._inlets)
        )

    def _receive(self, inlet: Inlet, now: float) -> None:
        inlet.read_at = now
        for payload in inlet.read():
            self._admit(inlet, payload, now)

    def _admit(self, inlet: Inlet, payload: bytes | None, now: float) -> None:
        """Queue the frames that a message completes; with none, those still being gathered."""
        try:
            parcels = inlet.sorter.flush() if payload is None else inlet.sorter.sort(payload)
        except BadMessage as bad:
            self._reject(bad.cause, f"skipped a message on {inlet.endpoint}: {bad}")
            return
        for parcel in parcels:
            name = parcel.heading.feed
            if feed := self._feeds.get(name) or self._add_feed(name, now):
                feed.receive(parcel, inlet.room, now)

    def _add_feed(self, name: str, now: float) -> Feed | None:
        if len(self._feeds) >= MAX_FEEDS:
            self._reject("too_many_feeds", f"feed {name!r} is past the limit of {MAX_FEEDS} feeds")
            return None
        feed = self._feeds[name] = Feed(name, self._site, now)
        min(self._placed.values(), key=len).append(feed)
        return feed

    def _reject(self, cause: str, text: str) -> None:
        self._metrics.unread[cause] += 1
        self._repeats.warn("", cause, text)

    def _review(self, now: float) -> None:
        self._review_at = now + REVIEW_SECONDS
        for name, feed in self._feeds.items():
            feed.review(now)
            if feed.backlog.governor.effort < 1:
                pressure = feed.backlog.governor.pressure
                text = f"overloaded, {feed.backlog.lag(now):.1f} s behind: {_GIVEN_UP[pressure]}"
                self._repeats.warn(name, pressure.name, text)
        for inlet in self._inlets:
            if now > inlet.read_at + REVIEW_SECONDS and inlet.room.free > 0:
                self._admit(inlet, None, now)
            trouble = inlet.check_link(now)
            if trouble == "too_large":
                text = f"hung up on {inlet.endpoint}: it sent over {HANG_UP_BYTES:,} bytes at once"
                self._reject("too_large", text)
            elif trouble == "misfit":
                text = f"{inlet.endpoint} answers, but does not fit: check --pull and the keys"
                self._repeats.warn("", inlet.endpoint, text)

    def _collect(self, worker: Worker) -> None:
        for report in worker.collect():
            feed = self._feeds[report.feed]
            was_live = feed.status == "live"
            if events := feed.absorb(report, time.monotonic()):
                self._outlet.publish(events)
            if feed.status == "live" and not was_live:
                log.info("feed %r: frames are arriving", feed.name)
            now = time.monotonic()
            for arrived in feed.arrivals[: len(feed.arrivals) - report.unfinished]:
                self._metrics.latency.observe(now - arrived)
            self._desk.seconds_spent += report.seconds_looking
            self._log(report)

    def _log(self, report: Report) -> None:
        if report.new_engine and self._site.service.workers and not report.failure:
            log.info("feed %r runs in %s", report.feed, report.new_engine)
        for cause, text in report.refusals:
            self._repeats.warn(report.feed, cause, f"skipped a frame: {text}")
        if report.notice is not None:
            log.warning("feed %r: %s", report.feed, printable(report.notice))
        if report.failure is not None:
            text = "its engine was lost, so its open events end and a new one takes over"
            self._repeats.warn(report.feed, "failure", text, report.failure)
        for event in report.events:
            if event["type"] == "feed" and event["change"] == "start":
                self._repeats.warn(
                    report.feed, event["label"], event.get("detail") or event["label"]
                )

    def _close(self, reason: str) -> None:
        for inlet in self._inlets:
            self._poller.register(inlet.socket, 0)
        deadline = time.monotonic() + CLOSE_SECONDS
        still_open = dict(self._placed)
        while (now := time.monotonic()) < deadline:
            for worker in self._placed:
                self._collect(worker)
                if worker.free and (feeds := still_open.pop(worker, None)):
                    worker.submit([order for f in feeds if (order := f.order(now, 0, reason))])
                    self._collect(worker)
            if not still_open and all(worker.free for worker in self._placed):
                break
            self._wait(deadline - now)


def _next_orders(feeds: deque[Feed], size: int, now: float) -> list[Order]:
    """Go round a worker's feeds, from where the last batch ended, until this one is full."""
    orders = []
    share = max(size // max(sum(feed.has_work for feed in feeds), 1), 1)
    for _ in range(len(feeds)):
        feed = feeds[0]
        feeds.rotate(-1)
        if order := feed.order(now, share):
            orders.append(order)
            size -= feed.bytes_handed
            if size <= 0:
                break
    return orders
