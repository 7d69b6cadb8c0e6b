"""Reads a file of tracks, in any format, as the messages that its tracker would have sent."""

import math
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from unicodedata import normalize

import polars as pl

from streamact.core.errors import Refusal
from streamact.core.message import BadMessage, Message, check_feed, folded
from streamact.io import recording, wire
from streamact.io.formats import new_parser, row_source
from streamact.io.formats.documents import Parser, load
from streamact.io.formats.table import typed_rows
from streamact.io.options import ReadOptions
from streamact.io.tables.framing import messages_of
from streamact.io.tables.ordering import in_time_order, sort_table, whole_frames
from streamact.io.tables.text import json_texts, named, open_text

_KEPT_ROWS = 1_000_000  # a table up to this size is parsed once, and a larger one twice
_EMPTY_FRAME_SECONDS = 0.5
_MOST_EMPTY_FRAMES = 240  # Two minutes of them are enough to end what was open.
_MOST_CAUSES = 100  # A cause quotes its message, so each damaged message could add one.


type Source = Path | str | pl.DataFrame
type ReadRows = Callable[[], Iterator[pl.DataFrame]]


class TrackFile:
    """Iterate over it for messages. A table in time order is read in bounded memory.

    `feed` is the name for rows that give none. Without it, each of a table's clips is a feed.
    """

    def __init__(
        self, source: Source, options: ReadOptions | None = None, feed: str | None = None
    ) -> None:
        self.name = "the data frame" if isinstance(source, pl.DataFrame) else str(source)
        self.rows: int | None = None  # known by the first message, if the file is a table
        self.block: pl.DataFrame | None = None  # the rows that the last message was cut from
        self.counts_frames = False  # Its times come from a frame rate, which may be wrong.
        self.notes: list[str] = []  # what was put right or left out, once all is read
        self._source, self._options, self._feed = source, options or ReadOptions(), feed
        self._spelt = cache(self._first_spelling)
        self._spellings: dict[str, str] = {}

    def __iter__(self) -> Iterator[Message]:
        unnamed, is_empty = check_feed(self._feed), True
        with named(self.name):
            for message in self._messages():
                message.feed = unnamed if message.feed == "default" else self._spelt(message.feed)
                is_empty = False
                yield message
            if is_empty:
                raise Refusal(self.notes[0] if self.notes else "the file has no rows")

    def _first_spelling(self, feed: str) -> str:
        """Names that differ only in letter case or spacing are one feed."""
        return self._spellings.setdefault(folded(feed), normalize("NFC", feed.strip() or feed))

    def _messages(self) -> Iterator[Message]:
        if isinstance(table := self._source, pl.DataFrame):
            yield from self._table(lambda: typed_rows(table.lazy(), self._options))
            return
        with _on_disk(Path(table)) as path:
            if recording.is_recording(path):
                yield from self._recorded(path)
            elif parser := new_parser(self._options):
                yield from self._documents(path, parser)
            else:
                read = row_source(self._options.format)
                yield from self._table(lambda: read(path, self._options))

    def _recorded(self, path: Path) -> Iterator[Message]:
        options = self._options
        with path.open("rb") as file:
            reader = recording.RecordingReader(file)
            for payload in reader:
                yield wire.converted(wire.decode(payload), options.unit, options.time_unit)
            self.notes += reader.losses()

    def _documents(self, path: Path, parser: Parser) -> Iterator[Message]:
        causes: Counter[str] = Counter()

        @contextmanager
        def counting_faults() -> Iterator[None]:
            try:
                yield
            except BadMessage as error:
                causes[str(error) if len(causes) < _MOST_CAUSES else "other faults"] += 1

        with open_text(path) as file:
            for text in json_texts(file):
                with counting_faults():
                    document = load(text)
                    for item in document if isinstance(document, list) else [document]:
                        with counting_faults():
                            yield from parser.parse(item)
        yield from parser.flush()
        if causes:
            commonest = causes.most_common(1)[0][0]
            self.notes.append(f"messages left out: {causes.total():,} ({commonest})")

    def _table(self, read: ReadRows) -> Iterator[Message]:
        last_seen: dict[str, float] = {}
        for block in self._frame_blocks(read):
            self.block, self.counts_frames = block, "frame" in block.columns
            for message in messages_of(block):
                if self.counts_frames and math.isfinite(message.t):
                    yield from _empty_frames(last_seen.get(message.feed, math.inf), message)
                    last_seen[message.feed] = message.t
                yield message

    def _frame_blocks(self, read: ReadRows) -> Iterator[pl.DataFrame]:
        """Read the table through once, to check it and to see whether it needs sorting."""
        kept: list[pl.DataFrame] = []
        total, ordered, latest = 0, True, -math.inf
        for rows in self._blocks(read):
            total += len(rows)
            kept = [*kept, rows] if total <= _KEPT_ROWS else []
            ordered, latest = in_time_order(rows, latest)
            if not ordered:
                break
        if ordered:
            self.rows = total
            yield from whole_frames(kept or self._blocks(read))
            return
        table, late = sort_table(pl.concat(self._blocks(read), how="diagonal"))
        self.rows = len(table)
        if late:
            self.notes.append(f"{late:,} rows were out of time order, and were sorted")
        yield table

    def _blocks(self, read: ReadRows) -> Iterator[pl.DataFrame]:
        start = 0
        for rows in filter(len, read()):
            if "note" in rows.columns and rows["note"][0] not in self.notes:
                self.notes.append(rows["note"][0])
            if "clip" in rows.columns and "feed" not in rows.columns and self._feed is None:
                rows = rows.rename({"clip": "feed"})
            if "feed" in rows.columns:
                names = {
                    name: self._spelt(name) for name in rows["feed"].unique(maintain_order=True)
                }
                rows = rows.with_columns(pl.col("feed").replace(names))
            yield rows.drop("note", strict=False).with_row_index("row", start)
            start += len(rows)


def _empty_frames(since: float, upcoming: Message) -> Iterator[Message]:
    """Restore some of the frames in which nobody was seen, which leave no rows in a file."""
    if upcoming.t - since > 4 * _EMPTY_FRAME_SECONDS:
        for step in count(1):
            t = since + step * _EMPTY_FRAME_SECONDS
            if step > _MOST_EMPTY_FRAMES or t > upcoming.t - _EMPTY_FRAME_SECONDS:
                return
            yield Message(t, [], feed=upcoming.feed)


@contextmanager
def _on_disk(path: Path) -> Iterator[Path]:
    """Copy standard input or a pipe to a temporary file, since a table is read twice."""
    if str(path) != "-" and (path.is_file() or path.is_dir()):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "input", "tracks")  # deep enough that no seqinfo.ini is near
        copy.parent.mkdir()
        with (
            sys.stdin.buffer if str(path) == "-" else path.open("rb") as pipe,
            copy.open("wb") as to,
        ):
            shutil.copyfileobj(pipe, to)
        yield copy
