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
    from streamact.tools.calibration.estimate import KnownDistance

_POOR_FIT = 0.15  # the median misfit of a box's height; real trackers have 3 to 7%
_WORST_ERROR = 0.25  # Companions and strangers differ by about this share of their distance.
_DISTANCE_HELP = "Two pixels on the ground and the metres between them, to fix the scale."


@click.command()
@click.argument("tracks", type=TRACKS, required=False)
@click.option("--points", type=INPUT, help="In place of tracks, a table of pairs: u,v,x,y.")
@click.option("--out", type=OUTPUT, default="-", help="A site file to write.  [default: -]")
@click.option("--feed", metavar="NAME", help="The feed to calibrate.  [default: the first]")
@click.option("--fov", type=Positive(below=170), help="Horizontal field of view, in degrees.")
@click.option("--person-height", type=Positive(), default=1.7, show_default=True, help="Metres.")
@click.option("--distance", metavar="U,V,U,V,METRES", help=_DISTANCE_HELP)
@track_options
def command(
    tracks: Path | None,
    points: Path | None,
    out: Path,
    feed: str | None,
    fov: float | None,
    person_height: float,
    distance: str | None,
    options: TrackOptions,
) -> None:
    """Find a camera's ground plane from people's boxes, and write it as a site file's section."""
    guard_outputs(out)
    from streamact.core.atomic import replacing

    if tracks and not points:
        feed, matrix, remarks = _from_boxes(tracks, options, feed, fov, person_height, distance)
    elif points and not tracks and not distance:
        matrix, remarks = _from_points(points)
    else:
        raise click.UsageError("give either TRACKS, with or without --distance, or --points")
    name = feed or "default"
    _keep_site_file(out, name)
    key = name if name.isascii() and name.isalnum() else json.dumps(name, ensure_ascii=False)
    rows = "".join(f"    [{', '.join(f'{v:.12g}' for v in row)}],\n" for row in matrix)
    with replacing(out) as file:
        file.write(f"[feeds.{key}]\nhomography = [\n{rows}]\n".encode())
    click.echo("\n".join(remarks), err=True)


def _from_boxes(
    path: Path,
    options: TrackOptions,
    feed: str | None,
    fov: float | None,
    person_height: float,
    distance: str | None,
) -> tuple[str, Floats, list[str]]:
    from streamact.io.files import TrackFile
    from streamact.tools.calibration.boxes import box_tracks
    from streamact.tools.calibration.estimate import estimate_camera

    known = _known_distance(distance) if distance else None
    messages = iter(TrackFile(path, options.reading, feed))
    first = next(messages)
    feed = feed or first.feed
    own = (m for m in chain([first], messages) if m.feed == feed)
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
    camera, used, walkers, misfit, error = estimate_camera(tracks, size, fov, person_height, known)
    if misfit > _POOR_FIT:
        raise Refusal(
            f"{path}: no camera fits the boxes, whose heights are {misfit:.0%} off: the ground may "
            "not be flat, or the boxes not whole people; give --points"
        )
    if error > _WORST_ERROR:
        raise Refusal(
            f"{path}: with {walkers} clear walkers, distances would be {error:.0%} off: record for "
            "longer, or give --fov, --points or a --distance that leads away from the camera"
        )
    remarks.append(
        f"From {used} tracks, {walkers} of them walking: the camera is {camera.height:.1f} m up, "
        f"looks {math.degrees(camera.tilt):.0f} degrees down and sees {camera.field_of_view:.0f} "
        f"degrees across. Box heights fit within {misfit:.0%}."
    )
    better = "" if known else " A known --distance would lessen that."
    remarks.append(f"Expect an error of about {error:.0%} in distances.{better}")
    return feed, camera.homography(), remarks


def _known_distance(text: str) -> KnownDistance:
    import numpy as np

    from streamact.tools.calibration.estimate import KnownDistance

    with suppress(ValueError):
        *ends, metres = np.asarray_chkfinite(text.split(","), float)
        pixels = np.reshape(ends, (2, 2))
        if metres > 0 and math.dist(*pixels) >= 1:
            return KnownDistance(pixels, float(metres))
    raise click.UsageError("--distance looks like 310,980,640,415,12.5")


def _from_points(path: Path) -> tuple[Floats, list[str]]:
    import numpy as np

    from streamact.core.geometry.homography import fit_homography, to_ground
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
