"""`streamact report`."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from streamact.cli.track_options import (
    OUTPUT,
    TRACKS,
    guard_outputs,
    replay_options,
    track_options,
)
from streamact.core.errors import Refusal
from streamact.io.options import TrackOptions

if TYPE_CHECKING:
    from streamact.analytics.report.figures import Figures
    from streamact.analytics.tally import Tally
    from streamact.analytics.visits import Visit
    from streamact.config.site import Site
    from streamact.core.event import Event
    from streamact.engine import Engine

_INTERVAL = 5.0  # seconds, the narrowest bar of a chart
_FOR_HISTORY = {"source", "out", "title", "since", "until", "feed", "config", "state_dir"}


@click.command()
@click.argument("source", metavar="[TRACKS_OR_HISTORY]", type=TRACKS, required=False)
@click.option("--out", type=OUTPUT, default="report.html", show_default=True, help="The page.")
@click.option("--title", help="The page's heading.")
@click.option("--state-dir", type=TRACKS, help="A service's state folder, for its history.")
@click.option("--since", metavar="TIME", help="Of history, such as 2027-01-05T08:00.")
@click.option("--until", metavar="TIME", help="The same. Both are in the site's time zone.")
@replay_options
@track_options
def command(
    source: Path | None,
    out: Path,
    title: str | None,
    state_dir: Path | None,
    since: str | None,
    until: str | None,
    model: Path | None,
    routes: Path | None,
    seed: int,
    feed: str | None,
    start_time: str | None,
    options: TrackOptions,
) -> None:
    """Write one self-contained page of figures and pictures.

    It is made from a file of tracks, or from the history of the service that has this --config or
    --state-dir. For history, --feed chooses one feed or scene.
    """
    guard_outputs(out)
    from streamact.analytics.history.schema import FILE_NAME
    from streamact.analytics.report.page import render
    from streamact.core.atomic import replacing

    site = options.engine_site()
    if source and state_dir:
        raise click.UsageError("give either a file of tracks or --state-dir")
    if out.name == FILE_NAME:
        raise Refusal(f"{out} is the name of a service's history: choose another name")
    if source is None or source.suffix == Path(FILE_NAME).suffix or (source / FILE_NAME).exists():
        feeds = _from_history(source or state_dir, site, feed=feed, since=since, until=until)
        name = next(iter(feeds)) if len(feeds) == 1 else "default"
    elif since or until:
        raise click.UsageError("--since and --until are for history, and not for a file of tracks")
    else:
        options = replace(options.with_model(model), feed=feed)
        feeds = _from_tracks(source, options, routes, seed, start_time)
        name = feed or source.stem
    title = title or ("Visitor report" + ("" if name in ("default", "-") else f": {name}"))
    with replacing(out) as file:
        file.write(render(title, feeds, site).encode(errors="replace"))
    if str(out) != "-":
        click.echo(f"wrote {out}", err=True)


def _from_tracks(
    tracks: Path, options: TrackOptions, routes: Path | None, seed: int, start_time: str | None
) -> dict[str, Figures]:
    from streamact.analytics.report.figures import Alert, Figures
    from streamact.analytics.report.heat import HeatMap
    from streamact.analytics.report.wording import Clock
    from streamact.io.reading import read_frames
    from streamact.io.replay import Outputs, Replay

    def add_events(events: list[Event]) -> None:
        for event in events:
            if event.type == "alert" and event.until is not None:
                feeds[event.feed].add_alert(Alert.of(event, event.since, event.until))

    def add_tallies(tallies: list[Tally]) -> None:
        for tally in tallies:
            feeds[tally.feed].add_tally(tally)

    def add_visits(people: list[Visit]) -> None:
        for person in people:
            feeds[person.feed].add_visit(person)

    def after_frame(engine: Engine) -> None:
        if engine.sighting:
            feeds[engine.feed].cover(engine.sighting.t)
            heat[engine.feed].follow(engine.sighting.t, engine.positions)

    reader = read_frames(tracks, options)
    outputs = Outputs([add_events], None, add_tallies, add_visits, after_frame)
    replay = Replay(reader, outputs, routes, seed, _INTERVAL, start_time)
    clock = Clock(reader.site.timezone or UTC, replay.epoch)
    feeds: dict[str, Figures] = defaultdict(lambda: Figures(clock))
    heat: dict[str, HeatMap] = defaultdict(HeatMap)
    replay.run()
    click.echo("\n".join(replay.summary()), err=True)
    for feed, figures in feeds.items():
        figures.heat = heat[feed].drain()
    return feeds


def _from_history(path: Path | None, site: Site, **asked: str | None) -> dict[str, Figures]:
    from dateutil.tz import tzlocal

    from streamact.analytics.history.query import Query
    from streamact.analytics.history.reader import History
    from streamact.analytics.report.figures import figures_from_history
    from streamact.analytics.report.wording import Clock
    from streamact.cli.live.history import history_folder

    context = click.get_current_context()
    for name in context.params.keys() - _FOR_HISTORY:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} is for a file of tracks")
    query, clock = Query.parse(asked, site.timezone), Clock(site.timezone or tzlocal())
    with History(path or history_folder(site, context.params["config"])) as history:
        if not (feeds := figures_from_history(history, query, clock)):
            known = ", ".join(history.feeds()[:20]) or "none"
            raise Refusal(f"the history has nothing for that time and feed (its feeds: {known})")
    return feeds
