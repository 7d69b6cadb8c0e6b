"""What the commands that read tracks have in common."""

import logging
import math
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, TextIO

import click

from streamact.core.errors import Refusal
from streamact.io import formats
from streamact.io.options import ReadOptions, TrackOptions

Command = Callable[..., None]

TRACKS = click.Path(exists=True, allow_dash=True, path_type=Path)
INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)

_LENGTHS = click.Choice(["m", "cm", "mm", "ft", "deg"], case_sensitive=False)
_TIMES = click.Choice(["s", "ms", "us", "ns"], case_sensitive=False)
_STRIDE = click.IntRange(1, 10**6)
_FORMAT_HELP = f"One of {', '.join(formats.NAMES)}.  [default: table, with columns t,id,x,y]"

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Of the sampler."
)
model_option = click.option("--model", type=INPUT, help="An activity model from `streamact fit`.")


class Positive(click.FloatRange):
    """click's own range lets NaN through."""

    name = "number"

    def __init__(self, below: float | None = None) -> None:
        super().__init__(0, below, min_open=True, max_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number


def format_options(function: Command) -> Command:
    """Add the options that describe a format. The command receives `reading: ReadOptions`."""

    @click.option("--format", default="table", metavar="NAME", help=_FORMAT_HELP)
    @click.option("--fps", type=Positive(), help="The frame rate, if the source counts frames.")
    @click.option("--columns", metavar="t=NAME,...", multiple=True, help="A table's own headings.")
    @click.option("--unit", type=_LENGTHS, help="Of x and y.  [default: m]")
    @click.option("--time-unit", type=_TIMES, help="Of t, where it is a number.  [default: s]")
    @click.option("--image-size", metavar="WxH", help="The picture's size in pixels.")
    @click.option("--vid-stride", type=_STRIDE, default=1, help="N, if it counts every Nth frame.")
    @wraps(function)
    def with_format(
        format: str,
        fps: float | None,
        columns: tuple[str, ...],
        unit: str | None,
        time_unit: str | None,
        image_size: str | None,
        vid_stride: int,
        **others: Any,
    ) -> None:
        _show_warnings()
        name, size = formats.format_name(format), _image_size(image_size)
        if columns and name not in ("table", "supervision"):
            raise click.UsageError(f"--columns names a table's headings, and {name} has none")
        reading = ReadOptions(name, fps, _columns(columns), unit, time_unit, size, vid_stride)
        function(reading=reading, **others)

    return with_format


def track_options(function: Command) -> Command:
    """Add all options for reading frames. The command receives `options: TrackOptions`.

    Among them is --config, which arrives loaded as `options.site`.
    """

    @format_options
    @click.option("--config", type=INPUT, help="The site file.")
    @click.option("--scale", type=Positive(), help="Metres per pixel, for a view from above.")
    @click.option("--homography", type=INPUT, help="A text file with the 3x3 matrix to metres.")
    @click.option("--classes", metavar="NAME,...", help="Classes to follow.  [default: people]")
    @click.option("--min-score", type=Positive(), help="Skip rows with a lower score.")
    @wraps(function)
    def with_tracks(
        reading: ReadOptions,
        config: Path | None,
        scale: float | None,
        homography: Path | None,
        classes: str | None,
        min_score: float | None,
        **others: Any,
    ) -> None:
        from streamact.config.site import Site, load_site

        overrides: dict[str, Any] = {}
        if scale and homography:
            raise click.UsageError("--scale and --homography each map pixels to metres: keep one")
        if scale or homography:
            from streamact.tools.calibration.survey import read_homography

            matrix = read_homography(homography) if homography else None
            overrides = {"scale": scale, "homography": matrix, "points": None}
        if classes:
            overrides["classes"] = tuple(classes.split(","))
        if min_score:
            overrides["min_score"] = min_score
        site = load_site(config) if config else Site()
        function(options=TrackOptions(reading, site, overrides), **others)

    return with_tracks


def replay_options(function: Command) -> Command:
    """Add the options of a run of the engine, beside those of `track_options`."""
    start = "When a feed that counts from zero began, such as 2026-03-01T22:00, in the site's zone."
    for option in (
        click.option("--start-time", metavar="TIME", help=start),
        click.option("--feed", metavar="NAME", help="The feed's name, for rows that give none."),
        seed_option,
        model_option,
        click.option("--routes", type=INPUT, help="A model from `streamact train`."),
    ):
        function = option(function)
    return function


def guard_outputs(*outputs: Path | None) -> None:
    """Refuse outputs that are each other, or any existing path given to the running command."""
    context = click.get_current_context()
    given = [
        context.params.get(param.name or "")
        for param in context.command.params
        if isinstance(param.type, click.Path) and param.type.exists
    ]
    inputs = [Path(path) for path in given if isinstance(path, Path | str)]
    named = [path for path in outputs if path is not None]
    for number, output in enumerate(named):
        if source := _overwritten(output, inputs):
            name = "standard output" if str(output) == "-" else output
            raise Refusal(f"{name} would overwrite the input {source}: choose another name")
        for other in named[:number]:
            if os.path.realpath(other) == os.path.realpath(output) != os.devnull:
                raise Refusal(f"two outputs would both go to {output}: choose another name")


def _overwritten(output: Path, inputs: Iterable[Path]) -> Path | None:
    target = _status(output, sys.stdout)
    if target is None or not stat.S_ISREG(target.st_mode):
        return None
    for source in inputs:
        if source.is_dir():
            if output.suffix == ".txt" and source.resolve() in output.resolve().parents:
                return source
        elif (own := _status(source, sys.stdin)) and os.path.samestat(own, target):
            return source
    return None


def _status(path: Path, stream: TextIO) -> os.stat_result | None:
    """Return a file's status if it exists. `-` stands for the stream."""
    try:
        return os.fstat(stream.fileno()) if str(path) == "-" else path.stat()
    except OSError:
        return None


def _columns(values: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.partition("=") for value in values for pair in value.split(",")]
    if not all(role.strip() and name.strip() for role, _, name in pairs):
        raise click.UsageError("--columns looks like t=Time,id=Track")
    return {role.strip().casefold(): name for role, _, name in pairs}


def _image_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (size := re.fullmatch(r"([1-9]\d{0,5})[xX,]([1-9]\d{0,5})", text)):
        raise click.UsageError("--image-size looks like 1920x1080")
    return int(size[1]), int(size[2])


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


def _show_warnings() -> None:
    """Print the readers' warnings as plain lines on standard error."""
    log = logging.getLogger("streamact.io")
    log.handlers, log.propagate = [_Echo()], False
