"""CSV that is safe to open in a spreadsheet."""

from typing import BinaryIO

import polars as pl

# What a spreadsheet would run: a cell that starts like a formula and is no signed number.
_FORMULA = r"^(?<cell>[=@\t\r]|[-+](?:[^0-9.]|.*[^0-9.eE+-]|.*[^eE][-+]))"


def write_table(file: BinaryIO, table: pl.DataFrame, header: bool = True) -> None:
    """Write columns of text unchanged, except that a formula gets a leading apostrophe."""
    formulas = [column.name for column in table if column.str.contains(r"^[-+=@\t\r]").any()]
    table = table.with_columns(pl.col(name).str.replace(_FORMULA, "'${cell}") for name in formulas)
    file.write(table.select(pl.all().replace("", None)).write_csv(include_header=header).encode())
