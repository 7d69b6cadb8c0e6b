"""The one form that every table of tracks is brought to.

A format names its columns of text by their roles: `t` or `frame`, `id`, `x` and `y`, the edges of
a box, and optionally `class`, `score` and `feed`. `RowReader` gives them types and units.
"""

import polars as pl

from streamact.errors import Refusal
from streamact.inputs.cells import MISSING, Numbers
from streamact.inputs.options import ReadOptions
from streamact.inputs.times import parse_time
from streamact.inputs.wire import SECONDS

METRES = {"m": 1, "cm": 100, "mm": 1000}  # how many of each unit make one
EDGES = ("left", "top", "right", "bottom")
_NUMERIC = ("t", "frame", "x", "y", *EDGES, "width", "height", "score")


class RowReader:
    """Adds `t` in seconds and `stamp`, the time as it is shown to the user."""

    def __init__(self, options: ReadOptions, separator: str = ",") -> None:
        self._options = options
        self._numbers = Numbers(separator)

    def read(self, texts: pl.DataFrame) -> pl.DataFrame:
        columns = {column.name: column for column in texts}
        for text, numbers in self._numbers.read([c for c in texts if c.name in _NUMERIC]):
            if text.name == "t":
                columns["stamp"] = text
                numbers = _seconds(text, numbers / SECONDS[self._options.time_unit or "s"])
                _check_not_days(numbers)
            _check_readable(text, numbers, self._options)
            columns[text.name] = numbers
        rows = pl.DataFrame(columns)
        if "t" not in columns:
            rows = rows.with_columns(t=(pl.col("frame") / frame_rate(self._options)).round(9))
        if "width" in columns:
            rows = rows.with_columns(
                right=pl.col("left") + pl.col("width"), bottom=pl.col("top") + pl.col("height")
            )
        if "x" in columns and self._options.unit:
            rows = rows.with_columns(pl.col("x", "y") / METRES[self._options.unit])
        if "feed" in columns:
            feed = pl.col("feed").str.strip_chars().replace("", None).fill_null("default")
            rows = rows.with_columns(feed)
        return rows


def frame_rate(options: ReadOptions) -> float:
    if options.fps is None:
        raise Refusal("the source counts frames and has no clock: give its frame rate with --fps")
    return options.fps


def _seconds(text: pl.Series, numbers: pl.Series) -> pl.Series:
    if numbers.null_count() == text.null_count():
        return numbers
    spellings = text.filter(numbers.is_null()).drop_nulls().unique()
    seconds = pl.Series([parse_time(spelling) for spelling in spellings], dtype=pl.Float64)
    dates = text.replace_strict(spellings, seconds, default=None, return_dtype=pl.Float64)
    return numbers.zip_with(numbers.is_not_null(), dates)


def _check_readable(text: pl.Series, numbers: pl.Series, options: ReadOptions) -> None:
    """Let stray bad cells through, for the engine to count, but not a column of them."""
    if numbers.null_count() == text.null_count():
        return
    odd = text.filter(numbers.is_null() & ~text.str.to_lowercase().is_in(list(MISSING)))
    units = odd.str.strip_chars("()[] ").filter(odd.str.contains(r"^\W*([mun]s|[cm]m)\W*$"))
    flag, given = (
        ("--time-unit", options.time_unit) if text.name == "t" else ("--unit", options.unit)
    )
    if len(units) and not given:
        raise Refusal(f"a row says that {text.name} is in {units[0]}: give {flag} {units[0]}")
    if len(odd) > 1 + len(text) // 5 or len(odd) == len(text):
        wanted = "seconds, or times like 2026-03-01T10:00:00.040" if text.name == "t" else "numbers"
        raise Refusal(f"column {text.name} holds {odd[0][:40]!r}; it must hold {wanted}")


def _check_not_days(seconds: pl.Series) -> None:
    """A spreadsheet that loses a date's format saves it as days since 1900."""
    if seconds.is_between(30_000, 70_000).all():
        steps = seconds.diff().abs()
        if (steps > 0).any() and not (steps >= 1e-4).any():
            raise Refusal(f"t={seconds.drop_nulls()[0]} looks like a spreadsheet's count of days")
