"""Writes the history file, and keeps it within its age and size."""

import sqlite3
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import orjson

from streamact.analytics.history.schema import DAY, HOUR, SCHEMA, SPANS, TABLES, version_of
from streamact.analytics.tally import Tally, by_place
from streamact.analytics.visits import Visit
from streamact.core.event import is_unix_time

_ROWS_PER_TRIM = 200


@dataclass(slots=True)
class Records:
    """What one engine has to keep, besides its events. Only the clips are on its own clock."""

    clips: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the alert's id
    tallies: list[Tally] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    heat: list[tuple[float, int, int, float, float]] = field(default_factory=list)  # time first

    def __bool__(self) -> bool:
        return bool(self.clips or self.tallies or self.visits or self.heat)


class Store:
    """Each write is one transaction, so the file is whole whenever the process dies."""

    def __init__(self, path: Path) -> None:
        path.touch(0o600)  # SQLite gives its other files the same mode
        self._db = db = sqlite3.connect(path)
        try:
            if not version_of(db, path):
                db.executescript(f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; {SCHEMA}")
            # Expired tracks are overwritten, and do not linger in free pages.
            db.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 0;"
            )
        except BaseException:
            db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def end_other_runs(self, run: str) -> None:
        """End the events that a killed service left open, as of when they were last heard of."""
        with self._db:
            self._db.execute(
                """UPDATE events INDEXED BY long_events
                SET ended = began + (body ->> 't') - (body ->> 'since'),
                    body = json_set(
                        body, '$.change', 'end', '$.reason', 'restarted', '$.until', body -> 't')
                WHERE ended IS NULL AND run != ?""",
                (run,),
            )

    def write(
        self,
        run: str,
        events: Iterable[dict[str, Any]],
        records: Iterable[tuple[str, Records]],
        now: float,
    ) -> None:
        with self._db:
            self._insert(
                "events (run, feed, id, type, label, severity, began, ended, stored, body)",
                [_event_row(event, now) for event in events],
                """ON CONFLICT DO UPDATE SET
                    label = excluded.label, severity = excluded.severity, stored = excluded.stored,
                    began = began + (excluded.body ->> 'since') - (body ->> 'since'),
                    ended = max(excluded.ended, began), body = excluded.body""",
            )
            for feed, some in records:
                self._write_records(run, feed, some, now)

    def expire(self, days: float, now: float) -> None:
        self._delete_up_to(now - days * DAY)
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def trim(self, most_bytes: float) -> None:
        """Delete the oldest rows of every kind, until the file is small enough."""
        ages = " UNION ALL ".join(f"SELECT stored FROM {table}" for table in TABLES)
        oldest = f"SELECT max(stored) FROM ({ages} ORDER BY stored LIMIT {_ROWS_PER_TRIM})"
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        while self._one(size) > most_bytes and (stored := self._one(oldest)) is not None:
            self._delete_up_to(stored)

    def _write_records(self, run: str, feed: str, records: Records, now: float) -> None:
        for id, clip in records.clips.items():
            zipped = zlib.compress(orjson.dumps(clip, option=orjson.OPT_SERIALIZE_NUMPY))
            row = run, feed, id, now, zipped
            self._db.execute("INSERT OR REPLACE INTO clips VALUES (?, ?, ?, ?, ?)", row)
        tallies = [(feed, t.place, t.start, t.end, now, t.as_dict()) for t in records.tallies]
        self._insert("tallies", tallies)
        for span in SPANS:
            self._add_to_sums(feed, span, records.tallies, now)
        # An engine's names for persons and visits are its own only within one run.
        visits = (
            v._replace(person=f"{run}/{v.person}", visit=f"{run}/{v.visit}") for v in records.visits
        )
        self._insert("visits", [(feed, v.first, now, v._asdict()) for v in visits])
        self._insert(
            "heat",
            [(feed, time // HOUR * HOUR, *cell, now) for time, *cell in records.heat],
            """ON CONFLICT DO UPDATE SET
                walking = walking + excluded.walking, standing = standing + excluded.standing""",
        )

    def _add_to_sums(self, feed: str, span: int, tallies: list[Tally], now: float) -> None:
        sql = "SELECT json_group_array(json(body)) FROM sums WHERE (feed, began, ended) = (?, ?, ?)"
        for start, some in groupby(tallies, lambda tally: tally.start // span * span):
            earlier = map(Tally.from_dict, orjson.loads(self._one(sql, feed, start, start + span)))
            sums = by_place([*earlier, *some])
            rows = [(feed, t.place, start, start + span, now, t.as_dict(), t.kind) for t in sums]
            self._insert("sums", rows, "ON CONFLICT DO UPDATE SET body = excluded.body")

    def _insert(self, into: str, rows: list[tuple[Any, ...]], conflict: str = "") -> None:
        """Insert all rows in one step, since each step has to win the GIL back from the engine."""
        if rows:
            cells = ", ".join(f"value ->> {column}" for column in range(len(rows[0])))
            self._db.execute(
                f"INSERT INTO {into} SELECT {cells} FROM json_each(?) WHERE true {conflict}",
                (orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY).decode(),),
            )

    def _delete_up_to(self, stored: float) -> None:
        with self._db:
            for table in TABLES:
                self._db.execute(f"DELETE FROM {table} WHERE stored <= ?", (stored,))

    def _one(self, sql: str, *values: object) -> Any:
        return self._db.execute(sql, values).fetchone()[0]


def _event_row(event: dict[str, Any], now: float) -> tuple[Any, ...]:
    # A feed whose clock starts at zero is placed by when the event was published.
    epoch = 0 if is_unix_time(event["t"]) else event["time"] - event["t"]
    keys = (event.get(key) for key in ("run", "feed", "id", "type", "label", "severity"))
    ended = epoch + event["until"] if event["change"] == "end" else None
    return *keys, epoch + event["since"], ended, now, event
