"""The one form that every table of tracks is brought to.

A format names its columns of text by their roles: `t` or `frame`, `id`, `x` and `y`, a box, and
optionally `class`, `score`, `feed` and `clip`. `RowReader` gives them types and units. A reader
that has something to tell the user adds a column `note`.
"""

import polars as pl

from streamact.core.errors import Refusal
from streamact.core.message import METRES, SECONDS
from streamact.io.options import ReadOptions
from streamact.io.tables.cells import MISSING, Numbers
from streamact.io.tables.degrees import Projection
from streamact.io.tables.times import parse_time

EDGES = ("left", "top", "right", "bottom")
_NUMERIC = ("frame", "x", "y", *EDGES, "xc", "yc", "width", "height", "score", "visibility")
_WIDEST_OBJECT = 6.0  # metres, the shorter way across


class RowReader:
    """Adds `t` in seconds and `t_text`, the time as it is shown to the user."""

    def __init__(self, options: ReadOptions, separator: str = ",") -> None:
        self._options = options
        self._numbers = Numbers(separator)
        self._projection = Projection()

    def read(self, texts: pl.DataFrame) -> pl.DataFrame:
        rows = self._typed(texts)
        if "t" not in rows.columns:
            rows = rows.with_columns(t=seconds_of_frames(self._options))
        for name in {"feed", "clip"}.intersection(rows.columns):
            feed = pl.col(name).str.strip_chars().replace("", None)
            # A row without a time, such as a total, is no feed of its own.
            timed = pl.when(pl.col("t").is_not_null()).then(feed.fill_null("default"))
            known = pl.when(feed.is_in(timed.implode())).then(feed)
            feed = pl.coalesce(timed, known, timed.forward_fill().backward_fill())
            rows = rows.with_columns(feed.fill_null("default"))
        if self._options.unit == "deg" and "x" in rows.columns:
            rows = self._projection.to_metres(rows)
        return _in_metres_and_edges(rows, self._options.unit)

    def _typed(self, texts: pl.DataFrame) -> pl.DataFrame:
        columns = {column.name: column for column in texts}
        numeric = [c for c in texts if c.name in _NUMERIC and c.dtype == pl.String]
        dated = []
        if "t" in columns:  # a frame's rows share their time, which is read once
            runs = texts["t"].rle_id()
            stamps = texts["t"].filter(runs.diff().fill_null(1) != 0)
            if stamps.str.contains(":", literal=True).all():
                dated.append((stamps.str.strip_chars(), stamps.clear(len(stamps)).cast(float)))
            else:
                numeric.append(stamps)
        for text, numbers in self._numbers.read(numeric) + dated:
            if text.name == "t":
                numbers = _seconds(text, numbers / SECONDS[self._options.time_unit or "s"])
                _check_not_days(numbers)
                text, numbers = text.gather(runs), numbers.gather(runs)
                columns["t_text"] = text
            _check_readable(text, numbers)
            columns[text.name] = numbers
        return pl.DataFrame(columns)


def seconds_of_frames(options: ReadOptions) -> pl.Expr:
    if options.fps is None:
        raise Refusal(
            "the source counts frames and has no clock: give its frame rate with --fps, "
            "and --vid-stride N if it counts only every Nth"
        )
    return (pl.col("frame") * options.vid_stride / options.fps).round(9)


def _in_metres_and_edges(rows: pl.DataFrame, unit: str | None) -> pl.DataFrame:
    """Give positions in metres, and boxes by their edges."""
    width, height = pl.col("width"), pl.col("height")
    if "x" in rows.columns and unit in METRES:
        rows = rows.with_columns(pl.col("x", "y") / METRES[unit])
    if "xc" in rows.columns:
        rows = rows.with_columns(left=pl.col("xc") - width / 2, top=pl.col("yc") - height / 2)
    if "width" in rows.columns and "left" in rows.columns:
        rows = rows.with_columns(right=pl.col("left") + width, bottom=pl.col("top") + height)
    elif "width" in rows.columns and unit not in METRES:
        _check_not_a_box(rows)
    if "x" in rows.columns and unit == "px":
        rows = rows.drop("x", "y") if "left" in rows.columns else rows.with_columns(in_pixels=True)
    return rows


def _seconds(text: pl.Series, numbers: pl.Series) -> pl.Series:
    if numbers.null_count() == text.null_count():
        return numbers
    spellings = text.filter(numbers.is_null()).drop_nulls().unique()
    seconds = pl.Series([parse_time(spelling) for spelling in spellings], dtype=pl.Float64)
    dates = text.replace_strict(spellings, seconds, default=None, return_dtype=pl.Float64)
    return numbers.zip_with(numbers.is_not_null(), dates)


def _check_readable(text: pl.Series, numbers: pl.Series) -> None:
    """Let stray bad cells through, for the engine to count, but not a column of them."""
    if numbers.null_count() == text.null_count():
        return
    odd = text.filter(numbers.is_null() & ~text.str.to_lowercase().is_in(list(MISSING)))
    if len(odd) > 1 + len(text) // 5 or len(odd) == len(text):
        wanted = "seconds, or times like 2026-03-01T10:00:00.040" if text.name == "t" else "numbers"
        raise Refusal(f"column {text.name} holds {odd[0][:40]!r}; it must hold {wanted}")


def _check_not_a_box(rows: pl.DataFrame) -> None:
    if rows.select(pl.min_horizontal("width", "height").median() > _WIDEST_OBJECT).item():
        raise Refusal(
            "x and y come with a size in pixels: say whether they are a box's corner "
            "(--columns left=x,top=y), its centre (xc=x,yc=y) or a place (x=x,y=y)"
        )


def _check_not_days(seconds: pl.Series) -> None:
    """A spreadsheet that loses a date's format saves it as days since 1900."""
    if seconds.is_between(30_000, 70_000).all():
        steps = seconds.diff().abs()
        if (steps > 0).any() and not (steps >= 1e-4).any():
            raise Refusal(f"t={seconds.drop_nulls()[0]} looks like a spreadsheet's count of days")
