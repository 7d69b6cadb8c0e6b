"""The `--states` table: one row for each row of the input, in the input's order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from streamact.core.atomic import replacing
from streamact.core.message import Message
from streamact.engine import COLUMNS
from streamact.io.outputs.tables import write_table

_BUFFERED = 50_000  # rows held as Python objects


class StatesWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._cells: dict[str, list[Any]] = defaultdict(list)
        self._parts: list[pl.DataFrame] = []
        self._block: pl.DataFrame | None = None
        self._has_header = False

    def add(
        self, message: Message, block: pl.DataFrame | None, states: Mapping[str, list[Any]]
    ) -> None:
        """Take a message's states, as `Engine.states` gives them, and the rows it was cut from."""
        cells, count = self._cells, len(message.ids)
        if block is not self._block:
            self.flush()
            self._block = block
        for name in COLUMNS:
            cells[name] += states.get(name) or [None] * count
        if self._block is None:
            cells["t"] += [repr(message.t)] * count
            cells["id"] += [None if id is None else str(id) for id in message.ids]
            cells["feed"] += [message.feed] * count
        if len(cells["gait"]) >= _BUFFERED:
            self.flush() if self._block is None else self._pack()

    def flush(self) -> None:
        """Write all that has been added, which must complete a block."""
        self._pack()
        if not self._parts:
            return
        table, self._parts = pl.concat(self._parts), []
        if (block := self._block) is not None:
            stamp = block["t_text"] if "t_text" in block.columns else block["t"].cast(pl.String)
            given = block.select("row", pl.col("^(id|feed)$").str.strip_chars(), t=stamp)
            table = given.hstack(table)
            table = table if block["row"].is_sorted() else table.sort("row")
        table = table.select("t", "id", *COLUMNS, pl.col("^feed$"))
        for part in table.iter_slices(_BUFFERED):
            write_table(self._file, part, header=not self._has_header)
            self._has_header = True

    def _pack(self) -> None:
        if self._cells:
            schema = dict.fromkeys(self._cells, pl.String)
            self._parts.append(pl.DataFrame(self._cells, schema, strict=False))
            self._cells.clear()


@contextmanager
def open_states(path: Path | str) -> Iterator[StatesWriter]:
    with replacing(path) as file:
        writer = StatesWriter(file)
        yield writer
        writer.flush()
