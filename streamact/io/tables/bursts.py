"""Finds the frames in a log whose writer read the clock anew for each row.

Such rows come in bursts, each of which names much the same people once. People who have clocks of
their own, as radio tags do, make no such bursts, and keep their times.
"""

import numpy as np
import polars as pl

LONGEST_BURST = 0.1  # seconds, so that no position is moved by more than a small step
NAMES_SOMEONE = pl.col("id").is_not_null() & ~pl.col("id").is_in(["", "-1", "-1.0"])

_PAUSES = (0.02, 0.005, 0.001)  # seconds between bursts; a faster camera needs a shorter one
_STRAY = 0.01  # the share of rows that may fall in one burst with their track's row before


def join_bursts(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each burst's rows the time of its first, and keep their own in `own_t`.

    The rows must be in time order. They are returned as they are if there is nothing to join.
    """
    with np.errstate(invalid="ignore"):
        steps = np.diff(rows["sort_time"].to_numpy())
    if not ((steps > 0) & (steps <= _PAUSES[0])).any():
        return rows
    keys = [name for name in ("run", "feed") if name in rows.columns]
    feeds = rows.partition_by(keys) if keys else [rows]
    times = pl.concat(map(_frame_times, feeds))
    return pl.concat(feeds).with_columns(
        own_t="t", sort_time=times, t=pl.when(pl.col("t").is_finite()).then(times).otherwise("t")
    )


def _frame_times(rows: pl.DataFrame) -> pl.Series:
    time = pl.col("sort_time")
    for pause in _PAUSES:
        if not rows.select(time.diff().is_between(0, pause, closed="right").any()).item():
            break
        bursts = rows.select("id", time, burst=(time.diff() > pause).fill_null(True).cum_sum())
        is_short = (time.last() - time.first()).over("burst") <= LONGEST_BURST
        if bursts.select(is_short.mean()).item() > 0.5 and _are_frames(bursts):
            start = pl.when(is_short).then(time.first().over("burst")).otherwise(time)
            return bursts.select(start).to_series()
    return rows["sort_time"]


def _are_frames(bursts: pl.DataFrame) -> bool:
    """Tell whether a track's next row is mostly in the next burst, and hardly ever in its own."""
    steps = bursts.filter(NAMES_SOMEONE).select(pl.col("sort_time", "burst").diff().over("id"))
    ahead = steps.filter(pl.col("sort_time") > 0)["burst"]
    return (ahead == 0).sum() <= _STRAY * len(ahead) and (ahead == 1).sum() >= len(ahead) / 2
