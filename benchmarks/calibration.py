"""How well `calibrate` measures distances between neighbours.

python -m benchmarks.calibration                                # simulated cameras
python -m benchmarks.calibration 25 640 480 GT.txt [TRACKER.txt]
python -m benchmarks.calibration 768 576 TRACKS.csv SITE.toml   # judged by the site's homography

GT.txt is a MOT15 file that has world positions. The camera is fitted to each file's boxes in turn.
"""

import math
import sys
from collections.abc import Iterable

import numpy as np

from streamact.config.feeds import FeedSettings
from streamact.config.site import load_site
from streamact.core.arrays import Floats
from streamact.core.geometry.homography import to_ground
from streamact.core.message import Message
from streamact.io.files import TrackFile
from streamact.io.options import ReadOptions
from streamact.simulation import simulate
from streamact.tools.calibration.boxes import box_tracks
from streamact.tools.calibration.camera import Camera
from streamact.tools.calibration.estimate import KnownDistance, estimate_camera

SIZE = (1920, 1080)
CAMERAS = [(20, 6, 3), (40, 12, 4), (60, 20, 5), (90, 35, 6), (75, 50, 12)]  # view, tilt, height


def feet_of(boxes: Floats) -> Floats:
    return np.column_stack([boxes[:, ::2].mean(axis=1), boxes[:, 3]])


def neighbour_error(homography: Floats, messages: Iterable[Message]) -> float:
    """Return the median relative error of the distance from each person to the nearest other."""
    errors = []
    for message in messages:
        if len(message.ids) > 1 and message.boxes is not None and message.xy is not None:
            found, _ = to_ground(homography, feet_of(message.boxes))
            true = np.linalg.norm(message.xy[:, None] - message.xy, axis=2)
            np.fill_diagonal(true, np.inf)
            measured = np.linalg.norm(found - found[true.argmin(axis=1)], axis=1)
            errors.append(np.abs(measured / true.min(axis=1) - 1))
    return float(np.median(np.concatenate(errors)))


def filmed(camera: Camera, seed: int) -> list[Message]:
    """Film the simulated lobby, with people of different heights and boxes that jitter."""
    rng = np.random.default_rng(seed)
    frames = list(simulate("lobby", seed, fps=10, noise=0).frames())
    heights = rng.normal(1.7, 0.1, 10_000)
    aim = camera.height / math.tan(camera.tilt)
    shift = [0, aim] - np.concatenate([np.asarray(frame.xy) for frame in frames]).mean(axis=0)
    messages = []
    for frame in frames:
        ids, xy = np.asarray(frame.ids), np.asarray(frame.xy) + shift
        feet, head = (
            np.column_stack([xy, z, np.ones(len(ids))]) @ camera.projection().T
            for z in (np.zeros(len(ids)), heights[ids])
        )
        (u, bottom), top = feet[:, :2].T / feet[:, 2], head[:, 1] / head[:, 2]
        tall = bottom - top
        boxes = np.column_stack([u - tall / 6, top, u + tall / 6, bottom])
        boxes += rng.normal(0, 0.015, boxes.shape) * tall[:, None]
        seen = (feet[:, 2] > 0) & (boxes > 0).all(axis=1) & (boxes[:, 2:] < SIZE).all(axis=1)
        messages.append(Message(frame.t, ids[seen], xy[seen], boxes[seen]))
    return messages


def report(name: str, seen: list[Message], messages: list[Message], size: tuple[int, int]) -> None:
    """Fit to the boxes that were `seen`, and judge by the messages that have true positions."""
    tracks = box_tracks(seen, FeedSettings())
    found = estimate_camera(tracks, size)
    known = estimate_camera(tracks, size, distance=near_to_far(messages))
    print(
        f"{name}: distances off by {neighbour_error(found.camera.homography(), messages):.1%}, "
        f"and {found.error:.0%} expected; with a known distance by "
        f"{neighbour_error(known.camera.homography(), messages):.1%}, "
        f"and {known.error:.0%} expected"
    )


def near_to_far(messages: list[Message]) -> KnownDistance:
    """Measure between the feet that are a tenth and nine tenths of the way down the picture."""
    boxes = np.concatenate([m.boxes for m in messages if m.boxes is not None])
    xy = np.concatenate([m.xy for m in messages if m.xy is not None])
    ends = np.argsort(boxes[:, 3])[[len(xy) // 10, -len(xy) // 10]]
    return KnownDistance(feet_of(boxes[ends]), math.dist(*xy[ends]))


if __name__ == "__main__":
    if sys.argv[-1].endswith(".toml"):
        width, height, path, site = sys.argv[1:]
        ground, film = load_site(site).feeds["default"].ground(), list(TrackFile(path))
        for message in film:
            assert ground is not None and message.boxes is not None
            message.xy, _ = to_ground(ground, feet_of(message.boxes))
        report(path, film, film, (int(width), int(height)))
    elif len(sys.argv) > 1:
        fps, width, height, *paths = sys.argv[1:]
        files = [list(TrackFile(path, ReadOptions("mot", float(fps)))) for path in paths]
        for path, seen in zip(paths, files, strict=True):
            report(path, seen, files[0], (int(width), int(height)))
    else:
        for seed, (view, tilt, metres) in enumerate(CAMERAS):
            focal = SIZE[0] / 2 / math.tan(math.radians(view) / 2)
            camera = Camera(SIZE, focal, math.radians(tilt), 0.01, metres)
            film = filmed(camera, seed)
            report(f"view {view}, tilt {tilt}, {metres} m up", film, film, SIZE)
