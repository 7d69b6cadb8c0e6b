"""`streamact train`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli.track_options import INPUT, TRACKS, Positive, guard_outputs, track_options
from streamact.core.errors import Refusal
from streamact.core.frame import TrackId
from streamact.io.options import TrackOptions

if TYPE_CHECKING:
    from streamact.config.rules import Zone
    from streamact.routes.training.journeys import Journeys

FILE = click.Path(dir_okay=False, path_type=Path)
PICTURES = (".png", ".svg")


@click.command()
@click.argument("tracks", type=TRACKS)
@click.option("--labels", type=INPUT, help="A table of id,label.  [default: discover the routes]")
@click.option("--out", type=FILE, required=True, help="The route model to write.")
@click.option("--update", type=INPUT, help="A route model to add these tracks to.")
@click.option(
    "--half-life",
    type=Positive(),
    default=100.0,
    show_default=True,
    help="With --update, the hours of new tracks after which old ones count for half.",
)
@click.option("--save-labels", type=FILE, help="Write the id,label of each track learned from.")
@click.option(
    "--flows",
    type=FILE,
    multiple=True,
    help="Write the flows between the site's zones as a table, or draw them as a .png or .svg.",
)
@click.option(
    "--alerts-per-hour",
    type=Positive(),
    help="How many tracks an hour may be called unusual.  [default: 1, and at most 1% of them]",
)
@click.option(
    "--false-alarms", type=Positive(), help="The share of ordinary tracks that may be called so."
)
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Of splits and restarts."
)
@track_options
def command(
    tracks: Path,
    labels: Path | None,
    out: Path,
    update: Path | None,
    half_life: float,
    save_labels: Path | None,
    flows: tuple[Path, ...],
    alerts_per_hour: float | None,
    false_alarms: float | None,
    seed: int,
    options: TrackOptions,
) -> None:
    """Learn a site's routes from recorded tracks, with or without labels."""
    guard_outputs(out, save_labels, *flows)
    for path in filter(None, (out, save_labels, *flows)):
        if not path.parent.is_dir():  # said now, not after the work
            raise click.UsageError(f"{path}: there is no folder {path.parent}")
    if any(path.suffix.lower() in PICTURES for path in flows) and not find_spec("matplotlib"):
        raise Refusal("a picture needs matplotlib: install streamact with its extra, as '.[plot]'")
    import polars as pl
    from tqdm import tqdm

    from streamact.io.outputs.tables import save_table
    from streamact.io.tables.labels import read_labels
    from streamact.routes.store import load_routes, save_routes
    from streamact.routes.training.train import train_routes

    known, earlier = read_labels(labels) if labels else {}, load_routes(update) if update else None
    (journeys, track_of), zones = _read_journeys(tracks, options, known)
    if flows and not zones:
        raise Refusal("--flows needs zones: give --config a site file that has some for this feed")
    with tqdm(desc="Training", unit="fit", disable=None, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        training = train_routes(
            journeys,
            {track_of.get(id, id): label for id, label in known.items()} if labels else None,
            seed,
            progress,
            false_alarms,
            alerts_per_hour=alerts_per_hour,
            zones=zones,
            update=earlier,
            half_life=half_life,
        )
    save_routes(training.model, out)
    if save_labels:
        learned = training.labels
        found = {str(id): learned[key] for id, key in track_of.items() if key in learned}
        save_table(save_labels, pl.DataFrame({"id": list(found), "label": list(found.values())}))
    for path in flows:
        _save_flows(training.report.flows, zones, path)
    click.echo(training.report)


def _read_journeys(
    path: Path, options: TrackOptions, labels: dict[TrackId, str]
) -> tuple[Journeys, list[Zone]]:
    """Follow people as the engine does. With several feeds, an id is given as "FEED/ID"."""
    from streamact.config.rules import Zone
    from streamact.io.reading import read_frames
    from streamact.routes.training.journeys import Journeys, gather
    from streamact.tracking.stage import sightings

    site, scenes = options.engine_site(), defaultdict(list)
    for feed, _, message in read_frames(path, options):
        scenes[site.scene_of(feed)].append(message)
    journeys = Journeys({}, {})
    for scene, messages in scenes.items():
        prefix = f"{scene}/" if len(scenes) > 1 and not site.cameras_of(scene) else ""
        own = gather(sightings(messages, site, scene), labels, prefix)
        journeys.tracks.update(own.tracks)
        journeys.track_of.update(own.track_of)
    places = {place.name: place for scene in scenes for place in site.places_for(scene)}
    return journeys, [place for place in places.values() if isinstance(place, Zone)]


def _save_flows(flows: Counter[tuple[str, str]], zones: Sequence[Zone], path: Path) -> None:
    if path.suffix.lower() in PICTURES:
        from streamact.tools.plotting.flows import draw_flows
        from streamact.tools.plotting.style import save

        save(lambda: draw_flows(flows, zones), path)
    else:
        import polars as pl

        from streamact.io.outputs.tables import save_table

        rows = [(*ends, number) for ends, number in flows.most_common()]
        save_table(path, pl.DataFrame(rows, ["from", "to", "journeys"], orient="row"))
