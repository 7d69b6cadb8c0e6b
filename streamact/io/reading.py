"""A file's frames and tracks, in seconds and metres."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from streamact.core import limits
from streamact.core.arrays import Floats
from streamact.core.errors import Refusal
from streamact.core.frame import Frame, TrackId
from streamact.core.message import BadMessage, Message, folded
from streamact.io.files import Source, TrackFile
from streamact.io.options import TrackOptions
from streamact.tracking.ground.intake import Intake
from streamact.tracking.ground.units import HOW_TO_CALIBRATE
from streamact.tracking.tracks.ids import track_id

log = logging.getLogger(__name__)

_ID_TYPES = (int, float, str)


class Reading(NamedTuple):
    """A message, and its rows on the ground."""

    feed: str
    frame: Frame
    message: Message


class FrameReader:
    """Iterate over it for readings. An engine takes its `messages` instead."""

    def __init__(self, source: Source, options: TrackOptions) -> None:
        self.file = TrackFile(source, options.reading, options.feed)
        self.site = options.engine_site()
        self._options = options

    def messages(self) -> Iterator[Message]:
        """Yield the messages, with a progress bar if standard error is a terminal."""
        feeds = set()
        with tqdm(unit=" rows", unit_scale=True, disable=None, delay=1, leave=False) as bar:
            for message in self.file:
                if message.feed not in feeds:
                    feeds.add(message.feed)
                    self._check_new_feed(message.feed, len(feeds))
                bar.total = self.file.rows
                bar.update(len(message.ids))
                yield message
        for note in self.file.notes:
            log.warning("%s: %s", self.file.name, note)

    def __iter__(self) -> Iterator[Reading]:
        return self.on_the_ground(self.messages())

    def on_the_ground(self, messages: Iterable[Message]) -> Iterator[Reading]:
        intake_of = cache(lambda feed: Intake(self._options.feed_settings(feed)))
        for message in messages:
            intake = intake_of(message.feed)
            try:
                rows = intake.rows(message)
            except BadMessage as error:
                raise Refusal(f"{self.name(message.feed)}: {error}") from error
            if notice := intake.take_notice():
                self.warn(message.feed, notice)
            is_person = rows.is_person if len(rows.is_person) else None
            yield Reading(message.feed, Frame(rows.t, rows.ids, rows.xy, is_person), message)

    def warn(self, feed: str, text: str) -> None:
        log.warning("%s: %s", self.name(feed), text)

    def name(self, feed: str) -> str:
        return f"{self.file.name}" + ("" if feed == "default" else f", feed {feed}")

    def _check_new_feed(self, feed: str, count: int) -> None:
        if count > limits.MAX_FEEDS:
            raise Refusal(
                f"{self.file.name}: a file may hold at most {limits.MAX_FEEDS} feeds or clips; "
                "with --feed NAME, clips run one after another as that feed"
            )
        in_pixels = self.file.block is not None and "in_pixels" in self.file.block.columns
        if in_pixels and self._options.feed_settings(feed).ground() is None:
            raise Refusal(f"{self.name(feed)}: the tracks are in pixels: {HOW_TO_CALIBRATE}")
        sections = self.site.feeds
        if sections and not {folded(feed), "default"} & set(map(folded, sections)):
            known = ", ".join(list(sections)[:5])
            log.warning("the site file has no [feeds.%s], only %s: see --feed", feed, known)


def read_frames(source: Source, options: TrackOptions | None = None) -> FrameReader:
    return FrameReader(source, options or TrackOptions())


def read_tracks(path: Path | str, options: TrackOptions | None = None) -> dict[TrackId, Floats]:
    return tracks_of(read_frames(path, options))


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
