"""The measures of Brau et al., section 5.1, and pair F1. docs/scoring.md defines them."""

from collections.abc import Iterable, Mapping
from math import nan
from typing import NamedTuple

import polars as pl

from streamact.config.grammar import GAITS, GRAMMAR, ROOT, Grammar
from streamact.scoring.tables import side_by_side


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


def score(
    states: pl.DataFrame, truth: pl.DataFrame, grammar: Grammar = GRAMMAR
) -> dict[str, Tally]:
    """Judge the rows that `truth` has, by each measure that its columns allow."""
    intentions = [label for label in grammar if label != ROOT]
    rows = side_by_side(states, truth, intentions)
    tallies: dict[str, Tally] = {}
    if "gait" in rows.columns:
        known = rows.filter(pl.col("gait") != "")
        tallies |= {gait: _labelling(known, "gait", gait) for gait in GAITS}
    if "activities" in rows.columns:
        for label in intentions:
            tally = _labelling(rows, "activities", label)
            if tally.said or tally.true or not grammar[label].is_collective:
                tallies[label] = tally
    if "group" in rows.columns:
        pairs = _pairs(rows, pl.col("group"), pl.col("group_said"))
        tallies |= {"physical groups": _grouping(pairs, len(rows)), "pairs together": pairs}
    if "party" in rows.columns:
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


def _labelling(rows: pl.DataFrame, column: str, label: str) -> Tally:
    true, said = (
        rows[name].str.contains(f"(^|/){label}(/|$)") for name in (column, f"{column}_said")
    )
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
    table = rows.select("t", "feed", true=true, said=said)

    def sharing(*columns: str) -> int:
        filled = table.filter(pl.col(column) != "" for column in columns)
        sizes = filled.group_by("t", "feed", *columns).len()["len"].cast(pl.Int64)
        return int((sizes * (sizes - 1)).sum()) // 2

    return Tally(sharing("true", "said"), sharing("said"), sharing("true"))


def _grouping(pairs: Tally, person_frames: int) -> Tally:
    """The paper counts each person's whole group: themselves, and each pair from both sides."""
    return Tally(*(person_frames + 2 * count for count in pairs))
