"""Runs engines over a file or a data frame of tracks, for the library and the commands alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.engine import Engine
from streamact.io.outputs.records import Take
from streamact.io.outputs.states import StatesWriter
from streamact.io.outputs.summary import FeedSummary, faults
from streamact.io.reading import FrameReader
from streamact.routes.model import RouteModel


@dataclass
class Outputs:
    """Where a replay's results go as they come. What nobody takes is not computed."""

    events: list[Take[Event]] = field(default_factory=list)
    states: StatesWriter | None = None


@dataclass
class Replay:
    """One engine for each feed, or for each scene that the site file makes of several."""

    reader: FrameReader
    outputs: Outputs
    routes: RouteModel | None = None
    seed: int = 0
    _scenes: dict[str, tuple[Engine, FeedSummary]] = field(default_factory=dict, init=False)

    def run(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Raise `KeyboardInterrupt` once `should_stop`, after ending the events that are open."""
        reader, states, engine_of = self.reader, self.outputs.states, cache(self._engine_of)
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
        self._close("closed")
        self._check_outcome()

    def summary(self) -> Iterator[str]:
        for name, (engine, summary) in self._scenes.items():
            prefix = "" if len(self._scenes) == 1 else f"{name}: "
            rules = [rule.name for rule in self.reader.site.rules_for(name)]
            yield from (prefix + line for line in summary.lines(engine.stats(), rules))

    def _engine_of(self, feed: str) -> tuple[Engine, FeedSummary]:
        site = self.reader.site
        if (scene := site.scene_of(feed)) not in self._scenes:
            self._scenes[scene] = Engine(self.routes, site, self.seed, scene), FeedSummary()
        return self._scenes[scene]

    def _hand_on(self, engine: Engine, summary: FeedSummary, events: list[Event]) -> None:
        if events:
            summary.add(events)
            for take in self.outputs.events:
                take(events)

    def _close(self, reason: str) -> None:
        for scene, (engine, summary) in self._scenes.items():
            if reason == "closed" and summary.has_wrong_time_unit(engine.stats()):
                raise Refusal(f"{self.reader.name(scene)}: {summary.time_fault} (see --time-unit)")
            self._hand_on(engine, summary, engine.close(reason))

    def _check_outcome(self) -> None:
        outcomes = [(summary, engine.stats()) for engine, summary in self._scenes.values()]
        causes = [line for summary, stats in outcomes if summary.rows for line in faults(stats)]
        if causes and not any(summary.has_used_rows(stats) for summary, stats in outcomes):
            raise Refusal(f"{self.reader.file.name}: no row could be used ({causes[0]})")
        for scene, (_, summary) in self._scenes.items():
            if self.reader.file.counts_frames and (doubt := summary.frame_rate_doubt()):
                self.reader.warn(scene, doubt)
