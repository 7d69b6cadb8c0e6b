"""Cuts typed rows into messages, one for each frame of each feed."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from streamact.core.arrays import Floats
from streamact.core.message import Message, check_count, check_feed
from streamact.io.tables.cells import parse_ids
from streamact.io.tables.rows import EDGES

_SLICE = 2**16  # rows turned into Python objects at a time


def messages_of(rows: pl.DataFrame) -> Iterator[Message]:
    """Yield the frames of a block in which each frame's rows are adjacent."""
    t = rows["t"].to_numpy()
    changes = (t[1:] != t[:-1]) & ~(np.isnan(t[1:]) & np.isnan(t[:-1]))
    for name in {"feed", "run"}.intersection(rows.columns):
        changes |= (rows[name][1:] != rows[name][:-1]).to_numpy()
    edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(rows)]])
    check_count(int(np.diff(edges).max()))
    first = 0
    while first < len(edges) - 1:
        last = min(int(np.searchsorted(edges, edges[first] + _SLICE)), len(edges) - 1)
        part = rows[int(edges[first]) : int(edges[last])]
        yield from _frames(part, (edges[first : last + 1] - edges[first]).tolist())
        first = last


def _frames(rows: pl.DataFrame, edges: list[int]) -> Iterator[Message]:
    def matrix(*names: str) -> Floats | None:
        if names[0] not in rows.columns:
            return None
        return np.column_stack([rows[name].to_numpy() for name in names])

    starts = edges[:-1]
    parsed = parse_ids(rows["id"])
    ids = parsed.tolist() if parsed.dtype == object else parsed.copy()
    xy, boxes = matrix("x", "y"), matrix(*EDGES)
    classes = rows["class"].to_list() if "class" in rows.columns else None
    scores = rows["score"].to_numpy() if "score" in rows.columns else None
    feeds = ["default"] * len(starts)
    if "feed" in rows.columns:
        feeds = rows["feed"].gather(starts).to_list()
        for name in set(feeds):
            check_feed(name)
    times = rows["t"].to_numpy()[starts].tolist()
    for t, feed, start, stop in zip(times, feeds, starts, edges[1:], strict=True):
        yield Message(
            t,
            ids[start:stop],
            None if xy is None else xy[start:stop],
            None if boxes is None else boxes[start:stop],
            None if classes is None else classes[start:stop],
            None if scores is None else scores[start:stop],
            feed,
        )
