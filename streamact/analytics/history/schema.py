"""The history file's format. Times are Unix times, and each `body` is JSON."""

import sqlite3
from pathlib import Path

from streamact.core.errors import Refusal

FILE_NAME = "history.sqlite"
VERSION = 1
TABLES = ("events", "clips", "tallies", "sums", "visits", "heat")
HOUR, DAY = 3600, 86_400
SPANS = DAY, HOUR  # `sums` adds up the `tallies` of each, so that a week is quick to read
# A search goes back this far for events that reach into its range. Longer ones have an index.
LONG_SECONDS = 3600
IS_LONG = f"(ended IS NULL OR ended - began > {LONG_SECONDS})"

# Rows expire by when they were `stored`, since a recording's own times may be years old.
SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    n INTEGER PRIMARY KEY, run TEXT, feed TEXT, id TEXT, type TEXT, label TEXT, severity TEXT,
    began REAL, ended REAL, stored REAL, body TEXT, UNIQUE (run, feed, id));
CREATE INDEX events_by_time ON events (began, n, ended, type, label, severity, feed);
CREATE INDEX events_by_label ON events (
    label COLLATE NOCASE, began, n, ended, type, severity, feed);
CREATE INDEX long_events ON events (began) WHERE {IS_LONG};
CREATE TABLE clips (run TEXT, feed TEXT, id TEXT, stored REAL, zipped BLOB, UNIQUE (run, feed, id));
CREATE TABLE tallies (feed TEXT, place TEXT, began REAL, ended REAL, stored REAL, body TEXT);
CREATE INDEX tallies_by_time ON tallies (began, ended, feed, place);
CREATE TABLE sums (
    feed TEXT, place TEXT, began REAL, ended REAL, stored REAL, body TEXT, kind TEXT,
    UNIQUE (began, ended, feed, place, kind));
CREATE TABLE visits (feed TEXT, began REAL, stored REAL, body TEXT);
CREATE INDEX visits_by_time ON visits (began, feed);
CREATE TABLE heat (
    feed TEXT, began REAL, x INTEGER, y INTEGER, walking REAL, standing REAL, stored REAL,
    UNIQUE (began, feed, x, y));
{"".join(f"CREATE INDEX {table}_by_age ON {table} (stored);" for table in TABLES)}
PRAGMA user_version = {VERSION};
COMMIT;
"""


def version_of(db: sqlite3.Connection, path: Path) -> int:
    """Return a file's version, which is 0 while it is empty."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise Refusal(f"{path} has version {version}, newer than {VERSION}: upgrade streamact")
    return int(version)
