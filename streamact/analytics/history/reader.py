"""Reads a history file. That is safe while a service writes it."""

import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any, Self

import orjson

from streamact.analytics.history.query import Query
from streamact.analytics.history.schema import (
    FILE_NAME,
    HOUR,
    IS_LONG,
    LONG_SECONDS,
    SCHEMA,
    SPANS,
    version_of,
)
from streamact.analytics.tally import COLUMNS, Tally, by_place
from streamact.analytics.visits import Visit
from streamact.core.errors import Refusal

_FOR_EVER = 1e18
_HAS_CLIP = "EXISTS (SELECT 1 FROM clips c WHERE (c.run, c.feed, c.id) = (e.run, e.feed, e.id))"


class History:
    """`path` is the file or its state folder. With None, the history is empty."""

    def __init__(self, path: Path | str | None) -> None:
        self._db = sqlite3.connect(":memory:")
        self._path = Path(path, FILE_NAME) if path and Path(path).is_dir() else Path(path or "")
        if path is None:
            self._db.executescript(SCHEMA)
            return
        self._db.close()
        if not self._path.is_file():
            raise Refusal(f"there is no history at {self._path}")
        try:
            self._db = sqlite3.connect(f"{self._path.resolve().as_uri()}?mode=ro", uri=True)
            if not version_of(self._db, self._path):
                raise Refusal(f"{self._path} holds no history yet")
        except BaseException as error:
            self.__exit__(type(error), error)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, *_: object) -> None:
        self._db.close()
        if isinstance(error, sqlite3.Error | zlib.error | orjson.JSONDecodeError):
            raise Refusal(f"cannot read the history {self._path}: {error}") from error

    def events(self, query: Query) -> Iterator[dict[str, Any]]:
        """Yield, newest first, each event that was open at some time in the range."""
        return (event for _, event in self._events(query))

    def page_of_events(self, query: Query) -> dict[str, Any]:
        found = list(islice(self._events(query), query.limit + 1))
        page = found[: query.limit]
        return {"events": [e for _, e in page], "next": page[-1][0] if found != page else None}

    def clip(self, query: Query) -> bytes | None:
        """Return, as JSON, the tracks around the alert with this `run`, `feed` and `id`."""
        sql = "SELECT zipped FROM clips WHERE (run, feed, id) = (?, ?, ?)"
        row = self._db.execute(sql, (query.run, query.feed, query.id)).fetchone()
        return zlib.decompress(row[0]) if row else None

    def tallies(self, query: Query) -> Iterator[Tally]:
        """Yield each place's counts, oldest first. A minute that a restart cut in two is whole."""
        since, until = _range(query)
        length, (where, values) = query.interval, _equal(query, "feed", "place")
        span = next((span for span in SPANS if length and length % span == 0), None)
        source = f"sums WHERE ended - began = {span} AND" if span else "tallies WHERE"
        first = float(query.page.partition("_")[0]) if query.page else since - (span or HOUR)
        rows = self._db.execute(
            f"""SELECT began, body FROM {source} began >= ? AND began < ? AND ended > ? {where}
            ORDER BY began""",
            (first, until, since, *values),
        )
        for start, some in groupby(rows, lambda r: r[0] // length * length if length else r[0]):
            for tally in by_place(Tally.from_dict(orjson.loads(body)) for _, body in some):
                yield replace(tally, start=start, end=start + length) if length else tally

    def counts(self, query: Query) -> Iterator[dict[str, Any]]:
        """Yield the rows that `replay --counts` would write."""
        rows = (dict(zip(COLUMNS, r, strict=True)) for t in self.tallies(query) for r in t.rows())
        return (row for row in rows if query.measure in (None, row["measure"]))

    def page_of_counts(self, query: Query) -> dict[str, Any]:
        """A page goes past its limit to finish an interval."""
        page: list[dict[str, Any]] = []
        for row in self.counts(query):
            if len(page) >= query.limit and row["start"] != page[-1]["start"]:
                return {"counts": page, "next": repr(row["start"])}
            page.append(row)
        return {"counts": page, "next": None}

    def visits(self, query: Query) -> Iterator[Visit]:
        """Yield, oldest first, the people who were first seen in the range."""
        where, values = _equal(query, "feed")
        sql = f"SELECT body FROM visits WHERE began >= ? AND began < ? {where} ORDER BY began"
        rows = self._db.execute(sql, (*_range(query), *values))
        return (Visit(**orjson.loads(body)) for (body,) in rows)

    def heat(self, query: Query) -> Iterator[tuple[int, int, float, float]]:
        """Yield each cell's x, y and seconds of walking and standing, over the range's hours."""
        where, values = _equal(query, "feed")
        return self._db.execute(
            f"""SELECT x, y, sum(walking), sum(standing) FROM heat
            WHERE began > ? - {HOUR} AND began < ? {where} GROUP BY x, y""",
            (*_range(query), *values),
        )

    def feeds(self) -> list[str]:
        sql = "SELECT feed FROM events UNION SELECT feed FROM tallies UNION SELECT feed FROM visits"
        return [feed for (feed,) in self._db.execute(sql)]

    def _events(self, query: Query) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield each event with the name of the page that follows it."""
        since, until = _range(query)
        began, _, n = (query.page or "").partition("_")
        before = min((until, _FOR_EVER), (float(began or _FOR_EVER), int(n or 0)))
        where, values = _equal(query, "type", "label", "severity", "feed", "run", "id")
        edge = since - LONG_SECONDS
        # Left to itself, SQLite would sort a whole run's events to find the newest.
        recent = f"INDEXED BY events_by_{'label' if query.label else 'time'}"
        if query.run and query.feed and query.id:
            recent = ""
        for index, part in (
            (recent, "began >= ?"),
            ("INDEXED BY long_events", f"began < ? AND {IS_LONG}"),
        ):
            for began, n, ended, body, has_clip in self._db.execute(
                f"""SELECT began, n, ended, body, {_HAS_CLIP} FROM events e {index}
                WHERE {part} AND began <= ? {where} AND (began < ? OR n < ?)
                AND (ended IS NULL OR ended >= ?) ORDER BY began DESC, n DESC""",
                (edge, before[0], *values, *before, since),
            ):
                times = {"began": began, "ended": ended, "clip": bool(has_clip)}
                yield f"{began!r}_{n}", orjson.loads(body) | times


def _range(query: Query) -> tuple[float, float]:
    since, until = query.since, query.until
    return -_FOR_EVER if since is None else since, _FOR_EVER if until is None else until


def _equal(query: Query, *columns: str) -> tuple[str, list[str]]:
    """Return the SQL and the values for those of these fields that the query gives."""
    given = {name: value for name in columns if (value := getattr(query, name)) is not None}
    # An event's key is exact, so that its index serves. In a search, letter case does not matter.
    exact = ("run", "feed", "id") if "id" in given else ()
    where = (f" AND {name} = ?" + " COLLATE NOCASE" * (name not in exact) for name in given)
    return "".join(where), [*given.values()]
