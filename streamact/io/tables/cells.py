"""The numbers and ids in a table's cells."""

import re
from collections.abc import Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import polars as pl

from streamact.core.arrays import AnyArray
from streamact.core.errors import Refusal
from streamact.core.frame import TrackId

MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "<na>", "none", "null", "\\n"})
INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"  # as Python spells it, and within 64 bits

_NUMBER = "^[-+\u2212]?[0-9.,'\u00a0\u202f]*[0-9][.,]?([eE][-+]?[0-9]+)?$"
_COMMA_GROUPS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,19})(\.0*|,(?!000$)0*)?")  # 1,000 may be a thousand
_SCIENTIFIC = re.compile(r"-?[0-9]([.,][0-9]+)?[eE]\+[0-9]{1,2}")


class Numbers:
    """Reads the numbers of one file, which has one decimal mark throughout."""

    def __init__(self, separator: str = ",") -> None:
        self._separator = separator
        self._mark: str | None = None

    @staticmethod
    def fits(cell: str) -> bool:
        return bool(re.match(_NUMBER, cell.strip()))

    @staticmethod
    def fill(column: pl.Series) -> bool:
        """Tell whether a column is one of numbers, though some cells may be dirty."""
        fitting = column.str.contains(_NUMBER)
        return bool(2 * fitting.sum() > fitting.count())

    def read(self, columns: Sequence[pl.Series]) -> list[tuple[pl.Series, pl.Series]]:
        """Return each column as plainly spelled text, and as floats with null for no number."""
        floats = [column.cast(pl.Float64, strict=False) for column in columns]
        plain = all(a.null_count() == b.null_count() for a, b in zip(columns, floats, strict=True))
        if not plain or self._mark == ",":
            columns = self._with_points(columns) or self.respell(columns)
            floats = [column.cast(pl.Float64, strict=False) for column in columns]
        return list(zip(columns, floats, strict=True))

    def _with_points(self, columns: Sequence[pl.Series]) -> list[pl.Series] | None:
        """A quick `respell`, for numbers whose only oddity is the file's decimal comma."""
        if self._mark == "," and all(
            c.str.contains(r"^-?[0-9]+(,[0-9]+)?$").all() for c in columns
        ):
            return [column.str.replace(",", ".", literal=True) for column in columns]
        return None

    def respell(self, columns: Sequence[pl.Series]) -> list[pl.Series]:
        """Write numbers with a decimal point, an ASCII minus and no thousands marks."""
        marks = {"'": "", " ": "", "\u2212": "-"}
        texts = [column.str.normalize("NFKC").str.strip_chars() for column in columns]
        bare = [text.str.replace_many(marks) for text in texts]
        if self._mark is None and bare:
            cells = pl.concat([column.alias("") for column in bare])
            self._mark = self._decimal_mark(cells.filter(cells.str.contains(_NUMBER)))
        if self._mark == ",":
            # A point before exactly three digits groups thousands; any other is a decimal point.
            groups = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
            bare = [
                text.str.replace_all(".", "", literal=True)
                .zip_with(text.str.contains(groups), text)
                .str.replace(",", ".", literal=True)
                for text in bare
            ]
        else:
            bare = [
                text.str.replace_all(",", "", literal=True).zip_with(
                    text.str.contains(_COMMA_GROUPS), text
                )
                for text in bare
            ]
        return [
            new.zip_with(new.cast(pl.Float64, strict=False).is_not_null(), old)
            for new, old in zip(bare, texts, strict=True)
        ]

    def _decimal_mark(self, cells: pl.Series) -> str | None:
        commas = cells.filter(cells.str.contains(",", literal=True))
        if commas.is_empty():
            return None
        decimal = commas.filter(~commas.str.contains(_COMMA_GROUPS))
        points = cells.filter(cells.str.contains(r"\.") & ~cells.str.contains(r"\..*[.,]"))
        if decimal.is_empty() and len(points):
            return "."
        sure_points = points.filter(~points.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$"))
        if len(decimal) and len(sure_points):
            raise Refusal(f"{decimal[0]!r} and {sure_points[0]!r} use different decimal marks")
        if len(decimal) or self._separator == ";":
            return ","
        raise Refusal(
            f"{commas[0]!r} may have a decimal comma or a thousands mark: write decimal points"
        )


def parse_id(text: str | None) -> TrackId | None:
    """Read "4", "4.0" and "4.0e+00" as 4, and keep every other id, such as "007", as text."""
    if text is None or (text := text.strip()).casefold() in MISSING:
        return None
    text = normalize("NFKC", text) if text.isdecimal() else text
    if _WHOLE.fullmatch(text) or _SCIENTIFIC.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number == int(number) and -(2**63) <= number < 2**64:  # what msgpack can carry
            return int(number)
    return text


def parse_ids(column: pl.Series) -> AnyArray:
    """Apply `parse_id` to a column. The array holds int64 if it can, and objects otherwise."""
    if not column.null_count() and column.str.contains(INTEGER).all():
        return column.cast(pl.Int64).to_numpy()
    column = column.fill_null("")
    spellings = column.unique().sort()
    ids = np.empty(len(spellings), object)
    ids[:] = [parse_id(text) for text in spellings]
    return ids[column.rank("dense").to_numpy() - 1]
