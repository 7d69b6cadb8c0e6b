"""Writes history on a thread of its own, so that a slow or full disk never delays a frame."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from streamact.analytics.history.schema import FILE_NAME
from streamact.analytics.history.store import Records, Store
from streamact.config.grammar import is_gathering, labels
from streamact.config.site import Site
from streamact.core.errors import Refusal

log = logging.getLogger(__name__)

WRITE_SECONDS = 0.1  # between transactions, and so what a crash can lose
EXPIRY_SECONDS = 60.0  # between searches for what has expired
# Behind a disk that hangs, the oldest of what waits is dropped.
MAX_EVENTS, MAX_RECORDS = 50_000, 2_000


class HistoryWriter:
    def __init__(
        self, folder: Path, site: Site, run: str, clock: Callable[[], float] = time.time
    ) -> None:
        self.path = folder / FILE_NAME
        self.is_failing = False
        self._run, self._clock = run, clock
        self._events: deque[dict[str, Any]] = deque(maxlen=MAX_EVENTS)
        self._records: deque[tuple[str, Records]] = deque(maxlen=MAX_RECORDS)
        self._store: Store | None = None
        self._expired_at = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="history", daemon=True)
        self.reload(site)
        self._thread.start()

    def reload(self, site: Site) -> None:
        self._settings, grammar = site.service, site.grammar
        self._activities = {
            label
            for label in labels(grammar)
            if label in grammar and (grammar[label].is_collective or is_gathering(grammar, label))
        }
        self._expired_at = 0.0

    def add_events(self, events: list[dict[str, Any]]) -> None:
        """Take published events, and keep alerts, faults, meetings, queues and crowds."""
        for event in events:
            type = event["type"]
            if type in ("alert", "feed") or (
                type == "activity" and event["label"] in self._activities
            ):
                self._events.append(event)

    def add_records(self, feed: str, records: Records) -> None:
        self._records.append((feed, records))

    def close(self, seconds: float) -> None:
        self._closing.set()
        self._thread.join(seconds)

    def _work(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(WRITE_SECONDS)
            try:
                self._write()
            except (sqlite3.Error, OSError, Refusal) as error:
                if not self.is_failing:
                    log.error("history is not being kept: cannot write %s: %s", self.path, error)
                self.is_failing = True
                self._close_store()
        self._close_store()

    def _write(self) -> None:
        events = [self._events.popleft() for _ in range(len(self._events))]
        records = [self._records.popleft() for _ in range(len(self._records))]
        now, days = self._clock(), self._settings.history_days
        is_expiry_due = abs(now - self._expired_at) > EXPIRY_SECONDS
        if is_expiry_due:
            self._expired_at = now
        if is_expiry_due and not days:
            self._close_store()
            for path in self.path.parent.glob(f"{FILE_NAME}*"):
                path.unlink()
        if not days or not (events or records or is_expiry_due):
            return
        if self._store is None:
            self._store = Store(self.path)
            self._store.end_other_runs(self._run)
        if is_expiry_due:
            self._store.expire(days, now)
        self._store.write(self._run, events, records, now)
        self._store.trim(self._settings.history_megabytes * 1e6)
        if self.is_failing and (events or records):
            log.info("history is being kept again")
            self.is_failing = False

    def _close_store(self) -> None:
        if self._store is not None:
            self._store.close()
            self._store = None
