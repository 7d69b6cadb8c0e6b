"""`streamact plot`."""

import zipfile
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import click

from streamact.cli.track_options import TRACKS, guard_outputs, seed_option, track_options
from streamact.core.errors import Refusal
from streamact.io.options import TrackOptions


@click.command()
@click.argument("source", metavar="TRACKS_OR_MODEL", type=TRACKS)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A .png or .svg file.")
@click.option("--start", type=float, help="Show a recording from this time on its own clock.")
@click.option("--end", type=float, help="Show it up to this time.")
@click.option("--feed", help="Which feed, if the recording has several.")
@seed_option
@track_options
def command(
    source: Path,
    out: Path,
    start: float | None,
    end: float | None,
    feed: str | None,
    seed: int,
    options: TrackOptions,
) -> None:
    """Draw a recording's tracks and activity tree, or a route model's fields."""
    guard_outputs(out)
    if out.suffix.lower() not in (".png", ".svg"):
        raise Refusal(f"--out must end in .png or .svg, unlike {out}")
    if not find_spec("matplotlib"):
        raise Refusal("plot needs matplotlib: install streamact with its extra, as '.[plot]'")
    if source.suffix.lower() == ".routes" or (source.is_file() and zipfile.is_zipfile(source)):
        if (start, end, feed) != (None, None, None):
            raise Refusal("--start, --end and --feed are for recordings, not for a route model")
        _plot_routes(source, out)
    else:
        _plot_recording(source, out, start, end, feed, seed, options)


def _plot_routes(source: Path, out: Path) -> None:
    from streamact.routes.store import load_routes
    from streamact.tools.plotting.routes import draw_routes
    from streamact.tools.plotting.style import clipped, save

    model = load_routes(source)
    save(lambda: draw_routes(model, clipped(source.name, 50)), out)


def _plot_recording(
    source: Path,
    out: Path,
    start: float | None,
    end: float | None,
    feed: str | None,
    seed: int,
    options: TrackOptions,
) -> None:
    from tqdm import tqdm

    from streamact.hindsight import explain
    from streamact.io.reading import read_frames, tracks_of
    from streamact.tools.plotting.layout import Window
    from streamact.tools.plotting.recording import choose_window, draw_recording
    from streamact.tools.plotting.style import clipped, save

    readings = list(read_frames(source, options))
    site = options.engine_site()
    feeds = sorted({site.scene_of(reading.feed) for reading in readings})
    if len(feeds) > 1 if feed is None else feed not in feeds:
        raise Refusal(f"{source}: choose a feed with --feed, one of {feeds[:20]}")
    readings = [reading for reading in readings if feed in (None, site.scene_of(reading.feed))]
    frames = (reading.message for reading in readings)
    progress = tqdm(frames, "explaining", len(readings), unit="frame", leave=False, disable=None)
    explanation = explain(progress, site, seed, feed or feeds[0])
    told = zip(readings, explanation.states, strict=True)
    # The engine passes over late, repeated and stray frames, and so does the picture.
    readings = [reading for reading, state in told if any(state["gait"])]
    times = [reading.frame.t for reading in readings]
    if not times:
        raise Refusal(f"{source}: no person is in view for long enough to draw")
    for before, after in pairwise(times):
        if after < before:
            cause = f"its clock goes back from {before:.15g} to {after:.15g}"
            raise Refusal(f"{source}: {cause}, so it has no single timeline")
    tree, tracks, whole = explanation.tree, tracks_of(readings), Window(times[0], times[-1])
    window = choose_window(tree, whole, start, end)
    if not window.start < window.end:
        raise Refusal(f"no time is left to show: {source} runs {_span(*whole)}")
    if window != whole and None in (start, end):
        click.echo(f"showing {_span(*window)} of {_span(*whole)}: see --start and --end", err=True)
    save(lambda: draw_recording(tree, tracks, window, clipped(source.name, 50)), out)


def _span(start: float, end: float) -> str:
    return f"t={start:.1f} to {end:.1f}"
