"""The formats that tracks come in. Each is described once, for files and live messages alike.

A format is either rows, read in blocks of columns, or JSON documents, read one by one.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from streamact.core.errors import Refusal
from streamact.io.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from streamact.io.formats.documents import Parser

RowSource = Callable[[Path | bytes, ReadOptions], Iterator["pl.DataFrame"]]

# Imported by name when used, so that neither --help nor a live feed waits for polars.
_ROWS = {
    "table": "table:read",
    "supervision": "table:read",
    "mot": "mot:read",
    "ultralytics": "ultralytics:read",
    "trajnet": "datasets:read_trajnet",
    "eth": "datasets:read_eth",
    "petrack": "datasets:read_petrack",
}
_DOCUMENTS = {
    "deepstream": "deepstream:DeepStream",
    "scenescape": "scenescape:SceneScape",
    "json": "documents:Parser",
}
_ALSO_CALLED = {
    **dict.fromkeys(("csv", "tsv", "jsonl", "msgpack"), "table"),
    **dict.fromkeys(("ucy", "eth/ucy", "eth-ucy", "obsmat"), "eth"),
    "motchallenge": "mot",
    "trajnet++": "trajnet",
    "yolo": "ultralytics",
}
NAMES = (*_ROWS, *_DOCUMENTS)


def format_name(given: str) -> str:
    name = _ALSO_CALLED.get(given.casefold(), given.casefold())
    if name not in NAMES:
        raise Refusal(f"there is no format {given!r}; the formats are {', '.join(NAMES)}")
    return name


def new_parser(options: ReadOptions) -> Parser | None:
    """Return a fresh parser if the format is one of documents."""
    home = _DOCUMENTS.get(format_name(options.format))
    return resolve_name(f"{__name__}.{home}")(options) if home else None


def row_source(name: str) -> RowSource:
    return resolve_name(f"{__name__}.{_ROWS[format_name(name)]}")
