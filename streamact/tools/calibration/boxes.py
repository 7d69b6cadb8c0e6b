"""Gathers people's pixel boxes into tracks, to calibrate from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamact.config.feeds import FeedSettings
from streamact.core.arrays import Floats, Ints
from streamact.core.errors import Refusal
from streamact.core.frame import TrackId
from streamact.core.message import Message
from streamact.tracking.ground.intake import Intake
from streamact.tracking.tracks.ids import track_id

STRIDE_SECONDS = 1.0  # Boxes are averaged over this long, to still their jitter.

_MOST_BOXES = 500_000  # far more than a fit can use
_MOST_TRACKS = 500
_MOST_STRIDES = 30  # of one track
_EDGE_PIXELS = 2.0


class Strides(NamedTuple):
    """Each track's boxes, averaged over one stride after another."""

    track: Ints
    t: Floats
    feet: Floats  # (n, 2) pixels
    height: Floats  # pixels


def box_tracks(messages: Iterable[Message], settings: FeedSettings) -> list[Floats]:
    """Return each person's rows of `t, left, top, right, bottom`, in time order."""
    unmapped = {"scale": 1.0, "homography": None, "points": None, "classes": None}
    intake = Intake(settings.model_copy(update=unmapped))
    rows: dict[TrackId, list[list[float]]] = defaultdict(list)
    count = 0
    for message in messages:
        if message.boxes is None:
            if len(message.ids):
                raise Refusal(
                    "the tracks have positions but no boxes, whose heights are needed: "
                    "name a box's columns with --columns, or give --points"
                )
            continue
        frame = intake.rows(message)
        boxes = message.boxes if frame.kept is None else message.boxes[frame.kept]
        for given, box in zip(frame.ids, boxes.tolist(), strict=True):
            if not isinstance(given, list | dict | bytes) and (id := track_id(given)) is not None:
                rows[id].append([frame.t, *box])
        if (count := count + len(boxes)) > _MOST_BOXES:
            break
    tracks = (np.array(track) for track in rows.values())
    finite = (track[np.isfinite(track).all(axis=1)] for track in tracks)
    return [track[np.argsort(track[:, 0])] for track in finite if len(track)]


def strides_of(tracks: Sequence[Floats], size: tuple[float, float]) -> Strides:
    rows: list[Floats] = []
    for track in tracks[:: len(tracks) // _MOST_TRACKS + 1]:
        t, left, top, right, bottom = track.T
        # A box that the picture's edge has cut is not a person's height.
        margin = np.minimum.reduce([left, top, size[0] - right, size[1] - bottom])
        whole = (margin > _EDGE_PIXELS) & (bottom > top)
        values = np.column_stack([t, (left + right) / 2, bottom, bottom - top])[whole]
        if len(values):
            stride = (values[:, 0] - values[0, 0]) // STRIDE_SECONDS
            parts = np.split(values, np.flatnonzero(np.diff(stride)) + 1)[:_MOST_STRIDES]
            rows.append(np.array([[len(rows), *part.mean(axis=0)] for part in parts]))
    table = np.concatenate([np.empty((0, 5)), *rows])
    return Strides(table[:, 0].astype(np.int64), table[:, 1], table[:, 2:4], table[:, 4])
