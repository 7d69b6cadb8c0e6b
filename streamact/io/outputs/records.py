"""Events, counts and visits as tables, and events as JSON Lines."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, get_args, get_type_hints

import orjson
import polars as pl

from streamact.analytics.tally import COLUMNS, Tally
from streamact.analytics.visits import Visit
from streamact.config.site import Site
from streamact.core.atomic import replacing
from streamact.core.event import Event
from streamact.io.outputs.tables import TakeRows, is_parquet, open_table

type Row = dict[str, Any]  # A column that is left out is null.
type Take[Record] = Callable[[list[Record]], None]

_BUFFERED = 10_000  # rows held as Python objects


@dataclass(frozen=True)
class Layout[Record]:
    """The columns of a table, and the rows that one record gives."""

    schema: Mapping[str, Any]
    rows: Callable[[Record], Iterable[Row]]


@contextmanager
def tabulating[Record](layout: Layout[Record], write: TakeRows) -> Iterator[Take[Record]]:
    """Yield a function that takes records as they come, and writes them in blocks."""
    rows: list[Row] = []

    def flush() -> None:
        # polars reads lists from JSON several times as fast as from Python's objects.
        text = orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)
        write(pl.read_json(text, schema=pl.Schema(layout.schema)))
        rows.clear()

    def take(records: list[Record]) -> None:
        rows.extend(row for record in records for row in layout.rows(record))
        if len(rows) >= _BUFFERED:
            flush()

    yield take
    flush()


@contextmanager
def open_records[Record](path: Path, layout: Layout[Record]) -> Iterator[Take[Record]]:
    with open_table(path) as write, tabulating(layout, write) as take:
        yield take


@contextmanager
def open_events(path: Path) -> Iterator[Take[Event]]:
    if is_parquet(path):
        with open_records(path, EVENTS) as take:
            yield take
    else:
        with replacing(path) as file:
            yield lambda events: _write_json_lines(file, events)


def _write_json_lines(file: BinaryIO, events: list[Event]) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    file.writelines([orjson.dumps(event.as_dict(), option=options) for event in events])


def _event_schema() -> dict[str, Any]:
    lists = {"members": pl.String, "persons": pl.String, "position": pl.Float64}
    numbers = {float: pl.Float64, int: pl.Int64}
    return {
        name: pl.List(lists[name])
        if name in lists
        else numbers.get((get_args(hint) or [hint])[0], pl.String)
        for name, hint in get_type_hints(Event).items()
    }


def visits_layout(site: Site) -> Layout[Visit]:
    zones = {zone.name: f"seconds_in_{zone.name}" for zone in site.zones if not zone.exclude}
    schema = {name: kind for name, kind in get_type_hints(Visit).items() if name != "zones"}

    def rows(person: Visit) -> list[Row]:
        row = {name: getattr(person, name) for name in schema} | {"route": person.route or None}
        return [row | {column: person.zones.get(zone, 0.0) for zone, column in zones.items()}]

    return Layout(schema | dict.fromkeys(zones.values(), float), rows)


EVENTS = Layout[Event](_event_schema(), lambda event: [event.as_dict()])
COUNTS = Layout[Tally](
    dict(zip(COLUMNS, (float, float, str, str, str, float), strict=True)),
    lambda tally: [dict(zip(COLUMNS, row, strict=True)) for row in tally.rows()],
)
