"""Puts a table's rows in the order of its frames.

Rows may come in any order, so they are sorted by time. But in the log of a live feed, time also
falls back where the clock was reset, and sorting across that would interleave two separate
runs. Those are told apart here; what a reset then means is the engine's business.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from streamact.core.arrays import AnyArray, Floats, Ints
from streamact.core.message import check_count

_LATE_SECONDS = 1.0  # a smaller step back is a late row
_RARE = 0.05  # resets make up at most this share of a log's changes of time

_TIME = pl.when(pl.col("t").is_finite()).then("t")
# A row without a time travels beside the row before it.
_SORT_TIME = _TIME.forward_fill().fill_null(-np.inf).alias("sort_time")


def in_time_order(rows: pl.DataFrame, after: float) -> tuple[bool, float]:
    """Tell whether a block carries on in order from the time `after`, and return its last time."""
    times = rows.select(_TIME).to_series().drop_nulls()
    if times.is_empty():
        return True, after
    return times[0] >= after and times.is_sorted(), times[-1]


def whole_frames(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Recut blocks that are in time order so that each holds whole frames."""
    held = None
    for rows in blocks:
        if held is not None:
            rows = pl.concat([held, rows], how="diagonal")
        rows = rows.with_columns(_SORT_TIME)
        times = rows["sort_time"].to_numpy()
        cut = int(np.searchsorted(times, times[-1]))
        held = rows[cut:]
        if cut:
            yield _by_frame(rows[:cut])
        elif "feed" not in rows.columns:
            check_count(len(rows))
    if held is not None:
        yield _by_frame(held)


def sort_table(rows: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Sort a table that is out of order. Also return how many rows came later than their time."""
    feeds = rows.partition_by("feed") if "feed" in rows.columns else [rows]
    parts, late = [], 0
    for part in feeds:
        part = part.with_columns(_SORT_TIME)
        times = part["sort_time"].to_numpy()
        run = np.zeros(len(part), np.int64)
        run[_resets(times, part["id"].hash().to_numpy())] = 1
        part = part.with_columns(run=run.cumsum())
        late += part.select(
            (pl.col("sort_time") < pl.col("sort_time").cum_max().over("run")).sum()
        ).item()
        parts.append(part)
    return _by_frame(pl.concat(parts)), late


def _by_frame(rows: pl.DataFrame) -> pl.DataFrame:
    keys = [pl.col(name) for name in ("run", "sort_time", "feed") if name in rows.columns]
    timeless = ~pl.col("t").is_finite().fill_null(False)
    if len(keys) == 1 and not rows.select(timeless.any()).item():
        return rows
    return rows.sort(*keys, timeless, maintain_order=True)


def _resets(times: Floats, ids: AnyArray) -> Ints:
    """Return the rows at which one feed's clock starts afresh."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(times)
    falls = np.flatnonzero(steps < -_LATE_SECONDS) + 1
    changes_id = ids[1:] != ids[:-1]
    pieces, falls_between_pieces = changes_id.sum() + 1, changes_id[falls - 1].sum()
    # Some files give one track after another, though perhaps an id in several pieces.
    track_by_track = (pieces == len(np.unique(ids)) and falls_between_pieces == len(falls)) or (
        falls_between_pieces > 2 + _RARE * pieces
    )
    if track_by_track or len(falls) > 2 + _RARE * np.count_nonzero(steps):
        return falls[:0]
    edges = [0, *falls.tolist(), len(times)]
    resets = []
    for start, fall, stop in zip(edges, edges[1:], edges[2:], strict=False):
        gap = times[start:fall].min() - times[fall:stop].max()
        pieces_fit = 0 <= gap <= _LATE_SECONDS
        side_by_side = gap < 0 and not np.isin(ids[fall:stop], ids[start:fall]).any()
        if not (pieces_fit or side_by_side):
            resets.append(fall)
    return np.array(resets, np.int64)
