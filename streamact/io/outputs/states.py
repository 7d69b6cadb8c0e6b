"""The `--states` table: one row for each row of the input, in the input's order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from streamact.core.message import Message
from streamact.engine import COLUMNS
from streamact.io.outputs.tables import TakeRows, is_parquet, open_table
from streamact.io.tables.cells import INTEGER, parse_id

_BUFFERED = 50_000  # rows held as Python objects
_NUMBERS = ("route_p", "unusual")


class StatesWriter:
    """Spells `t` and `id` as the input did, or if `typed` gives seconds, and null for no value."""

    def __init__(self, write: TakeRows, typed: bool) -> None:
        self._write, self._typed = write, typed
        self._cells: dict[str, list[Any]] = defaultdict(list)
        self._parts: list[pl.DataFrame] = []
        self._block: pl.DataFrame | None = None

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
            t = pl.coalesce(pl.col("^own_t$"), "t")
            if not self._typed:
                t = pl.col("t_text") if "t_text" in block.columns else t.cast(pl.String)
            table = block.select("row", pl.col("^(id|feed)$").str.strip_chars(), t=t).hstack(table)
            table = table if block["row"].is_sorted() else table.sort("row")
        table = table.select("t", "id", *COLUMNS, pl.col("^feed$"))
        for part in table.iter_slices(_BUFFERED):
            self._write(_with_types(part) if self._typed else part)

    def _pack(self) -> None:
        if self._cells:
            schema = dict.fromkeys(self._cells, pl.String)
            self._parts.append(pl.DataFrame(self._cells, schema, strict=False))
            self._cells.clear()


@contextmanager
def open_states(path: Path | str) -> Iterator[StatesWriter]:
    with open_table(path) as write:
        writer = StatesWriter(write, typed=is_parquet(path))
        yield writer
        writer.flush()


def _with_types(table: pl.DataFrame) -> pl.DataFrame:
    spellings = table["id"].drop_nulls().unique()
    ids = {text: parse_id(text) for text in spellings.filter(~spellings.str.contains(INTEGER))}
    respelt = {text: id if id is None else str(id) for text, id in ids.items() if str(id) != text}
    table = table.with_columns(pl.col("id").replace(respelt))
    table = table.with_columns(pl.col(pl.String).replace("", None))
    return table.cast(dict.fromkeys(("t", *_NUMBERS), pl.Float64))
