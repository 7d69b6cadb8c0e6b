"""Tables whose columns have types: Parquet files and data frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from streamact.core.errors import Refusal


def holds_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


@contextmanager
def open_parquet(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise Refusal(f"the Parquet file is damaged: {str(error).splitlines()[0][:200]}") from error


def as_text(schema: pl.Schema, name: str) -> pl.Expr:
    """Spell a column as a CSV file would, so that both are read by the same rules."""
    column, kind = pl.nth(schema.names().index(name)), schema[name]
    if kind.is_nested() or kind == pl.Object:
        raise Refusal(f"{name!r} must hold one number or text in each row, not {kind}")
    if kind == pl.Duration:
        column = column.dt.total_seconds(fractional=True)
    return column.dt.to_string("%T%.f") if kind == pl.Time else column.cast(pl.String)


def to_polars(table: Any) -> pl.DataFrame:
    """Take a polars or pandas frame. polars' own conversion would need pyarrow for text."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    if not hasattr(table, "reset_index"):
        kind = type(table).__name__
        raise Refusal(f"tracks must be a path, or a polars or pandas frame, not a {kind}")
    levels = [name for name in table.index.names if name is not None and name not in table.columns]
    columns = {}
    for name, column in (table.reset_index(levels) if levels else table).items():
        if str(name) in columns:
            raise Refusal(f"two columns are named {name!r}")
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            columns[str(name)] = pl.Series(column.to_numpy(), nan_to_null=True)
        elif column.dtype.kind == "m":
            columns[str(name)] = pl.Series(column.to_numpy("timedelta64[ns]"))
        else:
            cells = column.astype("string").to_numpy(object, na_value=None).tolist()
            columns[str(name)] = pl.Series(cells, dtype=pl.String)
    return pl.DataFrame(columns)
