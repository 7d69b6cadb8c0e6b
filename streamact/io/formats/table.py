"""Tables whose columns have names: delimited text, JSON, Parquet, or a data frame.

supervision's CSVSink and JSONSink write such tables, so their names are among those known.
"""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from streamact.core.errors import Refusal
from streamact.io.formats.headings import HEADINGS, choose_columns, is_units_row, with_units
from streamact.io.options import ReadOptions
from streamact.io.tables.delimited import column_name, find_header, read_columns, split_line
from streamact.io.tables.rows import EDGES, RowReader
from streamact.io.tables.text import chunks, json_texts, open_text, read_line
from streamact.io.tables.typed import as_text, holds_parquet, open_parquet

_PLACES = ("x", "y", *EDGES)
_JSON_BLOCK = 50_000  # rows
_SAMPLED_OBJECTS = 1000  # whose keys are taken as the columns

# How the other formats start. They are only suggested, since a wrong guess would go unnoticed.
_SIGNATURES = {
    "deepstream": r'"@timestamp".*"(objects|object)"\s*:',
    "scenescape": r'"translation"\s*:|"scene_rate"\s*:',
    "trajnet": r'^\s*\{\s*"(scene|track)"\s*:\s*\{',
    "ultralytics": r'"box"\s*:\s*\{\s*"x1"',
    "json": r'"ids"\s*:\s*\[',
    "mot": r"^\d+(, ?-?[\d.]+){5,9}\n",
    "petrack": r"^#.*frame\s*rate",
    "eth": r"^\s*[\d.e+]+(([ \t]+[-\d.e+]+){3}|([ \t]+[-\d.e+]+){7})[ \t]*\n",
}


def read(source: Path | bytes, options: ReadOptions) -> Iterator[pl.DataFrame]:
    if isinstance(source, Path) and holds_parquet(source):
        with open_parquet(source) as table:
            yield from typed_rows(table, options)
        return
    with open_text(source) as file:
        start = file.read(4096)
        file.seek(0)
        is_json = re.match(r'\s*(\{\s*"|\[\s*[{\]])', start)
        blocks = _json_rows(file, options) if is_json else _delimited_rows(file, options)
        try:
            yield from islice(blocks, 1)
        except Refusal as error:
            for name, signature in _SIGNATURES.items():
                if re.search(signature, start, re.DOTALL):
                    raise Refusal(f"this is no table of t,id,x,y: try --format {name}") from error
            raise
        yield from blocks


def typed_rows(table: pl.LazyFrame, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Read a table whose columns have types of their own."""
    schema = table.collect_schema()
    names = schema.names()
    keys = {role: names[index] for role, index in choose_columns(names, options).items()}
    columns = {
        role: pl.nth(names.index(name)).cast(pl.Float64)
        if role in _PLACES and schema[name].is_numeric()
        else as_text(schema, name)
        for role, name in keys.items()
    }
    options = with_units(keys, options)
    if schema.get(keys.get("t", "")) == pl.Duration:
        options = replace(options, time_unit="s")
    yield from map(RowReader(options).read, table.select(**columns).collect_batches())


def json_objects(file: TextIO) -> Iterator[dict[str, Any]]:
    for text in json_texts(file):
        try:
            document = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{text.strip()[:60]!r} is not JSON: {error}") from error
        for item in document if isinstance(document, list) else [document]:
            if not isinstance(item, dict):
                raise Refusal(f"each row must be a JSON object, not {str(item)[:60]!r}")
            yield item


def text_columns(objects: Sequence[dict[str, Any]], keys: dict[str, str]) -> pl.DataFrame:
    """Gather each role's values from rows that `json_objects` has read."""
    columns = {role: [item.get(key) for item in objects] for role, key in keys.items()}
    for role, values in columns.items():
        if not set(map(type, values)) <= {str, type(None)}:
            raise Refusal(f"{keys[role]!r} must hold one number or text in each row")
    return pl.DataFrame(columns, dict.fromkeys(keys, pl.String))


def _delimited_rows(file: TextIO, options: ReadOptions) -> Iterator[pl.DataFrame]:
    known = {*chain(*HEADINGS.values()), *map(column_name, options.columns.values())}
    try:
        header = find_header(file, known)
    except Refusal as error:
        raise Refusal(f"{error}; a table needs t,id,x,y (see --format and --columns)") from error
    cells, roles = header.cells, choose_columns(header.cells, options)
    below_header = file.tell()
    if is_units_row(units := split_line(read_line(file), header.separator), roles):
        units = [unit.strip("()[] -") for unit in units]
        cells = [f"{cell} ({unit})" if unit else cell for cell, unit in zip_longest(cells, units)]
    else:
        file.seek(below_header)
    options = with_units({role: cells[index] for role, index in roles.items()}, options)
    yield from map(RowReader(options, header.separator).read, read_columns(file, header, roles))


def _json_rows(file: TextIO, options: ReadOptions) -> Iterator[pl.DataFrame]:
    first = list(islice(json_objects(file), _SAMPLED_OBJECTS))
    if not (names := list(dict.fromkeys(chain(*first)))):
        return
    keys = {role: names[index] for role, index in choose_columns(names, options).items()}
    file.seek(0)
    line = read_line(file).strip()
    file.seek(0)
    if line.startswith("{") and line.endswith("}"):
        blocks = (_json_lines(text, keys) for text in chunks(file))
    else:
        objects = json_objects(file)
        batches = iter(lambda: list(islice(objects, _JSON_BLOCK)), [])
        blocks = (text_columns(batch, keys) for batch in batches)
    yield from map(RowReader(with_units(keys, options)).read, blocks)


def _json_lines(text: str, keys: dict[str, str]) -> pl.DataFrame:
    for places in (pl.Float64, pl.String):  # the first is faster, but takes no number in quotes
        schema = {key: places if role in _PLACES else pl.String for role, key in keys.items()}
        with suppress(pl.exceptions.PolarsError):
            table = pl.read_ndjson(text.encode(), schema=schema)
            return pl.DataFrame({role: table[key] for role, key in keys.items()})
    # The slow parser takes the NaN that Python writes, and names the line that is wrong.
    return text_columns(list(json_objects(io.StringIO(text))), keys)
