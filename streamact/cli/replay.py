"""`streamact replay`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli._tracks import INPUT, OUTPUT, TRACKS, guard_outputs, track_options
from streamact.errors import Refusal
from streamact.event import Event
from streamact.inputs.options import TrackOptions

if TYPE_CHECKING:
    from streamact.engine import Engine
    from streamact.inputs.reading import FrameReader
    from streamact.outputs.states import StatesWriter
    from streamact.settings.site import Site

Listener = Callable[[list[Event]], None]
_DELIVERY_SECONDS = 30


@click.command()
@click.argument("tracks", type=TRACKS)
@click.option("--events", type=OUTPUT, help="JSON Lines.  [default: -, unless --states is given]")
@click.option("--states", type=OUTPUT, help="A CSV with one row for each input row.")
@click.option("--routes", type=INPUT, help="A model from `streamact train`.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Of the sampler.")
@click.option("--sinks", is_flag=True, help="Deliver alerts to the site's sinks, as if live.")
@track_options
def command(
    tracks: Path,
    events: Path | None,
    states: Path | None,
    routes: Path | None,
    seed: int,
    sinks: bool,
    options: TrackOptions,
) -> None:
    """Run the engine over a file of tracks, as fast as it can go."""
    guard_outputs(events, states)
    from streamact.engine import Engine
    from streamact.inputs.reading import read_frames
    from streamact.outputs.events import write_events
    from streamact.outputs.files import replacing
    from streamact.outputs.states import open_states

    model = None
    if routes:
        from streamact.routes.store import load_routes

        model = load_routes(routes)
    with ExitStack() as stack:
        listeners = [stack.enter_context(_delivering(options.site))] if sinks else []
        if events or not states:
            listeners.append(partial(write_events, stack.enter_context(replacing(events or "-"))))
        writer = stack.enter_context(open_states(states)) if states else None
        replay = _Replay(partial(Engine, model, options.site, seed), listeners)
        reader = read_frames(tracks, options)
        replay.run(reader, writer)
    replay.sum_up(reader)


class _Replay:
    """One engine for each of a file's feeds."""

    def __init__(self, new_engine: Callable[[str], "Engine"], listeners: list[Listener]) -> None:
        self._new_engine = new_engine
        self._listeners = listeners
        self._engines: dict[str, Engine] = {}
        self._started: dict[str, Counter[str]] = defaultdict(Counter)
        self._clock_faults: dict[str, str] = {}

    def run(self, reader: "FrameReader", states: "StatesWriter | None") -> None:
        for reading in reader.with_progress():
            if (engine := self._engines.get(reading.feed)) is None:
                engine = self._engines[reading.feed] = self._new_engine(reading.feed)
            if events := engine.push(reading.frame):
                self._tell(events)
            if states:
                states.add(reading, engine.states())
        for engine in self._engines.values():
            self._tell(engine.close())
        stats = [engine.stats() for engine in self._engines.values()]
        if self._clock_faults and sum(feed.frames for feed in stats) <= len(stats):
            raise Refusal(f"{reader.file.path}: {next(iter(self._clock_faults.values()))}")

    def sum_up(self, reader: "FrameReader") -> None:
        from streamact.outputs.summary import summary

        for feed, engine in self._engines.items():
            lines = [*summary(engine.stats(), reader.intakes[feed].skipped, self._started[feed])]
            if feed in self._clock_faults:
                lines.append(self._clock_faults[feed])
            for line in lines:
                click.echo(
                    line if list(self._engines) == ["default"] else f"{feed}: {line}", err=True
                )

    def _tell(self, events: list[Event]) -> None:
        for listener in self._listeners:
            listener(events)
        for event in events:
            if event.change == "start":
                self._started[event.feed][event.type] += 1
                if event.type == "feed" and event.label == "time_unit":
                    self._clock_faults[event.feed] = f"{event.detail} (see --time-unit)"


@contextmanager
def _delivering(site: "Site | None") -> Iterator[Listener]:
    """Hand alerts to the site's sinks, through a spool apart from any running service's."""
    import secrets
    import tempfile
    import time

    from streamact.sinks.dispatcher import Dispatcher

    if site is None or not site.sinks:
        raise Refusal("--sinks needs a site file with [[sinks]]: give one with --config")
    run = secrets.token_hex(8)

    def deliver(events: list[Event]) -> None:
        for event in events:
            if event.type == "alert":
                dispatcher.submit(event.as_dict() | {"run": run, "time": time.time()})

    with tempfile.TemporaryDirectory() as folder:
        dispatcher = Dispatcher(site.sinks, Path(folder))
        try:
            yield deliver
        finally:
            dispatcher.close(_DELIVERY_SECONDS)
    if dispatcher.waiting:
        raise Refusal(f"{dispatcher.waiting} alerts were not delivered in {_DELIVERY_SECONDS} s")
