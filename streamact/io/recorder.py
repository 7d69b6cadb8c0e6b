"""Writes a live feed to a recording, and counts the messages that were lost or unreadable."""

import logging
import time
from collections import Counter

from streamact.core import limits
from streamact.core.errors import Refusal
from streamact.core.message import BadMessage, Message
from streamact.io.decoder import Decoder
from streamact.io.recording import RecordingWriter
from streamact.io.wire import check_size, encode

log = logging.getLogger(__name__)

_SYNC_SECONDS = 1.0


class Recorder:
    def __init__(self, decoder: Decoder, writer: RecordingWriter) -> None:
        self._decoder, self._writer = decoder, writer
        self._frames = self._synced_frames = self._lost = 0
        self._synced_at = time.monotonic()
        self._skipped: Counter[str] = Counter()
        self._next_seq: dict[str, int] = {}

    def take(self, payload: bytes | None) -> None:
        """Store a message. `None` says that the feed has paused."""
        try:
            decoder = self._decoder
            for message in decoder.flush() if payload is None else decoder.decode(payload):
                self._store(message)
            self._sync_if_due()
        except BadMessage as error:
            self._skipped[error.cause] += 1
            if self._skipped[error.cause] == 1:
                log.warning("skipped a message: %s", error)
        except OSError as error:
            kept = f"the {self._frames:,} frames before that are kept"
            raise Refusal(f"{self._writer.path}: {error.strerror}; {kept}") from error

    def summary(self) -> str:
        if not self._frames and not self._skipped:
            return "nothing arrived: is the tracker running, and sending on that endpoint?"
        skipped = "".join(f", {n:,} skipped ({cause})" for cause, n in self._skipped.items())
        return f"{self._frames:,} frames recorded, {self._lost:,} lost on the way{skipped}"

    def _store(self, message: Message) -> None:
        expected = self._next_seq.get(message.feed)
        if message.seq is not None and (expected or len(self._next_seq) < limits.MAX_FEEDS):
            self._lost += 0 if expected is None else max(message.seq - expected, 0)
            self._next_seq[message.feed] = message.seq + 1
        check_size(payload := encode(message))
        self._writer.append(payload)
        self._frames += 1

    def _sync_if_due(self) -> None:
        now = time.monotonic()
        if self._synced_frames < self._frames and now > self._synced_at + _SYNC_SECONDS:
            self._writer.sync()
            self._synced_frames, self._synced_at = self._frames, now
