"""Delimited text, as trackers write it and as spreadsheets save it, read as columns of text."""

import csv
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import polars as pl

from streamact.core.errors import Refusal
from streamact.io.tables.cells import Numbers
from streamact.io.tables.text import chunks, named, open_text, read_line
from streamact.io.tables.typed import as_text, holds_parquet, open_parquet

_SEPARATORS = (",", ";", "\t", "|", " ")
_TITLE_LINES = 50  # how far down a header may stand
_MOST_COLUMNS = 1000


class Header(NamedTuple):
    cells: list[str]
    separator: str


def column_name(cell: str) -> str:
    """Reduce a heading such as "Track ID" or "# X (m)" to "track_id" or "x"."""
    bare = re.sub(r"\s*[(\[].*[)\]]$", "", cell.strip().lstrip("#@ "))
    return re.sub(r"[\s_-]+", "_", bare.casefold())


def read_table(
    path: Path | str, known: Collection[str] = ("t", "id"), text: bool = False
) -> pl.DataFrame:
    """Read a whole table, or a Parquet file, as trimmed text, with null for an empty cell.

    The header is the line with the most `known` names, and columns are named by `column_name`.
    Unless all is `text`, numbers are respelled with decimal points, so that a cast reads them.
    """
    with named(path):
        if holds_parquet(Path(path)):
            with open_parquet(Path(path)) as typed:
                schema, separator = typed.collect_schema(), ","
                wanted = _wanted(schema.names(), known)
                table = typed.select(
                    as_text(schema, schema.names()[index]).alias(name)
                    for name, index in wanted.items()
                    if name in known or not schema.dtypes()[index].is_nested()
                ).collect()
        else:
            with open_text(Path(path)) as file:
                header = find_header(file, known)
                wanted, separator = _wanted(header.cells, known), header.separator
                empty = pl.DataFrame(schema=dict.fromkeys(wanted, pl.String))
                table = pl.concat([empty, *read_columns(file, header, wanted)])
        table = table.select(pl.all().str.strip_chars().replace("", None))
        numeric = [c for c in table if not text and c.name != "id" and Numbers.fill(c)]
        return table.with_columns(Numbers(separator).respell(numeric))


def _wanted(cells: list[str], known: Collection[str]) -> dict[str, int]:
    names = [column_name(cell) for cell in cells]
    for name in known:
        if names.count(name) > 1:
            raise Refusal(f"two columns are named {name!r}")
    return {name: names.index(name) for name in names if name}


def find_header(file: TextIO, known: Collection[str]) -> Header:
    """Find the header below any title, and leave the file at the line after it."""
    lines = [read_line(file) for _ in range(_TITLE_LINES)]
    if not (first := next((line.strip() for line in lines if line.strip()), None)):
        raise Refusal("the file is empty")
    best, found = (0, 0), None
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = split_line(line, separator)
            hits = len({column_name(cell) for cell in cells}.intersection(known))
            # The words of a title must not beat a header.
            rank = (hits, separator != " ")
            if hits and rank > best and len(cells) > 1:
                best, found = rank, (number, Header(cells, separator))
    if found is None:
        raise Refusal(f"found no header that names its columns; the file starts {first[:60]!r}")
    if len(found[1].cells) > _MOST_COLUMNS:
        raise Refusal(f"a table may have at most {_MOST_COLUMNS:,} columns")
    _rewind(file, found[0] + 1)
    return found[1]


def find_first_row(file: TextIO) -> Header:
    """Find where a table without a header starts, and leave the file there.

    The cells returned are those of the widest of the first rows, since a last cell may be empty.
    """
    lines = [read_line(file) for _ in range(10 * _TITLE_LINES)]
    for number, line in enumerate(lines):
        for separator in (";", "\t", ",", " "):
            if _numbers_row(line, separator):
                _rewind(file, number)
                rows = [_numbers_row(row, separator) for row in lines[number : number + 5]]
                return Header(max(rows, key=len), separator)
    raise Refusal("found no row of numbers" if "".join(lines).strip() else "the file is empty")


def _numbers_row(line: str, separator: str) -> list[str]:
    """Return a line's cells if it is a row of numbers, though one of them may be dirty."""
    cells = [] if line.startswith("#") else split_line(line, separator)
    while cells and not cells[-1].strip():
        cells.pop()
    return (
        cells if 3 < len(cells) <= _MOST_COLUMNS and sum(map(Numbers.fits, cells[:4])) > 2 else []
    )


def read_columns(
    file: TextIO, header: Header, wanted: dict[str, int], *, has_names: bool = True
) -> Iterator[pl.DataFrame]:
    """Yield the rest of the file in blocks: the wanted columns, by index, without blank rows."""
    width = len(header.cells)
    for text in chunks(file):
        table = _parse(text, header.separator, width + 1, "# " if has_names else "#")
        spill = table.to_series(width)
        if spill.null_count() < len(spill):
            _refuse_long_rows(table.filter(spill.str.strip_chars() != ""), header)
        # Only a row whose first cell is no value needs a closer look.
        first = pl.nth(0).str.strip_chars().fill_null("")
        if table.select(first.is_in(["", header.cells[0].strip()]).any()).item():
            cells = [pl.nth(index).str.strip_chars().fill_null("") for index in range(width)]
            table = table.filter(pl.any_horizontal(cell != "" for cell in cells))
            if has_names:  # files that were joined repeat their header
                pairs = zip(cells, header.cells, strict=True)
                table = table.filter(pl.any_horizontal(a != b.strip() for a, b in pairs))
        if len(table):
            yield pl.DataFrame({name: table.to_series(index) for name, index in wanted.items()})


def _parse(text: str, separator: str, width: int, comment: str) -> pl.DataFrame:
    if separator == " ":
        text = "\n".join([" ".join(line.split()) for line in text.split("\n")])
    elif f'{separator} "' in text:
        text = text.replace(f'{separator} "', f'{separator}"')
    names = separator.join(map(str, range(width)))
    try:
        return pl.read_csv(
            f"{names}\n{text}".encode(),
            separator=separator,
            infer_schema=False,
            comment_prefix=comment,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        odd = next((line for line in text.split("\n") if line.count('"') % 2), None)
        cause = f"a quote is not closed in {odd[:60]!r}" if odd else str(error).splitlines()[0]
        raise Refusal(f"cannot read the table: {cause[:200]}") from error


def _refuse_long_rows(rows: pl.DataFrame, header: Header) -> None:
    if len(rows):
        row = header.separator.join(cell or "" for cell in rows.row(0))
        raise Refusal(
            f"the row that starts {row[:60]!r} has more than {len(header.cells)} cells: "
            "a cell that holds the separator, such as a decimal comma, needs quotes"
        )


def split_line(line: str, separator: str) -> list[str]:
    line = line.rstrip("\n")
    if separator == " ":
        line = " ".join(line.removeprefix("#").split())
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _rewind(file: TextIO, lines: int) -> None:
    file.seek(0)
    for _ in range(lines):
        read_line(file)
