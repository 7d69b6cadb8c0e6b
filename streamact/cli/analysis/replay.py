"""`streamact replay`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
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
    from streamact.io.outputs.records import Take

_DELIVERY_SECONDS = 30


@click.command()
@click.argument("tracks", type=TRACKS)
@click.option("--events", type=OUTPUT, help="JSON Lines.  [default: -, unless --states is given]")
@click.option("--states", type=OUTPUT, help="A table with one row for each input row.")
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
    from streamact.io.outputs.records import open_events
    from streamact.io.outputs.states import open_states
    from streamact.io.reading import read_frames
    from streamact.io.replay import Outputs, Replay

    announce_compiling()
    model = None
    if routes:
        from streamact.routes.store import load_routes

        model = load_routes(routes)
    with Stop() as stop, ExitStack() as stack:
        # Once an event has started, a signal must wait until it has been ended.
        outputs = Outputs([lambda _: setattr(stop, "is_patient", True)])
        if sinks:
            outputs.events.append(stack.enter_context(_delivering(options.site)))
        if events:
            outputs.events.append(stack.enter_context(open_events(events)))
        if states:
            outputs.states = stack.enter_context(open_states(states))
        replay = Replay(read_frames(tracks, replace(options, feed=feed)), outputs, model, seed)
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
