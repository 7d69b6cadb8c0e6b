"""What must outlive the process: ordered maps in memory, written through to one SQLite file."""

import errno
import logging
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from pathlib import Path

from streamact.core.errors import Refusal

VERSION = 1
FILE_NAME = "alerts.sqlite"

log = logging.getLogger(__name__)


class Spool:
    """One process holds the file at a time. If the disk fails, memory carries on alone."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self.write_errors = 0
        self._lock = threading.RLock()
        self._depth = 0
        self._closed = False
        self._failed_at: float | None = None
        self._unsaved: OrderedDict[tuple[str, str], str | None] = OrderedDict()
        self._saved: set[tuple[str, str]] = set()
        self._maps: dict[str, StoredMap] = {}
        self._db: sqlite3.Connection | None = None
        try:
            self._load(self._connect())
        except (OSError, sqlite3.Error, Refusal) as error:
            if self._db:
                self._db.close()
            self._db = None
            # Reading a spool needs no room, so a full disk only keeps a new one from being made.
            if not _is_disk_full(error):
                raise self._refusal(error) from None
            self._note_failure(error)

    def _connect(self) -> sqlite3.Connection:
        if self._db is None:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # Alerts say where people were.
            self._db = sqlite3.connect(self.path, timeout=1.0, check_same_thread=False)
        # The lock is the operating system's, so it goes when the process does.
        self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise Refusal(
                f"{self.path} is a version {version} alert spool and this streamact reads "
                f"up to version {VERSION}: upgrade streamact"
            )
        # In this mode a commit survives a kill without waiting for the disk.
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        if version == 0:
            self._db.executescript(f"""
                CREATE TABLE IF NOT EXISTS entries (
                    shelf TEXT, key TEXT, value TEXT NOT NULL, UNIQUE (shelf, key)
                );
                PRAGMA user_version = {VERSION};
            """)
        return self._db

    def _load(self, db: sqlite3.Connection) -> None:
        for name, key, value in db.execute("SELECT shelf, key, value FROM entries ORDER BY rowid"):
            self.map(name).entries[key] = value
            self._saved.add((name, key))

    def _refusal(self, error: Exception) -> Refusal:
        folder, code = self.path.parent, getattr(error, "sqlite_errorcode", None)
        if isinstance(error, Refusal):
            return error
        if code == sqlite3.SQLITE_BUSY:
            return Refusal(
                f"another streamact is using the alert spool in {folder}: "
                "give each service a state folder of its own"
            )
        if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            return Refusal(f"{self.path} is damaged ({error}): move it away to start an empty one")
        cause = getattr(error, "strerror", error)
        return Refusal(f"cannot keep undelivered alerts in {folder}: {cause}")

    def map(self, name: str) -> StoredMap:
        with self._lock:
            return self._maps.setdefault(name, StoredMap(self, name))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep other threads out, and store all of the changes made inside or none."""
        with self._lock:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
                # Catching up is costly, so a failing disk is not asked at every change.
                may_try = self._failed_at is None or time.monotonic() > self._failed_at + 1.0
                if self._depth == 0 and may_try:
                    self._save()

    def record(self, name: str, key: str, value: str | None) -> None:
        """Record a change, `None` being a removal. Only inside `transaction`."""
        if value is None and (name, key) not in self._saved:
            self._unsaved.pop((name, key), None)  # or a full disk would make this grow for ever
        else:
            self._unsaved[name, key] = value

    def _save(self) -> None:
        if self._closed or not self._unsaved:
            return
        try:
            db = self._db if self._db and self._failed_at is None else self._connect()
            with db:
                for place, value in self._unsaved.items():
                    if value is None:
                        db.execute("DELETE FROM entries WHERE shelf = ? AND key = ?", place)
                    else:
                        db.execute(
                            "INSERT INTO entries VALUES (?, ?, ?) "
                            "ON CONFLICT (shelf, key) DO UPDATE SET value = excluded.value",
                            (*place, value),
                        )
        except (OSError, sqlite3.Error, Refusal) as error:
            self._note_failure(error)
            return
        for place, value in self._unsaved.items():
            (self._saved.discard if value is None else self._saved.add)(place)
        self._unsaved.clear()
        self._failed_at = None

    def _note_failure(self, error: Exception) -> None:
        self.write_errors += 1
        if self._failed_at is None:
            log.error("cannot write %s (%s): alerts wait in memory for now", self.path, error)
        self._failed_at = time.monotonic()

    def close(self) -> None:
        with self._lock, suppress(sqlite3.Error):
            self._save()
            self._closed = True
            if self._db:
                self._db.close()


def _is_disk_full(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    # SQLite reports a quota as a failed write.
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")


class StoredMap(MutableMapping[str, str]):
    """A map that keeps the order in which its keys came, across restarts too."""

    def __init__(self, spool: Spool, name: str) -> None:
        self.entries: OrderedDict[str, str] = OrderedDict()
        self._spool = spool
        self._name = name

    def __setitem__(self, key: str, value: str) -> None:
        with self._spool.transaction():
            self.entries[key] = value
            self._spool.record(self._name, key, value)

    def __delitem__(self, key: str) -> None:
        with self._spool.transaction():
            del self.entries[key]
            self._spool.record(self._name, key, None)

    def __getitem__(self, key: str) -> str:
        return self.entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)
