"""`streamact replay`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli.signals import Stop
from streamact.cli.track_options import (
    INPUT,
    OUTPUT,
    TRACKS,
    announce_compiling,
    guard_outputs,
    track_options,
)
from streamact.core.errors import Refusal
from streamact.io.options import TrackOptions

if TYPE_CHECKING:
    from streamact.config.site import Site
    from streamact.core.event import Event
    from streamact.engine import Engine
    from streamact.io.outputs.states import StatesWriter
    from streamact.io.reading import FrameReader

Listener = Callable[[list["Event"]], None]
_DELIVERY_SECONDS = 30


@click.command()
@click.argument("tracks", type=TRACKS)
@click.option("--events", type=OUTPUT, help="JSON Lines.  [default: -, unless --states is given]")
@click.option("--states", type=OUTPUT, help="A CSV with one row for each input row.")
@click.option("--routes", type=INPUT, help="A model from `streamact train`.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Of the sampler.")
@click.option("--feed", metavar="NAME", help="The feed's name, for rows that give none.")
@click.option("--sinks", is_flag=True, help="Deliver alerts to the site's sinks, as if live.")
@track_options
def command(
    tracks: Path,
    events: Path | None,
    states: Path | None,
    routes: Path | None,
    seed: int,
    feed: str | None,
    sinks: bool,
    options: TrackOptions,
) -> None:
    """Run the engine over a file of tracks, as fast as it can go."""
    if not events and not states:
        events = Path("-")
    guard_outputs(events, states)
    from streamact.core.atomic import replacing
    from streamact.engine import Engine
    from streamact.io.outputs.events import write_events
    from streamact.io.outputs.states import open_states
    from streamact.io.reading import read_frames

    announce_compiling()
    model = None
    if routes:
        from streamact.routes.store import load_routes

        model = load_routes(routes)
    with Stop() as stop, ExitStack() as stack:
        listeners = [stack.enter_context(_delivering(options.site))] if sinks else []
        if events:
            listeners.append(partial(write_events, stack.enter_context(replacing(events))))
        writer = stack.enter_context(open_states(states)) if states else None
        new_engine = partial(Engine, model, options.engine_site(), seed)
        reader = read_frames(tracks, replace(options, feed=feed))
        summary = _run(reader, new_engine, listeners, writer, stop)
    click.echo("\n".join(summary), err=True)


def _run(
    reader: FrameReader,
    new_engine: Callable[[str], Engine],
    listeners: list[Listener],
    states: StatesWriter | None,
    stop: Stop,
) -> list[str]:
    """Run one engine for each of the file's feeds, and return the lines that sum them up."""
    from streamact.io.outputs.summary import FeedSummary

    feeds: dict[str, tuple[Engine, FeedSummary]] = {}

    def emit(events: list[Event]) -> None:
        stop.is_patient = True  # what has started must now be ended
        for listener in listeners:
            listener(events)

    for message in reader.messages():
        if stop.is_asked:
            emit([event for engine, _ in feeds.values() for event in engine.close("shutdown")])
            raise click.Abort
        if message.feed not in feeds:
            feeds[message.feed] = new_engine(message.feed), FeedSummary()
        engine, summary = feeds[message.feed]
        try:
            events = engine.push(message)
        except Refusal as error:
            raise Refusal(f"{reader.name(message.feed)}, t={message.t}: {error}") from error
        if notice := engine.take_notice():
            reader.warn(message.feed, notice)
        summary.add_frame(events)
        if events:
            emit(events)
        if states:
            states.add(message, reader.file.block, engine.states())
    lines = []
    for feed, (engine, summary) in feeds.items():
        if summary.has_wrong_time_unit(engine.stats()):
            raise Refusal(f"{reader.name(feed)}: {summary.time_fault} (see --time-unit)")
        events = engine.close()
        summary.add(events)
        emit(events)
        prefix = "" if len(feeds) == 1 else f"{feed}: "
        lines += [prefix + line for line in summary.lines(engine.stats())]
    return lines


@contextmanager
def _delivering(site: Site | None) -> Iterator[Listener]:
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
                if not dispatcher.flush(_DELIVERY_SECONDS):
                    raise Refusal(f"a sink did not take an alert in {_DELIVERY_SECONDS} s")

    with tempfile.TemporaryDirectory() as folder:
        dispatcher = Dispatcher(site.sinks, Path(folder))
        try:
            yield deliver
        finally:
            dispatcher.close(1)
