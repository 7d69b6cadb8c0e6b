"""Where HTTP asks about feeds. The loop answers between frames, so answers are never torn."""

import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field

from streamact.service.feeds.feed import Feed, Snapshot
from streamact.service.wakeup import Wakeup

# After this, a feed whose worker is restarting is answered for from what was last known.
TIMEOUT_SECONDS = 1.0
STUCK_SECONDS = 60.0


@dataclass
class Query:
    name: str | None  # one feed, or all
    with_state: bool
    answer: Future[list[Snapshot]] = field(default_factory=Future)
    feeds: list[Feed] = field(default_factory=list)
    deadline: float = 0.0


class Queries:
    def __init__(self, wakeup: Wakeup) -> None:
        self.ready = False
        self.engine_seconds = 0.0  # by the engines, on answers
        self._wakeup = wakeup
        self._last_turn = 0.0
        self._new: deque[Query] = deque()
        self._pending: list[Query] = []

    @property
    def stuck(self) -> bool:
        return self.ready and time.monotonic() > self._last_turn + STUCK_SECONDS

    def open(self) -> None:
        self._last_turn = time.monotonic()
        self.ready = True

    def ask(self, name: str | None, with_state: bool) -> Future[list[Snapshot]]:
        query = Query(name, with_state)
        query.answer.set_running_or_notify_cancel()  # or a client that leaves would cancel it
        self._new.append(query)
        self._wakeup.set()
        return query.answer

    def take_new(self, feeds: Mapping[str, Feed], now: float) -> None:
        self._last_turn = now
        while self._new:
            query = self._new.popleft()
            query.deadline = now + TIMEOUT_SECONDS
            query.feeds = [feed for name, feed in feeds.items() if query.name in (None, name)]
            for feed in query.feeds:
                feed.wants_stats = True
                feed.wants_state |= query.with_state
            self._pending.append(query)

    def answer(self, now: float) -> None:
        for query in self._pending:
            if now > query.deadline or not any(feed.wants_stats for feed in query.feeds):
                query.answer.set_result([feed.snapshot(now) for feed in query.feeds])
        self._pending = [query for query in self._pending if not query.answer.done()]
