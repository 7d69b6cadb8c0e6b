"""`streamact plot`."""

import math
import zipfile
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli.track_options import TRACKS, guard_outputs, seed_option, track_options
from streamact.core.errors import Refusal
from streamact.io.options import TrackOptions

if TYPE_CHECKING:
    from streamact.core.message import Message
    from streamact.io.reading import FrameReader
    from streamact.tools.plotting.layout import Window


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
    from streamact.tools.plotting.recording import choose_window, draw_recording, needed_for
    from streamact.tools.plotting.style import clipped, save

    reader = read_frames(source, options)
    scene, messages, whole = _excerpt(reader, feed, needed_for(start, end))
    readings = list(reader.on_the_ground(messages))
    progress = tqdm(messages, "explaining", unit="frame", leave=False, disable=None)
    explanation = explain(progress, reader.site, seed, scene)
    told = zip(readings, explanation.states, strict=True)
    # The engine passes over late, repeated and stray frames, and so does the picture.
    readings = [reading for reading, state in told if any(state["gait"])]
    if not readings:
        raise Refusal(f"{source} runs {_span(*whole)}, with nobody to draw in the time asked for")
    for before, after in pairwise(r.frame.t for r in readings if r.feed == readings[0].feed):
        if after < before:
            cause = f"its clock goes back from {before:.15g} to {after:.15g}"
            raise Refusal(f"{source}: {cause}, so it has no single timeline")
    tree, tracks = explanation.tree, tracks_of(readings)
    seen = Window(readings[0].frame.t, readings[-1].frame.t)
    window = choose_window(tree, seen, start, end)
    if not window.start < window.end:
        raise Refusal(f"no time is left to show: {source} runs {_span(*whole)}")
    if window != seen and None in (start, end):
        click.echo(f"showing {_span(*window)} of {_span(*whole)}: see --start and --end", err=True)
    save(lambda: draw_recording(tree, tracks, window, clipped(source.name, 50)), out)


def _excerpt(
    reader: FrameReader, feed: str | None, wanted: Window
) -> tuple[str, list[Message], Window]:
    """Return a feed's or scene's name, its messages in the wanted time, and all its time."""
    from streamact.config.feeds import settings_for
    from streamact.core.message import SECONDS, folded
    from streamact.tools.plotting.layout import Window

    scene_of = cache(reader.site.scene_of)
    per_second = cache(lambda feed: SECONDS[settings_for(reader.site.feeds, feed).time_unit])
    chosen = cache(lambda name: feed is None or folded(scene_of(name)) == folded(scene_of(feed)))
    scenes, messages, first, last = set(), [], math.inf, -math.inf
    for message in reader.messages():
        scenes.add(scene_of(message.feed))
        if chosen(message.feed):
            t = message.t / per_second(message.feed)
            first, last = min(first, t), max(last, t)
            if wanted.start <= t <= wanted.end:
                messages.append(message)
    if len(found := [*filter(chosen, scenes)]) != 1:
        names = sorted(scenes)[:20]
        raise Refusal(f"{reader.file.name}: choose a feed with --feed, one of {names}")
    return found[0], messages, Window(first, last)


def _span(start: float, end: float) -> str:
    return f"t={start:.1f} to {end:.1f}"
