"""How well states agree with the truth: section 5.1 of Brau et al., and pair F1.

Both are tables in the columns of `--states`. docs/scoring.md defines the measures.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import nan
from typing import Any, NamedTuple

import polars as pl

from streamact.errors import Refusal
from streamact.frame import Frame

GAITS = ("STAND", "WALK", "RUN")
INTENTIONS = ("MOVE_TO", "MEET")
COLUMNS = ("gait", "group", "activities", "party")
TOLERANCE_SECONDS = 0.25


class Tally(NamedTuple):
    hit: int
    said: int
    true: int

    @property
    def precision(self) -> float:
        return self.hit / self.said if self.said else nan

    @property
    def recall(self) -> float:
        return self.hit / self.true if self.true else nan

    @property
    def f1(self) -> float:
        return 2 * self.hit / (self.said + self.true) if self.said + self.true else nan


def score(states: pl.DataFrame, truth: pl.DataFrame) -> dict[str, Tally]:
    """Judge the rows that `truth` has, by each measure that its columns allow."""
    labelled = [column for column in COLUMNS if column in truth.columns]
    if not labelled:
        raise Refusal(f"the truth has none of the columns {', '.join(COLUMNS)}")
    if missing := [column for column in labelled if column not in states.columns]:
        raise Refusal(f"the states have no column {missing[0]}, which the truth has")
    rows = _side_by_side(_tidy(states, labelled, "states"), _tidy(truth, labelled, "truth"))
    tallies = {}
    if "gait" in labelled:
        known = rows.filter(pl.col("gait") != "")
        tallies |= {gait: _labelling(known, "gait", gait) for gait in GAITS}
    if "activities" in labelled:
        tallies |= {label: _labelling(rows, "activities", label) for label in INTENTIONS}
    if "group" in labelled:
        pairs = _pairs(rows, pl.col("group"), pl.col("group_said"))
        tallies |= {"physical groups": _grouping(pairs, len(rows)), "pairs together": pairs}
    if "party" in labelled:
        pairs = _pairs(rows, _outermost(rows, ""), _outermost(rows, "_said"))
        tallies |= {"intentional groups": _grouping(pairs, len(rows)), "pairs in a party": pairs}
    return tallies


def pooled(scores: Iterable[Mapping[str, Tally]]) -> dict[str, Tally]:
    """Add up the counts of several scenes."""
    total: dict[str, Tally] = {}
    for tallies in scores:
        for name, tally in tallies.items():
            before = total.get(name, Tally(0, 0, 0))
            total[name] = Tally(*(a + b for a, b in zip(before, tally, strict=True)))
    return total


def states_table(
    frames: Iterable[Frame], states: Iterable[Mapping[str, Sequence[Any]]]
) -> pl.DataFrame:
    """Make one table of frames and what `Engine.states()` gave after each of them."""
    columns: dict[str, list[Any]] = {name: [] for name in ("t", "id", *COLUMNS)}
    for frame, state in zip(frames, states, strict=True):
        columns["t"] += [float(frame.t)] * len(frame.ids)
        columns["id"] += map(str, frame.ids)
        for name in COLUMNS:
            columns[name] += state[name]
    return pl.DataFrame(columns)


def _tidy(table: pl.DataFrame, columns: Sequence[str], name: str) -> pl.DataFrame:
    text = pl.col("id", *columns).cast(pl.String).fill_null("").str.strip_chars()
    table = table.select(pl.col("t").cast(pl.Float64), text)
    for column, allowed in (("gait", GAITS), ("activities", INTENTIONS)):
        if column in columns:
            spelt = pl.col(column).str.to_uppercase().str.replace_all(r"\s*/\s*", "/")
            table = table.with_columns(spelt.str.replace_all("[ -]", "_"))
            used = {label for cell in table[column].unique() for label in cell.split("/")}
            if unknown := sorted(used - {"", *allowed}):
                raise Refusal(
                    f"{column} in the {name} has {unknown[0]!r}: use {', '.join(allowed)}"
                )
    return table.sort("t", maintain_order=True)


def _side_by_side(states: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """Give each true row that person's state nearest in time, in columns that end in `_said`."""
    if truth.is_empty():
        raise Refusal("the truth has no rows")
    if len(twice := truth.filter(pl.len().over("t", "id") > 1)):
        raise Refusal(f"the truth has id {twice['id'][0]!r} twice at t={twice['t'][0]}")
    rows = truth.join_asof(
        states,
        on="t",
        by="id",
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


def _labelling(rows: pl.DataFrame, column: str, label: str) -> Tally:
    true, said = (rows[name].str.contains(label) for name in (column, f"{column}_said"))
    return Tally(int((true & said).sum()), int(said.sum()), int(true.sum()))


def _outermost(rows: pl.DataFrame, suffix: str) -> pl.Expr:
    """With no intentional activity above them, people's highest node is their group."""
    party = pl.col(f"party{suffix}")
    if "group" not in rows.columns:
        return party
    group = pl.col(f"group{suffix}")
    return pl.when(party != "").then("p" + party).when(group != "").then("g" + group)


def _pairs(rows: pl.DataFrame, true: pl.Expr, said: pl.Expr) -> Tally:
    """Count the pairs who share a value in a frame, without listing them."""
    table = rows.select("t", true=true, said=said)

    def sharing(*columns: str) -> int:
        filled = table.filter(pl.col(column) != "" for column in columns)
        sizes = filled.group_by("t", *columns).len()["len"].cast(pl.Int64)
        return int((sizes * (sizes - 1)).sum()) // 2

    return Tally(sharing("true", "said"), sharing("said"), sharing("true"))


def _grouping(pairs: Tally, person_frames: int) -> Tally:
    """The paper counts each person's whole group: themselves, and each pair from both sides."""
    return Tally(*(person_frames + 2 * count for count in pairs))
