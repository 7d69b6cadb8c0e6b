"""`streamact calibrate`."""

import json
import math
import tomllib
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli.track_options import (
    INPUT,
    OUTPUT,
    TRACKS,
    Positive,
    guard_outputs,
    track_options,
)
from streamact.core.errors import Refusal
from streamact.io.options import TrackOptions

if TYPE_CHECKING:
    from streamact.core.arrays import Floats

_FEW_WALKERS = 5
_POOR_FIT = 0.15


@click.command()
@click.argument("tracks", type=TRACKS, required=False)
@click.option("--points", type=INPUT, help="In place of tracks, a table of pairs: u,v,x,y.")
@click.option("--out", type=OUTPUT, default="-", help="A site file to write.  [default: -]")
@click.option("--feed", metavar="NAME", help="The feed to calibrate.  [default: the first]")
@click.option("--fov", type=Positive(below=170), help="Horizontal field of view, in degrees.")
@click.option("--person-height", type=Positive(), default=1.7, show_default=True, help="Metres.")
@track_options
def command(
    tracks: Path | None,
    points: Path | None,
    out: Path,
    feed: str | None,
    fov: float | None,
    person_height: float,
    options: TrackOptions,
) -> None:
    """Find a camera's ground plane from people's boxes, and write it as a site file's section."""
    guard_outputs(out)
    from streamact.core.atomic import replacing

    if tracks and not points:
        feed, matrix, remarks = _from_boxes(tracks, options, feed, fov, person_height)
    elif points and not tracks:
        matrix, remarks = _from_points(points)
    else:
        raise click.UsageError("give either TRACKS or --points")
    name = feed or "default"
    _keep_site_file(out, name)
    key = name if name.isascii() and name.isalnum() else json.dumps(name, ensure_ascii=False)
    rows = "".join(f"    [{', '.join(f'{v:.12g}' for v in row)}],\n" for row in matrix)
    with replacing(out) as file:
        file.write(f"[feeds.{key}]\nhomography = [\n{rows}]\n".encode())
    click.echo("\n".join(remarks), err=True)


def _from_boxes(
    path: Path, options: TrackOptions, feed: str | None, fov: float | None, person_height: float
) -> tuple[str, Floats, list[str]]:
    from streamact.io.files import TrackFile
    from streamact.tools.calibration.boxes import box_tracks
    from streamact.tools.calibration.camera import estimate_camera

    messages = iter(TrackFile(path, options.reading))
    first = next(messages)
    feed = feed or first.feed
    own = (m for m in chain([first], messages) if m.feed in (feed, "default"))
    tracks = box_tracks(own, options.feed_settings(feed))
    if not tracks:
        raise Refusal(f"{path}: the feed {feed!r} has no tracked people")
    size, remarks = options.reading.image_size, []
    if size is None:
        right, bottom = (max(track[:, edge].max() for track in tracks) for edge in (3, 4))
        size = max(round(right), 1), max(round(bottom), round(right * 9 / 16), 1)
        remarks.append(
            f"The picture is taken to be {size[0]}x{size[1]}, from its boxes: see --image-size."
        )
    camera, used, walkers, error = estimate_camera(tracks, size, fov, person_height)
    remarks.append(
        f"From {used} tracks, {walkers} of them walking: the camera is {camera.height:.1f} m up, "
        f"looks {math.degrees(camera.tilt):.0f} degrees down and sees {camera.field_of_view:.0f} "
        f"degrees across. Box heights fit within {error:.0%}."
    )
    if error > _POOR_FIT:
        remarks.append(
            "That fit is poor: the ground may not be flat, or the boxes not whole people."
        )
    if walkers < _FEW_WALKERS and fov is None:
        remarks.append("With so few walkers, depth is uncertain: record for longer, or give --fov.")
    return feed, camera.homography(), remarks


def _from_points(path: Path) -> tuple[Floats, list[str]]:
    import numpy as np

    from streamact.core.homography import fit_homography, to_ground
    from streamact.tools.calibration.survey import read_point_pairs

    pixels, metres = read_point_pairs(path)
    matrix = fit_homography(pixels, metres)
    worst = np.linalg.norm(to_ground(matrix, pixels)[0] - metres, axis=1).max()
    if len(pixels) > 4:
        return matrix, [f"From {len(pixels)} pairs; the worst is {worst:.2f} m off."]
    return matrix, ["Four pairs always fit exactly: a fifth would show whether they are right."]


def _keep_site_file(out: Path, feed: str) -> None:
    """Refuse to replace a file that holds more than this feed's earlier calibration."""
    if not out.is_file() or not out.stat().st_size:
        return
    with suppress(ValueError, LookupError, TypeError):
        site = tomllib.loads(out.read_text("utf-8-sig"))
        if site == {"feeds": {feed: {"homography": site["feeds"][feed]["homography"]}}}:
            return
    raise Refusal(f"{out} holds other settings: print the section and add it to that file")
