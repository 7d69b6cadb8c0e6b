"""The thread that empties one outbox into one sink, in order and at least once."""

import logging
import threading
import time
from contextlib import suppress

from tenacity import RetryCallState, Retrying, retry_if_not_exception_type, wait_exponential

from streamact.io.log import ThrottledLog
from streamact.sinks import poison
from streamact.sinks.message import Message
from streamact.sinks.sink import Failure, Gone, Rejected, ServerError, Sink
from streamact.sinks.spool.outbox import Outbox
from streamact.sinks.target import Target

FIRST_RETRY_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 15.0
LONGEST_RETRY_SECONDS = 30.0  # Alerts are urgent, so a sink may not ask for a longer wait.
# After this many failures in a row, the message itself may be the cause.
REJECTIONS_TO_SUSPECT = 3
ERRORS_TO_SUSPECT = 7
_REFRESH_CAN_WAIT_SECONDS = 60.0
_LOG_EVERY_SECONDS = 60.0

log = logging.getLogger(__name__)


class Delivery:
    def __init__(self, target: Target, sink: Sink, outbox: Outbox) -> None:
        self.target, self.name = target, target.name
        self.outbox = outbox
        self.delivered = 0
        self.failures = 0
        self.refused = 0
        self._sink = sink
        self._poison = poison.PoisonFilter(outbox)
        self._failures_in_a_row = 0
        self._attempted_at = self._refresh_due = time.monotonic()
        self._retry_after = 0.0
        self._log = ThrottledLog(log, _LOG_EVERY_SECONDS)
        self._new_message = threading.Event()
        self._closing = threading.Event()
        self._ends_backoff = self._closing
        self._last_attempt = self._stopped = False
        self._thread = threading.Thread(target=self._run, name=f"sink {self.name}", daemon=True)
        self._previous: Delivery | None = None

    @property
    def up(self) -> bool:
        return not self._failures_in_a_row

    def is_serving(self, target: Target) -> bool:
        return target == self.target and not (self._stopped or self._closing.is_set())

    def start(self, after: Delivery | None = None) -> None:
        """Start, once the delivery that had this outbox before has finished its attempt."""
        if after:
            after._stopped = True
            after.finish()
        self._previous = after
        self._thread.start()

    def wake(self) -> None:
        self._new_message.set()

    def finish(self) -> None:
        """Have the thread deliver what the sink will take now, and then stop."""
        self._closing.set()
        self._new_message.set()

    def join(self, timeout: float) -> None:
        self._thread.join(timeout)
        self._stopped = True

    def _run(self) -> None:
        if self._previous:
            self._previous._thread.join()
            self._previous = None
        retrying = Retrying(
            retry=retry_if_not_exception_type(Gone),
            stop=lambda _: self._last_attempt or self._stopped,
            wait=self._seconds_to_retry,
            sleep=self._sleep,
            reraise=True,
        )
        with suppress(Failure):
            while not self._stopped:
                retrying(self._attempt)
        with suppress(Exception):
            self._sink.close()

    def _seconds_to_retry(self, state: RetryCallState) -> float:
        """The time that the attempt took counts as waiting, unless the sink asked for a pause."""
        backoff = wait_exponential(FIRST_RETRY_SECONDS, LONGEST_BACKOFF_SECONDS)(state)
        spent = time.monotonic() - self._attempted_at
        return min(max(backoff - spent, self._retry_after), LONGEST_RETRY_SECONDS - spent)

    def _sleep(self, seconds: float) -> None:
        # The first pause is always kept, or a stream of new messages would defeat the back-off.
        self._closing.wait(min(seconds, FIRST_RETRY_SECONDS))
        if not self._closing.is_set():
            self._ends_backoff.wait(seconds - FIRST_RETRY_SECONDS)

    def _attempt(self) -> None:
        self._new_message.clear()
        self._last_attempt, self._attempted_at = self._closing.is_set(), time.monotonic()
        message = self._poison.choose()
        if self._stopped or (message is None and self._last_attempt):
            self._stopped = True
            return
        try:
            self._send_or_refresh(message)
        except Exception as error:
            # Not even a fault of ours may end the thread, and its text may hold a secret.
            unexpected = ServerError(f"unexpected {type(error).__name__}")
            failure = error if isinstance(error, Failure) else unexpected
            self._note_failure(failure)
            suspect = message if self._may_be_the_message(failure) else None
            if not (suspect and self._overtake(suspect)):
                # If the sink itself may be well, a new message is worth trying at once.
                self._ends_backoff = self._new_message if message is suspect else self._closing
                raise failure from None

    def _send_or_refresh(self, message: Message | None) -> None:
        # Messages go first, or a refresh could repeat an alert whose end is waiting.
        overdue = time.monotonic() - self._refresh_due
        if overdue >= (_REFRESH_CAN_WAIT_SECONDS if message else 0.0):
            self._refresh_due = time.monotonic()  # If it fails, messages get their turn again.
            if self._sink.refresh() and message is None:
                self._note_success()
            self._refresh_due = time.monotonic() + self._sink.refresh_seconds
        elif message is None:
            self._new_message.wait(min(-overdue, poison.RETRY_PARKED_SECONDS))
        else:
            self._send(message)

    def _send(self, message: Message) -> None:
        try:
            self._sink.send(message)
        except Rejected as failure:
            if not self._poison.is_poison(message):
                raise
            self.failures += 1
            if self._poison.is_superseded(message):
                self._drop(message, "a later event replaces it")
            elif (refused_for := self._poison.park(message)) > poison.GIVE_UP_SECONDS:
                self._drop(message, str(failure))
            elif refused_for == 0:
                log.warning("sink %s refuses %s: %s; others go first", self.name, message, failure)
        else:
            self.delivered += 1
            self._poison.remove(message)
            self._note_success()

    def _may_be_the_message(self, failure: Failure) -> bool:
        broke = isinstance(failure, ServerError)
        enough = ERRORS_TO_SUSPECT if broke else REJECTIONS_TO_SUSPECT
        return isinstance(failure, Rejected) and self._failures_in_a_row >= enough

    def _overtake(self, suspect: Message) -> bool:
        """Try other alerts, and say whether the sink took one."""
        waiting, probes = self.outbox.waiting(), self._poison.probes(suspect)
        if not probes and self._poison.is_superseded(suspect):
            self._drop(suspect, "a later event replaces it")
            return True
        for probe in probes:
            delivered = self.delivered
            with suppress(Exception):
                self._send(probe)
            if self.delivered > delivered:
                self._poison.note_overtaking(waiting, probe)
                return True
        return False

    def _drop(self, message: Message, cause: str) -> None:
        self.refused += 1
        self._poison.remove(message)
        log.error("sink %s refuses %s, so it is dropped: %s", self.name, message, cause)

    def _note_failure(self, failure: Failure) -> None:
        self.failures += 1
        self._failures_in_a_row += 1
        self._retry_after = failure.retry_after
        if not isinstance(failure, Rejected):
            self._refresh_due = time.monotonic()  # The sink may come back having forgotten all.
        if isinstance(failure, Gone):
            self._stopped = True
            self._log.warn("gone", f"sink {self.name}: {failure}; nothing is sent until a reload")
        else:
            text = f"sink {self.name}: {failure}; will retry, {len(self.outbox)} waiting"
            self._log.warn("down", text)

    def _note_success(self) -> None:
        if not self.up:
            self._log.warn("up", f"sink {self.name} works again")
        self._failures_in_a_row = 0
