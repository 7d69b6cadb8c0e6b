"""The thread that empties one outbox into one sink, and decides when to try again."""

import logging
import threading
import time
from contextlib import suppress

from streamact.sinks import triage
from streamact.sinks.message import Message
from streamact.sinks.outbox import Outbox
from streamact.sinks.sink import Choked, Failure, Gone, Rejected, Sink

FIRST_RETRY_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 15.0
LONGEST_RETRY_SECONDS = 30.0  # whatever the sink asks for
REJECTIONS_TO_SUSPECT = 3
CHOKES_TO_SUSPECT = 7
_UPKEEP_CAN_WAIT_SECONDS = 60.0
_LOG_EVERY_SECONDS = 60.0

log = logging.getLogger(__name__)


class Courier:
    """Delivers in order and at least once."""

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
        self._triage = triage.Triage(outbox)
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
            message = self._triage.choose()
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
            self._upkeep_due = time.monotonic()  # should it fail, messages get their turn again
            if self._sink.keep_up() and message is None:
                self._note_success()
            self._upkeep_due = time.monotonic() + self._sink.upkeep_seconds
        elif message is None:
            self._news.wait(min(-overdue, triage.RETRY_ASIDE_SECONDS))
        else:
            self._deliver(message)

    def _deliver(self, message: Message) -> None:
        try:
            self._sink.send(message)
        except Rejected as failure:
            if not self._triage.is_to_blame(message):
                raise
            self.failures += 1
            if self._triage.is_replaced(message):
                self._give_up(message, "a later event replaces it")
            elif (refused_for := self._triage.set_aside(message)) > triage.GIVE_UP_SECONDS:
                self._give_up(message, str(failure))
            elif refused_for == 0:
                log.warning("sink %s refuses %s: %s; others go first", self.name, message, failure)
        else:
            self.delivered += 1
            self._triage.settled(message)
            self._note_success()

    def _is_suspect(self, failure: Failure) -> bool:
        patience = CHOKES_TO_SUSPECT if isinstance(failure, Choked) else REJECTIONS_TO_SUSPECT
        return isinstance(failure, Rejected) and self._streak >= patience

    def _get_past(self, suspect: Message) -> bool:
        """Find out whether the sink takes other alerts."""
        waiting, witnesses = self.outbox.waiting(), self._triage.witnesses(suspect)
        if not witnesses and self._triage.is_replaced(suspect):
            self._give_up(suspect, "a later event replaces it")
            return True
        for witness in witnesses:
            delivered = self.delivered
            with suppress(Exception):
                self._deliver(witness)
            if self.delivered > delivered:
                self._triage.overtaken(waiting, witness)
                return True
        return False

    def _give_up(self, message: Message, cause: str) -> None:
        self.refused += 1
        self._triage.settled(message)
        log.error("sink %s refuses %s, so it is dropped: %s", self.name, message, cause)

    def _back_off(self, began: float, failure: Failure, until_news: bool) -> None:
        self._backoff = min(max(2 * self._backoff, FIRST_RETRY_SECONDS), LONGEST_BACKOFF_SECONDS)
        now = time.monotonic()
        if not isinstance(failure, Rejected):
            self._upkeep_due = now  # the sink may come back having forgotten everything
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
