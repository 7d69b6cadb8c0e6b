"""Runs engines over a file or a data frame of tracks, for the library and the commands alike."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from streamact.analytics.tally import Tally
from streamact.analytics.visits import Visit
from streamact.config.site import Site, load_site
from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.engine import Engine
from streamact.io.options import ReadOptions, TrackOptions
from streamact.io.outputs.records import COUNTS, EVENTS, Take, tabulating, visits_layout
from streamact.io.outputs.states import StatesWriter
from streamact.io.outputs.summary import FeedSummary, faults
from streamact.io.outputs.tables import with_integer_ids
from streamact.io.reading import FrameReader
from streamact.io.tables.times import start_epoch
from streamact.io.tables.typed import to_polars
from streamact.routes.model import RouteModel
from streamact.routes.store import load_routes


@dataclass(frozen=True)
class Results:
    """The tables that `streamact replay` writes as Parquet."""

    events: pl.DataFrame
    states: pl.DataFrame
    counts: pl.DataFrame
    visits: pl.DataFrame


def replay(
    tracks: Any,
    config: Site | PathLike[str] | str | None = None,
    routes: RouteModel | PathLike[str] | str | None = None,
    seed: int = 0,
    *,
    interval: float = 60.0,
    feed: str | None = None,
    start_time: datetime | str | None = None,
    **reading: Any,
) -> Results:
    """Run the engine over a path, or over a polars or pandas frame.

    The other arguments are the command's options. `reading` takes `format`, `fps`, `columns` (a
    dict), `unit`, `time_unit`, `image_size` (a pair) and `vid_stride`.
    """
    site = load_site(Path(config)) if isinstance(config, str | PathLike) else config
    if not isinstance(site, Site | None):
        raise Refusal(f"config must be a path or come from load_site, not a {type(site).__name__}")
    source = Path(tracks) if isinstance(tracks, str | PathLike) else to_polars(tracks)
    reader = FrameReader(source, TrackOptions(ReadOptions(**reading), site, feed=feed))
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in Results.__dataclass_fields__}
    states = StatesWriter(parts["states"].append, typed=True)
    with ExitStack() as stack:
        outputs = Outputs(
            [stack.enter_context(tabulating(EVENTS, parts["events"].append))],
            states,
            stack.enter_context(tabulating(COUNTS, parts["counts"].append)),
            stack.enter_context(tabulating(visits_layout(reader.site), parts["visits"].append)),
        )
        Replay(reader, outputs, routes, seed, interval, start_time).run()
        states.flush()
    return Results(*(with_integer_ids(pl.concat(own).lazy()).collect() for own in parts.values()))


@dataclass
class Outputs:
    """Where a replay's results go as they come. What nobody takes is not computed."""

    events: list[Take[Event]] = field(default_factory=list)
    states: StatesWriter | None = None
    counts: Take[Tally] | None = None
    visits: Take[Visit] | None = None
    after_frame: Callable[[Engine], None] | None = None


class Replay:
    """One engine for each feed, or for each scene that the site file makes of several."""

    def __init__(
        self,
        reader: FrameReader,
        outputs: Outputs,
        routes: RouteModel | PathLike[str] | str | None = None,
        seed: int = 0,
        interval: float = 60.0,
        start_time: datetime | str | None = None,
    ) -> None:
        self._reader, self._outputs = reader, outputs
        self._routes = load_routes(Path(routes)) if isinstance(routes, str | PathLike) else routes
        self._seed, self._interval = seed, interval if outputs.counts else None
        self.epoch = None if start_time is None else start_epoch(start_time, reader.site.timezone)
        self._scenes: dict[str, tuple[Engine, FeedSummary]] = {}

    def run(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Raise `KeyboardInterrupt` once `should_stop`, after ending the events that are open."""
        reader, states, engine_of = self._reader, self._outputs.states, cache(self._engine_of)
        for message in reader.messages():
            if should_stop():
                self._close("shutdown")
                raise KeyboardInterrupt
            engine, summary = engine_of(message.feed)
            try:
                events = engine.push(message)
            except Refusal as error:
                raise Refusal(f"{reader.name(message.feed)}, t={message.t}: {error}") from error
            if notice := engine.take_notice():
                reader.warn(message.feed, notice)
            self._hand_on(engine, summary, events)
            summary.add_frame(len(message.ids), engine.sighting)
            if states:
                states.add(message, reader.file.block, engine.states())
            if self._outputs.after_frame:
                self._outputs.after_frame(engine)
        self._close("closed")
        self._check_outcome()

    def summary(self) -> Iterator[str]:
        for name, (engine, summary) in self._scenes.items():
            prefix = "" if len(self._scenes) == 1 else f"{name}: "
            rules = [rule.name for rule in self._reader.site.rules_for(name)]
            yield from (prefix + line for line in summary.lines(engine.stats(), rules))

    def _engine_of(self, feed: str) -> tuple[Engine, FeedSummary]:
        site = self._reader.site
        if (scene := site.scene_of(feed)) not in self._scenes:
            visits = self._outputs.visits is not None
            engine = Engine(
                self._routes, site, self._seed, scene, interval=self._interval, visits=visits
            )
            engine.epoch = self.epoch
            self._scenes[scene] = engine, FeedSummary()
        return self._scenes[scene]

    def _hand_on(self, engine: Engine, summary: FeedSummary, events: list[Event]) -> None:
        outputs = self._outputs
        if events:
            summary.add(events)
            for take in outputs.events:
                take(events)
        if outputs.counts and (tallies := engine.take_counts()):
            outputs.counts(tallies)
        if outputs.visits and (visits := engine.take_visits()):
            outputs.visits(visits)

    def _close(self, reason: str) -> None:
        for scene, (engine, summary) in self._scenes.items():
            if reason == "closed" and summary.has_wrong_time_unit(engine.stats()):
                raise Refusal(f"{self._reader.name(scene)}: {summary.time_fault} (see --time-unit)")
            self._hand_on(engine, summary, engine.close(reason))

    def _check_outcome(self) -> None:
        outcomes = [(summary, engine.stats()) for engine, summary in self._scenes.values()]
        causes = [line for summary, stats in outcomes if summary.rows for line in faults(stats)]
        if causes and not any(summary.has_used_rows(stats) for summary, stats in outcomes):
            raise Refusal(f"{self._reader.file.name}: no row could be used ({causes[0]})")
        for scene, (_, summary) in self._scenes.items():
            if self._reader.file.counts_frames and (doubt := summary.frame_rate_doubt()):
                self._reader.warn(scene, doubt)
