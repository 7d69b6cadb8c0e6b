"""Getting states and truth into one table, row by row."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from streamact.activity.tree import COLUMNS
from streamact.config.grammar import GAITS
from streamact.core.errors import Refusal
from streamact.core.frame import Frame
from streamact.core.message import Message
from streamact.io.tables.cells import MISSING, parse_id
from streamact.io.tables.delimited import read_table
from streamact.io.tables.times import parse_time

TOLERANCE_SECONDS = 0.25


def read_states(path: Path | str) -> pl.DataFrame:
    """Read a file of states or truth, without the rows that have no id."""
    table = read_table(path, ("t", "id", *COLUMNS))
    for name in ("t", "id"):
        if name not in table.columns:
            raise Refusal(f"{path}: found no column {name!r} among {table.columns[:20]}")
    # `--states` puts an apostrophe before an id that a spreadsheet would take for a formula.
    ids = {text: parse_id(text.removeprefix("'")) for text in table["id"].drop_nulls().unique()}
    spelt = {text: str(id) for text, id in ids.items() if id is not None}
    table = table.filter(pl.col("id").is_in(list(spelt)))
    seconds = table["t"].cast(pl.Float64, strict=False)
    stamps = table["t"].filter(seconds.is_null())
    if times := {text: parse_time(text) for text in stamps.drop_nulls().unique()}:
        parsed = table["t"].replace_strict(times, default=None, return_dtype=pl.Float64)
        seconds = seconds.fill_null(parsed)
    if len(timeless := table.filter(~seconds.is_finite().fill_null(False))):
        row = timeless.row(0, named=True)
        raise Refusal(f"{path}: {row['t'] or ''!r} is not a time, in a row of id {row['id']!r}")
    return table.with_columns(pl.col("id").replace(spelt), t=seconds)


def states_table(
    frames: Iterable[Frame | Message], states: Iterable[Mapping[str, Sequence[Any]]]
) -> pl.DataFrame:
    """Make one table of frames and what `Engine.states()` gave after each of them."""
    columns: dict[str, list[Any]] = {name: [] for name in ("t", "id", *COLUMNS)}
    for frame, state in zip(frames, states, strict=True):
        columns["t"] += [float(frame.t)] * len(frame.ids)
        columns["id"] += map(str, frame.ids)
        for name in COLUMNS:
            columns[name] += state[name]
    return pl.DataFrame(columns)


def side_by_side(
    states: pl.DataFrame, truth: pl.DataFrame, intentions: Sequence[str]
) -> pl.DataFrame:
    """Give each true row that person's state nearest in time, in columns that end in `_said`."""
    labelled = [column for column in COLUMNS if column in truth.columns]
    if not labelled:
        raise Refusal(f"the truth has none of the columns {', '.join(COLUMNS)}")
    if missing := [column for column in labelled if column not in states.columns]:
        raise Refusal(f"the states have no column {missing[0]}, which the truth has")
    if truth.is_empty():
        raise Refusal("the truth has no rows")
    if "feed" not in truth.columns or "feed" not in states.columns:
        if any("feed" in one.columns and one["feed"].n_unique() > 1 for one in (states, truth)):
            raise Refusal("there are several feeds, so both files need a column feed")
        states, truth = (one.with_columns(feed=pl.lit("")) for one in (states, truth))
    states = _tidy(states, labelled, "states", intentions)
    truth = _tidy(truth, labelled, "truth", intentions)
    if len(twice := truth.filter(pl.struct("t", "id", "feed").is_duplicated())):
        raise Refusal(f"the truth has id {twice['id'][0]!r} twice at t={twice['t'][0]}")
    rows = truth.join_asof(
        states,
        on="t",
        by=["id", "feed"],
        strategy="nearest",
        tolerance=TOLERANCE_SECONDS,
        suffix="_said",
        coalesce=False,
        check_sortedness=False,
    )
    if len(unseen := rows.filter(pl.col("t_said").is_null())):
        raise Refusal(
            f"{len(unseen)} of {len(rows)} rows of the truth have no state within "
            f"{TOLERANCE_SECONDS} s, first id {unseen['id'][0]!r} at t={unseen['t'][0]}: "
            "both must come from the same tracks, with the same ids and clock"
        )
    return rows


def with_labels(rows: pl.DataFrame, truth: pl.DataFrame | None) -> pl.DataFrame:
    """Give rows of `t`, `id` and `feed` the nearest true `group` and `gait`, or else nulls."""
    wanted = ("group", "gait")
    if truth is not None:
        keys = ["id", "feed"] if "feed" in truth.columns else ["id"]
        labelled = [column for column in wanted if column in truth.columns]
        truth = truth if "feed" in keys else truth.with_columns(feed=pl.lit(""))
        rows = rows.sort("t", maintain_order=True).join_asof(
            _tidy(truth, labelled, "truth", ()).select("t", *keys, *labelled),
            on="t",
            by=keys,
            strategy="nearest",
            tolerance=TOLERANCE_SECONDS,
            check_sortedness=False,
        )
    missing = [column for column in wanted if column not in rows.columns]
    return rows.with_columns(pl.lit(None, pl.String).alias(column) for column in missing)


def _tidy(
    table: pl.DataFrame, columns: Sequence[str], name: str, intentions: Sequence[str]
) -> pl.DataFrame:
    text = pl.col("id", "feed", *columns).cast(pl.String).fill_null("")
    table = table.select(pl.col("t").cast(pl.Float64), text)
    for column in columns:
        cells = table[column].unique().sort()
        spelt = {cell: _spelling(cell, column, name, intentions) for cell in cells}
        table = table.with_columns(pl.col(column).replace(spelt))
    return table.sort("t", maintain_order=True)


def _spelling(cell: str, column: str, name: str, intentions: Sequence[str]) -> str:
    """Read "meet / move to" as "MEET/MOVE_TO", and "n/a" as empty."""
    if cell.casefold() in MISSING:
        return ""
    if column in ("group", "party"):
        return cell
    labels = ["_".join(part.upper().replace("-", " ").split()) for part in cell.split("/")]
    allowed = GAITS if column == "gait" else intentions
    if set(labels) - set(allowed) or (column == "gait" and len(labels) > 1):
        raise Refusal(f"{column} in the {name} has {cell[:40]!r}: use {', '.join(allowed)}")
    return "/".join(labels)
