"""Reads a table of `id,label`."""

import unicodedata
from pathlib import Path

import polars as pl

from streamact.core.errors import Refusal
from streamact.core.frame import TrackId
from streamact.core.message import folded
from streamact.io.formats.headings import HEADINGS
from streamact.io.tables.cells import parse_id
from streamact.io.tables.delimited import read_table

_LABELS = ("label", "route", "class")


def read_labels(path: Path | str) -> dict[TrackId, str]:
    """Return each labelled id's label. A row with an empty label leaves its track unlabelled.

    Labels that differ only in letter case or spacing are one label, spelled as it first appears.
    """
    table = read_table(path, (*HEADINGS["id"], *_LABELS), text=True)
    names = []
    for role, headings in (("id", HEADINGS["id"]), ("label", _LABELS)):
        if not (found := [heading for heading in headings if heading in table.columns]):
            raise Refusal(f"{path}: found no column {role!r} among {table.columns[:20]}")
        names.append(found[0])
    labels: dict[TrackId, str] = {}
    spellings: dict[str, str] = {}
    # Our own tables put an apostrophe before what a spreadsheet would take for a formula.
    cells = table.select(pl.col(names).str.replace("^'([-+=@])", "${1}"))
    for text, typed in cells.drop_nulls().iter_rows():
        label = " ".join(unicodedata.normalize("NFC", typed).split())
        label = spellings.setdefault(folded(label), label)
        id = parse_id(text)
        if id is not None and labels.setdefault(id, label) != label:
            raise Refusal(f"{path}: id {id!r} is labelled both {labels[id]!r} and {label!r}")
    if not labels:
        raise Refusal(f"{path}: the file has no labels")
    return labels
