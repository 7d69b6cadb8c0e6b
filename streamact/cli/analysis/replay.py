"""`streamact replay`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli.signals import Stop
from streamact.cli.track_options import (
    OUTPUT,
    TRACKS,
    Positive,
    guard_outputs,
    replay_options,
    track_options,
)
from streamact.core.errors import Refusal
from streamact.io.options import TrackOptions

if TYPE_CHECKING:
    from streamact.config.site import Site
    from streamact.core.event import Event
    from streamact.io.outputs.records import Take

_DELIVERY_SECONDS = 30


@click.command()
@click.argument("tracks", type=TRACKS)
@click.option(
    "--events", type=OUTPUT, help="JSON Lines.  [default: -, if there is no other output]"
)
@click.option("--states", type=OUTPUT, help="A table with one row for each input row.")
@click.option("--counts", type=OUTPUT, help="A table of every zone's and line's counts.")
@click.option(
    "--interval", type=Positive(), default=60, show_default=True, help="Seconds to a count."
)
@click.option("--visits", type=OUTPUT, help="A table with one row for each person.")
@click.option("--sinks", is_flag=True, help="Deliver alerts to the site's sinks, as if live.")
@replay_options
@track_options
def command(
    tracks: Path,
    events: Path | None,
    states: Path | None,
    counts: Path | None,
    interval: float,
    visits: Path | None,
    sinks: bool,
    model: Path | None,
    routes: Path | None,
    seed: int,
    feed: str | None,
    start_time: str | None,
    options: TrackOptions,
) -> None:
    """Run the engine over a file of tracks, as fast as it can go.

    An output is Parquet if its name ends in .parquet. Otherwise a table is CSV.
    """
    if not any((events, states, counts, visits)):
        events = Path("-")
    guard_outputs(events, states, counts, visits)
    from streamact.io.outputs.records import COUNTS, open_events, open_records, visits_layout
    from streamact.io.outputs.states import open_states
    from streamact.io.reading import read_frames
    from streamact.io.replay import Outputs, Replay

    reader = read_frames(tracks, replace(options.with_model(model), feed=feed))
    if counts and not (reader.site.zones or reader.site.lines):
        click.echo("--counts has nothing to count: give --config, with zones or lines", err=True)
    with Stop() as stop, ExitStack() as stack:
        # Once an event has started, a signal must wait until it has been ended.
        outputs = Outputs([lambda _: setattr(stop, "is_patient", True)])
        if sinks:
            outputs.events.append(stack.enter_context(_delivering(options.site)))
        if events:
            outputs.events.append(stack.enter_context(open_events(events)))
        if states:
            outputs.states = stack.enter_context(open_states(states))
        if counts:
            outputs.counts = stack.enter_context(open_records(counts, COUNTS))
        if visits:
            outputs.visits = stack.enter_context(open_records(visits, visits_layout(reader.site)))
        replay = Replay(reader, outputs, routes, seed, interval, start_time)
        replay.run(lambda: stop.is_asked)
    click.echo("\n".join(replay.summary()), err=True)


@contextmanager
def _delivering(site: Site | None) -> Iterator[Take[Event]]:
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
        dispatcher = Dispatcher(site, Path(folder))
        try:
            yield deliver
        finally:
            dispatcher.close(1)
