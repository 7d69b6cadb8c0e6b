"""Tables whose columns have names: delimited text, JSON Lines, or one JSON array of rows.

supervision's CSVSink and JSONSink write such tables, so their names are among those known here.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from streamact.errors import Refusal
from streamact.inputs.options import ReadOptions
from streamact.inputs.rows import EDGES, METRES, RowReader
from streamact.inputs.tables import column_name, find_header, read_columns
from streamact.inputs.text import chunks, json_texts, open_text, read_line
from streamact.inputs.wire import SECONDS

# The headings that stand for each role, in order of preference.
HEADINGS = {
    "t": ("t", "time", "timestamp", "seconds", "datetime"),
    "frame": ("frame", "frame_index", "frame_id", "frame_number", "frame_idx"),
    "id": ("id", "track_id", "tracker_id", "trackid", "person_id", "object_id"),
    "x": ("x",),
    "y": ("y",),
    "left": ("left", "x_min", "x1", "bb_left"),
    "top": ("top", "y_min", "y1", "bb_top"),
    "right": ("right", "x_max", "x2"),
    "bottom": ("bottom", "y_max", "y2"),
    "width": ("width", "bb_width"),
    "height": ("height", "bb_height"),
    "class": ("class_name", "class", "class_id"),
    "score": ("score", "confidence", "conf"),
    "feed": ("feed",),
}
_JSON_BLOCK = 50_000  # rows
_SAMPLED_OBJECTS = 1000  # whose keys are taken as the columns


def read(source: Path | bytes, options: ReadOptions) -> Iterator[pl.DataFrame]:
    with open_text(source) as file:
        is_json = re.match(r'\s*(\{\s*"|\[\s*[{\]])', file.read(4096))
        file.seek(0)
        yield from _json_rows(file, options) if is_json else _delimited_rows(file, options)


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
    roles = _choose_columns(header.cells, options)
    options = _with_units({role: header.cells[index] for role, index in roles.items()}, options)
    yield from map(RowReader(options, header.separator).read, read_columns(file, header, roles))


def _json_rows(file: TextIO, options: ReadOptions) -> Iterator[pl.DataFrame]:
    objects = json_objects(file)
    first = list(islice(objects, _SAMPLED_OBJECTS))
    if not (names := list(dict.fromkeys(chain(*first)))):
        return
    if "ids" in names:
        raise Refusal("each line is a whole frame: read it with --format json")
    keys = {role: names[index] for role, index in _choose_columns(names, options).items()}
    file.seek(0)
    line = read_line(file).strip()
    file.seek(0)
    if line.startswith("{") and line.endswith("}"):
        blocks = (_json_lines(text, keys) for text in chunks(file))
    else:
        objects = json_objects(file)
        batches = iter(lambda: list(islice(objects, _JSON_BLOCK)), [])
        blocks = (text_columns(batch, keys) for batch in batches)
    yield from map(RowReader(options).read, blocks)


def _json_lines(text: str, keys: dict[str, str]) -> pl.DataFrame:
    try:
        table = pl.read_ndjson(text.encode(), schema=dict.fromkeys(keys.values(), pl.String))
    except pl.exceptions.PolarsError:
        # The slow parser takes the NaN that Python writes, and names the line that is wrong.
        return text_columns(list(json_objects(io.StringIO(text))), keys)
    return pl.DataFrame({role: table[key] for role, key in keys.items()})


def _choose_columns(cells: list[str], options: ReadOptions) -> dict[str, int]:
    """Return the index of the column that fills each role."""
    names = [column_name(cell) for cell in cells]
    listing = ", ".join(repr(cell.strip()[:30]) for cell in cells[:20])
    if unknown := set(options.columns).difference(HEADINGS):
        raise Refusal(f"--columns knows {', '.join(HEADINGS)}; not {min(unknown)!r}")
    taken = set(map(column_name, options.columns.values()))
    roles = {}
    for role, headings in HEADINGS.items():
        given = options.columns.get(role)
        choices = [column_name(given)] if given else [h for h in headings if h not in taken]
        if name := next((choice for choice in choices if choice in names), None):
            if names.count(name) > 1:
                raise Refusal(f"two columns are named {name!r}")
            if role == "id" and len(rivals := sorted(set(choices) & set(names))) > 1:
                raise Refusal(f"{' or '.join(rivals)} may be the track: say --columns id=NAME")
            roles[role] = names.index(name)
        elif given:
            raise Refusal(f"there is no column {given!r}; the columns are {listing}")

    def keep_one(*groups: Iterable[str]) -> bool:
        """Keep the first group of roles that is complete, and drop the rest."""
        kept = next((set(group) for group in groups if set(group) <= set(roles)), set())
        for role in set(chain(*groups)) - kept:
            roles.pop(role, None)
        return bool(kept)

    by_frame = "frame" in options.columns
    has_xy = keep_one(("x", "y"))
    present = {
        "t": keep_one(["frame"], ["t"]) if by_frame else keep_one(["t"], ["frame"]),
        "id": "id" in roles,
        "x and y": keep_one(EDGES, ("left", "top", "width", "height")) or has_xy,
    }
    if role := next((role for role, found in present.items() if not found), ""):
        example = {"t": "t=NAME, or frame=NAME with --fps", "id": "id=NAME"}.get(role)
        raise Refusal(
            f"found no column for {role} among {listing}: "
            f"name it with --columns {example or 'x=NAME,y=NAME'}"
        )
    return roles


def _with_units(headings: dict[str, str], options: ReadOptions) -> ReadOptions:
    """Honour units in headings such as "x (cm)", unless an option overrules them."""

    def unit(role: str, known: Iterable[str]) -> str | None:
        found = re.search(r"[(\[]\s*(\w+)\s*[)\]]$", headings.get(role, "").strip().casefold())
        return found[1] if found and found[1] in known else None

    return replace(
        options,
        unit=options.unit or unit("x", METRES),
        time_unit=options.time_unit or unit("t", SECONDS),
    )
