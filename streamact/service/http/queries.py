"""Where HTTP asks about feeds. The loop answers between frames, so answers are never torn."""

import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field

from streamact.service.feed import Feed, Reading
from streamact.service.wakeup import Bell

# After this, a feed whose worker is restarting is answered for from what was last known.
PATIENCE_SECONDS = 1.0
STUCK_SECONDS = 60.0


@dataclass
class Question:
    name: str | None  # one feed, or all
    with_state: bool
    answer: Future[list[Reading]] = field(default_factory=Future)
    feeds: list[Feed] = field(default_factory=list)
    deadline: float = 0.0


class Desk:
    def __init__(self, bell: Bell) -> None:
        self.ready = False
        self.seconds_spent = 0.0  # by the engines, on answers
        self._bell = bell
        self._last_turn = 0.0
        self._new: deque[Question] = deque()
        self._pending: list[Question] = []

    @property
    def stuck(self) -> bool:
        return self.ready and time.monotonic() > self._last_turn + STUCK_SECONDS

    def open(self) -> None:
        self._last_turn = time.monotonic()
        self.ready = True

    def ask(self, name: str | None, with_state: bool) -> Future[list[Reading]]:
        question = Question(name, with_state)
        question.answer.set_running_or_notify_cancel()  # or a client that leaves would cancel it
        self._new.append(question)
        self._bell.ring()
        return question.answer

    def take_questions(self, feeds: Mapping[str, Feed], now: float) -> None:
        self._last_turn = now
        while self._new:
            question = self._new.popleft()
            question.deadline = now + PATIENCE_SECONDS
            question.feeds = [feed for name, feed in feeds.items() if question.name in (None, name)]
            for feed in question.feeds:
                feed.wants_stats = True
                feed.wants_state |= question.with_state
            self._pending.append(question)

    def answer(self, now: float) -> None:
        for question in self._pending:
            if now > question.deadline or not any(feed.wants_stats for feed in question.feeds):
                question.answer.set_result([feed.read(now) for feed in question.feeds])
        self._pending = [question for question in self._pending if not question.answer.done()]
