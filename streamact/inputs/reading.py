"""A file's frames and tracks, in seconds and metres."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from tqdm import tqdm

from streamact import limits
from streamact.arrays import Floats, Ints
from streamact.errors import Refusal
from streamact.frame import Frame, TrackId
from streamact.inputs.files import TrackFile
from streamact.inputs.intake import Intake
from streamact.inputs.options import TrackOptions
from streamact.inputs.wire import BadMessage, Message, check_feed
from streamact.tracking.ids import track_id

log = logging.getLogger(__name__)

_ID_TYPES = (int, float, str)


class Reading(NamedTuple):
    """A frame, and what ties it to the rows of its file."""

    feed: str
    frame: Frame
    message: Message
    kept: Ints | None  # the message's rows that are in the frame; None if all
    block: pl.DataFrame | None  # the table rows that this and neighbouring messages were cut from


class FrameReader:
    """Iterate over it for readings, and then ask what it skipped."""

    def __init__(self, path: Path | str, options: TrackOptions) -> None:
        self.file = TrackFile(path, options.reading)
        self.intakes: dict[str, Intake] = {}
        self._options = options

    def __iter__(self) -> Iterator[Reading]:
        unnamed = check_feed(self._options.feed)
        for message in self.file:
            if message.feed == "default":
                message.feed = unnamed
            intake = self.intakes.get(message.feed) or self._new_intake(message.feed)
            try:
                frame = intake.frame(message)
            except BadMessage as error:
                raise Refusal(f"{self.name(message.feed)}: {error}") from error
            if notice := intake.take_notice():
                log.warning("%s: %s", self.name(message.feed), notice)
            yield Reading(message.feed, frame, message, intake.kept, self.file.block)
        for note in self.file.notes:
            log.warning("%s: %s", self.file.path, note)

    def with_progress(self) -> Iterator[Reading]:
        """Iterate with a progress bar, if standard error is a terminal and the work is long."""
        with tqdm(unit=" rows", unit_scale=True, disable=None, delay=1, leave=False) as bar:
            for reading in self:
                bar.total = self.file.rows
                bar.update(len(reading.message.ids))
                yield reading

    def name(self, feed: str) -> str:
        return f"{self.file.path}" + ("" if feed == "default" else f", feed {feed}")

    def _new_intake(self, feed: str) -> Intake:
        if len(self.intakes) >= limits.MAX_FEEDS:
            raise Refusal(f"{self.file.path}: a file may hold at most {limits.MAX_FEEDS} feeds")
        sections = self._options.site.feeds if self._options.site else {}
        if sections and not {feed.casefold(), "default"} & set(map(str.casefold, sections)):
            known = ", ".join(list(sections)[:5])
            log.warning("the site file has no [feeds.%s], only %s: see --feed", feed, known)
        self.intakes[feed] = Intake(self._options.feed_settings(feed))
        return self.intakes[feed]


def read_frames(path: Path | str, options: TrackOptions | None = None) -> FrameReader:
    return FrameReader(path, options or TrackOptions())


def read_tracks(path: Path | str, options: TrackOptions | None = None) -> dict[TrackId, Floats]:
    return tracks_of(read_frames(path, options).with_progress())


def tracks_of(readings: Iterable[Reading]) -> dict[TrackId, Floats]:
    """Return each id's rows of t, x and y in time order, without those that lack any of them.

    If there are several feeds, an id is given as "FEED/ID".
    """
    codes: dict[tuple[str, TrackId], int] = {}

    @cache
    def owner_of(feed: str, given: TrackId | float) -> int:
        id = track_id(given)
        return -1 if id is None else codes.setdefault((feed, id), len(codes))

    owners: list[int] = []
    times: list[float] = []
    places = [np.empty((0, 2))]
    for feed, frame, *_ in readings:
        ids = frame.ids.tolist() if isinstance(frame.ids, np.ndarray) else frame.ids
        owners += [owner_of(feed, id) if isinstance(id, _ID_TYPES) else -1 for id in ids]
        times += [frame.t] * len(ids)
        places.append(np.reshape(frame.xy, (-1, 2)))
    rows, owner = np.column_stack([times, np.concatenate(places)]), np.array(owners, np.int64)
    usable = np.isfinite(rows).all(axis=1) & (owner >= 0)
    rows, owner = rows[usable], owner[usable]
    order = np.lexsort((rows[:, 0], owner))
    tracks = np.split(rows[order], np.searchsorted(owner[order], np.arange(1, len(codes))))
    one_feed = len({feed for feed, _ in codes}) == 1
    return {
        id if one_feed else f"{feed}/{id}": track
        for (feed, id), track in zip(codes, tracks, strict=False)
        if len(track)
    }
