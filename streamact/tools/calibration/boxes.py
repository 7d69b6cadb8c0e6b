"""Gathers people's pixel boxes into tracks, to calibrate from."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streamact.config.feeds import FeedSettings
from streamact.core.arrays import Floats
from streamact.core.errors import Refusal
from streamact.core.frame import TrackId
from streamact.core.message import Message
from streamact.tracking.ground.intake import Intake
from streamact.tracking.ids import track_id

_MOST_BOXES = 500_000  # far more than a fit can use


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
