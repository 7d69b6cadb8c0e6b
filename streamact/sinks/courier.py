"""The thread that empties one outbox into one sink, and decides when to try again."""

import logging
import random
import threading
import time
from contextlib import suppress

from streamact.sinks.message import Message
from streamact.sinks.outbox import Outbox
from streamact.sinks.sink import Choked, Failure, Gone, Rejected, Sink

FIRST_RETRY_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 15.0
LONGEST_RETRY_SECONDS = 30.0  # whatever the sink asks for
REJECTIONS_TO_SUSPECT = 3
CHOKES_TO_SUSPECT = 7
_WITNESSES = 4
_UPKEEP_CAN_WAIT_SECONDS = 60.0
_LOG_EVERY_SECONDS = 60.0

log = logging.getLogger(__name__)


class Courier:
    """Delivers in order and at least once.

    A status cannot tell a bad message from a bad setting: a receiver with the wrong key answers
    400 to everything. So a message is given up only when the sink takes a later one and then
    still refuses it.
    """

    def __init__(self, name: str, sink: Sink, outbox: Outbox) -> None:
        self.name = name
        self.outbox = outbox
        self.up = True
        self.delivered = 0
        self.failures = 0
        self.refused = 0
        self._sink = sink
        self._streak = 0  # failures since the sink last took something
        self._backoff = 0.0
        self._last_chance: set[str] = set()
        self._upkeep_due = time.monotonic()
        self._next_complaint = 0.0
        self._complained = False
        self._news = threading.Event()
        self._closing = threading.Event()
        self._abandoned = False
        self._thread = threading.Thread(target=self._run, name=f"sink {name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._news.set()

    def finish(self) -> None:
        """Have the thread deliver what the sink will take now, and then stop."""
        self._closing.set()
        self._news.set()

    def join(self, timeout: float) -> None:
        self._thread.join(timeout)
        self._abandoned = True

    def _run(self) -> None:
        while not self._abandoned:
            self._news.clear()
            closing, began = self._closing.is_set(), time.monotonic()
            message = self.outbox.first()
            if message is None and closing:
                break
            try:
                self._step(message)
            except Gone as failure:
                self.up = False
                self.failures += 1
                log.error("sink %s: %s; it is sent nothing until a restart", self.name, failure)
                break
            except Exception as error:
                # Not even a fault of ours may end the thread, and its text may hold a secret.
                unexpected = Choked(f"unexpected {type(error).__name__}")
                failed = error if isinstance(error, Failure) else unexpected
                self._note(failed)
                suspect = message is not None and self._is_suspect(failed)
                if message is not None and suspect and self._get_past(message):
                    continue
                if closing:
                    break
                self._back_off(began, failed, until_news=suspect or message is None)
        with suppress(Exception):
            self._sink.close()

    def _step(self, message: Message | None) -> None:
        # Messages go first, or upkeep could repeat an alert whose end is waiting.
        overdue = time.monotonic() - self._upkeep_due
        if overdue >= (_UPKEEP_CAN_WAIT_SECONDS if message else 0.0):
            if self._sink.keep_up() and message is None:
                self._note_success()
            self._upkeep_due = time.monotonic() + self._sink.upkeep_seconds
        elif message is None:
            self._news.wait(min(-overdue, threading.TIMEOUT_MAX))
        else:
            self._deliver(message)

    def _deliver(self, message: Message) -> None:
        try:
            self._sink.send(message)
        except Rejected as failure:
            if message.id not in self._last_chance:
                raise
            self._give_up(message, str(failure))
        else:
            self.delivered += 1
            self.outbox.remove(message)
            self._note_success()
        finally:
            self._last_chance.discard(message.id)

    def _is_suspect(self, failure: Failure) -> bool:
        patience = CHOKES_TO_SUSPECT if isinstance(failure, Choked) else REJECTIONS_TO_SUSPECT
        return isinstance(failure, Rejected) and self._streak >= patience

    def _get_past(self, suspect: Message) -> bool:
        """Find out whether the sink takes other alerts. Each alert's own order is kept."""
        waiting = self.outbox.waiting()
        firsts: dict[str, Message] = {}
        for message in waiting:
            firsts.setdefault(message.alert, message)
        others = [message for alert, message in firsts.items() if alert != suspect.alert]
        if not others and suspect.change == "update" and len(waiting) > 1:
            self._give_up(suspect, "a later event replaces it")
            return True
        # The next, the newest and a few between: a whole run of alerts may share the fault.
        between = random.sample(others[1:-1], min(_WITNESSES - 2, len(others[1:-1])))
        chosen = {message.id for message in others[:1] + between + others[-1:]}
        for index, witness in enumerate(others):
            if witness.id not in chosen:
                continue
            try:
                self._deliver(witness)
            except Exception as error:
                if isinstance(error, Rejected):
                    continue
                return False
            overtaken = {suspect.alert} | {message.alert for message in others[:index]}
            self._last_chance = {message.id for message in waiting if message.alert in overtaken}
            return True
        return False

    def _give_up(self, message: Message, cause: str) -> None:
        self.refused += 1
        self.outbox.remove(message)
        event = message.event()
        what = f"the {message.change} of {event['label']!r} ({event['id']}, feed {event['feed']!r})"
        log.error("sink %s refuses %s, so it is dropped: %s", self.name, what, cause)

    def _back_off(self, began: float, failure: Failure, until_news: bool) -> None:
        self._backoff = min(max(2 * self._backoff, FIRST_RETRY_SECONDS), LONGEST_BACKOFF_SECONDS)
        now = time.monotonic()
        self._upkeep_due = now
        due = max(began + self._backoff, now + failure.retry_after)
        due = min(due, began + LONGEST_RETRY_SECONDS)
        self._closing.wait(min(FIRST_RETRY_SECONDS, due - now))
        if not self._closing.is_set():
            (self._news if until_news else self._closing).wait(due - time.monotonic())

    def _note(self, failure: Failure) -> None:
        self.up = False
        self.failures += 1
        self._streak += 1
        if time.monotonic() >= self._next_complaint:
            self._next_complaint = time.monotonic() + _LOG_EVERY_SECONDS
            self._complained = True
            log.warning("sink %s: %s; will retry, %d waiting", self.name, failure, len(self.outbox))

    def _note_success(self) -> None:
        if self._complained:
            log.info("sink %s works again", self.name)
        self.up, self._complained, self._streak, self._backoff = True, False, 0, 0.0
