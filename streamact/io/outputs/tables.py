"""Writes tables: Parquet if the name ends so, and otherwise CSV that is safe in a spreadsheet."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

from streamact.core.atomic import replacing
from streamact.io.tables.cells import INTEGER

type TakeRows = Callable[[pl.DataFrame], None]

# What a spreadsheet would run: a cell that starts like a formula and is no signed number.
_FORMULA = r"^(?<cell>[=@\t\r]|[-+](?:[^0-9.]|.*[^0-9.eE+-]|.*[^eE][-+]))"
_ID_COLUMNS = ("id", "members")


def is_parquet(path: Path | str) -> bool:
    return Path(path).suffix.casefold() in (".parquet", ".pq")


def save_table(path: Path | str, table: pl.DataFrame) -> None:
    with open_table(path) as write:
        write(table)


@contextmanager
def open_table(path: Path | str) -> Iterator[TakeRows]:
    """Yield a function that takes the table's next rows, and must be called at least once."""
    with replacing(path) as file, (_parquet if is_parquet(path) else _csv)(file) as write:
        yield write


def with_integer_ids(table: pl.LazyFrame) -> pl.LazyFrame:
    """Tracker ids are text until the last is known. If all are integers, make them that."""
    schema = table.collect_schema()
    for name in _ID_COLUMNS:
        if (kind := schema.get(name)) not in (pl.String, pl.List(pl.String)):
            continue
        ids = table.select(name) if kind == pl.String else table.select(name).explode(name)
        is_integer = pl.col(name).str.contains(INTEGER).all()
        if ids.select(is_integer).collect(engine="streaming").item():
            integers = pl.Int64() if kind == pl.String else pl.List(pl.Int64)
            table = table.cast({name: integers})
    return table


def write_table(file: BinaryIO, table: pl.DataFrame, header: bool = True) -> None:
    """Write CSV. Text is unchanged, except that a formula gets a leading apostrophe."""
    for column in table.select(pl.col(pl.String)):
        if column.str.contains(r"^[-+=@\t\r]").any():
            column = column.str.replace(_FORMULA, "'${cell}")
        table = table.with_columns(column.replace("", None))
    file.write(table.write_csv(include_header=header, float_scientific=False).encode())


@contextmanager
def _csv(file: BinaryIO) -> Iterator[TakeRows]:
    header = True

    def write(rows: pl.DataFrame) -> None:
        nonlocal header
        write_table(file, rows, header)
        header = False

    yield write


@contextmanager
def _parquet(file: BinaryIO) -> Iterator[TakeRows]:
    """polars cannot append to Parquet, so the parts wait on disk and are joined at the end."""
    with tempfile.TemporaryDirectory() as folder:
        parts: list[Path] = []

        def write(rows: pl.DataFrame) -> None:
            parts.append(Path(folder, f"{len(parts)}.arrow"))
            rows.write_ipc(parts[-1], compression="lz4")

        yield write
        with_integer_ids(pl.scan_ipc(parts, glob=False)).sink_parquet(file)
