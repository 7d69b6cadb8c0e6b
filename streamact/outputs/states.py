"""The `--states` table: one row for each row of the input, in the input's order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from streamact.drafts import replacing
from streamact.inputs.reading import Reading
from streamact.models import COLUMNS
from streamact.outputs.tables import write_table

_BUFFERED = 50_000  # rows held as Python objects


class StatesWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._cells: dict[str, list[Any]] = defaultdict(list)
        self._parts: list[pl.DataFrame] = []
        self._block: pl.DataFrame | None = None
        self._has_header = False

    def add(self, reading: Reading, states: Mapping[str, list[Any]]) -> None:
        """Take the states of a reading's frame, in the shape that `Engine.states` gives."""
        message, cells = reading.message, self._cells
        if reading.block is not self._block:
            self.flush()
            self._block = reading.block
        count = len(message.ids)
        for name in COLUMNS:
            values = states.get(name) or [None] * len(reading.frame.ids)
            if reading.kept is not None:
                spread = np.full(count, None, object)
                spread[reading.kept] = values
                values = spread.tolist()
            cells[name] += values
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
            stamp = block["stamp"] if "stamp" in block.columns else block["t"].cast(pl.String)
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
