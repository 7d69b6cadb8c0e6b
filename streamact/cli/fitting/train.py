"""`streamact train`."""

from pathlib import Path

import click

from streamact.cli.track_options import INPUT, TRACKS, Positive, guard_outputs, track_options
from streamact.core.frame import TrackId
from streamact.io.options import TrackOptions

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("tracks", type=TRACKS)
@click.option("--labels", type=INPUT, help="A table of id,label.  [default: discover the routes]")
@click.option("--out", type=FILE, required=True, help="The route model to write.")
@click.option("--save-labels", type=FILE, help="Write the id,label of each track learned from.")
@click.option(
    "--false-alarms",
    type=Positive(),
    default=0.01,
    show_default=True,
    help="The share of ordinary tracks that may be called unusual.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Of splits and restarts."
)
@track_options
def command(
    tracks: Path,
    labels: Path | None,
    out: Path,
    save_labels: Path | None,
    false_alarms: float,
    seed: int,
    options: TrackOptions,
) -> None:
    """Learn a site's routes from recorded tracks, with or without labels."""
    guard_outputs(out, save_labels)
    for path in filter(None, (out, save_labels)):
        if not path.parent.is_dir():  # said now, not after the work
            raise click.UsageError(f"{path}: there is no folder {path.parent}")
    from tqdm import tqdm

    from streamact.io import read_labels, read_tracks
    from streamact.routes.store import save_routes
    from streamact.routes.training.train import train_routes

    known = read_labels(labels) if labels else None
    recorded = read_tracks(tracks, options)
    with tqdm(desc="Training", unit="fit", disable=None, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        training = train_routes(recorded, known, seed, progress, false_alarms)
    save_routes(training.model, out)
    if save_labels:
        _write_labels(training.labels, save_labels)
    click.echo(training.report)


def _write_labels(labels: dict[TrackId, str], path: Path) -> None:
    import polars as pl

    from streamact.core.atomic import replacing
    from streamact.io.outputs.tables import write_table

    with replacing(path) as file:
        write_table(file, pl.DataFrame({"id": map(str, labels), "label": labels.values()}))
