"""Puts a table's rows in the order of its frames.

Rows may come in any order, so they are sorted by time. But in the log of a live feed, time also
falls back where the clock was reset, and sorting across that would interleave two separate
runs. Those are told apart here; what a reset then means is the engine's business.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from streamact.core.arrays import AnyArray, Floats, Ints
from streamact.core.errors import Refusal
from streamact.core.message import check_count
from streamact.io.tables.bursts import LONGEST_BURST, NAMES_SOMEONE, join_bursts

_LATE_SECONDS = 1.0  # a smaller step back is a late row
_RARE = 0.05  # resets make up at most this share of a log's changes of time
_CALENDAR = 1e8  # seconds; a later time is a date, and such a clock does not start again
_NAME_THE_CLIPS = (
    "if these are several clips, name each in a column `video` (or --columns clip=NAME) or give "
    "each a file; if they are one recording, sort the rows by time"
)

_TIME = pl.when(pl.col("t").is_finite()).then("t")
# A row without a time travels beside the row before it.
_SORT_TIME = _TIME.forward_fill().fill_null(-np.inf).alias("sort_time")


def in_time_order(rows: pl.DataFrame, after: float) -> tuple[bool, float]:
    """Tell whether a block carries on in order from the time `after`, and return its last time."""
    times = rows.select(_TIME).to_series().drop_nulls()
    if times.is_empty():
        return True, after
    one_clip = "clip" not in rows.columns or rows["clip"].n_unique() == 1
    return one_clip and times[0] >= after and times.is_sorted(), times[-1]


def whole_frames(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Recut blocks that are in time order so that each holds whole frames."""
    held = None
    for rows in blocks:
        if held is not None:
            if cut := _last_pause(held["sort_time"].to_numpy()):
                yield _by_frame(held[:cut])
            elif "feed" not in held.columns:
                check_count(len(held))
            rows = pl.concat([held[cut:], rows], how="diagonal")
        held = rows.with_columns(_SORT_TIME)
    if held is not None:
        yield _by_frame(held)


def sort_table(rows: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Sort a table that is out of order. Also return how many rows came later than their time."""
    feeds = rows.partition_by("feed") if "feed" in rows.columns else [rows]
    table = pl.concat(map(_with_runs, feeds))
    run = [name for name in ("feed", "run") if name in table.columns]
    late = pl.col("sort_time") < pl.col("sort_time").cum_max().over(run)
    seen = table.filter(NAMES_SOMEONE, _TIME.is_not_null()).select(*run, "t", "id")
    if seen.n_unique() < 0.8 * len(seen):
        raise Refusal(f"many ids are seen twice at one time: {_NAME_THE_CLIPS}")
    in_order = table.sort("run", "sort_time", maintain_order=True)
    return _by_frame(in_order), table.select(late.sum()).item()


def _last_pause(times: Floats) -> int:
    """Return a row near the end that surely starts a frame: the one after the longest pause."""
    first = max(int(np.searchsorted(times, times[-1] - 2 * LONGEST_BURST)) - 1, 0)
    with np.errstate(invalid="ignore"):
        pauses = np.nan_to_num(np.diff(times[first:]))
    return first + 1 + int(pauses.argmax()) if pauses.any() else 0


def _by_frame(rows: pl.DataFrame) -> pl.DataFrame:
    """Take rows that are in time order, and make each frame's adjacent."""
    joined = join_bursts(rows)
    keys = [pl.col(name) for name in ("run", "sort_time", "feed") if name in rows.columns]
    timeless = ~pl.col("t").is_finite().fill_null(False)
    if joined is rows and len(keys) == 1 and not rows.select(timeless.any()).item():
        return rows
    return joined.sort(*keys, timeless, pl.col("^row$"), maintain_order=True)


def _with_runs(feed: pl.DataFrame) -> pl.DataFrame:
    """Number one feed's runs. Each clip starts a new one, and so does each reset of its clock."""
    clips, count = [], 0
    for clip in feed.partition_by("clip") if "clip" in feed.columns else [feed]:
        clip = clip.with_columns(_SORT_TIME)
        starts = np.zeros(len(clip), np.int64)
        resets = _resets(clip)
        starts[resets] = 1
        clips.append(clip.with_columns(run=count + starts.cumsum()))
        count += len(resets) + 1
    return pl.concat(clips)


def _resets(rows: pl.DataFrame) -> Ints:
    """Return the rows at which one feed's clock starts afresh."""
    times, ids = rows["sort_time"].to_numpy(), rows["id"].hash().to_numpy()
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
        # Whole tracks may be added to a timed log, but a count of frames belongs to one video.
        as_a_clip = "frame" in rows.columns or _take_turns(ids[fall:stop])
        if side_by_side and times[fall] < _CALENDAR and _take_turns(ids[start:fall]) and as_a_clip:
            raise Refusal(f"time starts again at row {fall + 1:,}, with new ids: {_NAME_THE_CLIPS}")
        if not (pieces_fit or side_by_side):
            resets.append(fall)
    return np.array(resets, np.int64)


def _take_turns(ids: AnyArray) -> bool:
    """Tell whether rows come frame by frame, and not track by track."""
    return bool(np.count_nonzero(ids[1:] != ids[:-1]) >= 2 * len(np.unique(ids)))
