"""Gathers people's pixel boxes into tracks, to calibrate from."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streamact.arrays import Floats
from streamact.errors import Refusal
from streamact.frame import TrackId
from streamact.inputs.intake import Intake
from streamact.inputs.wire import Message
from streamact.settings.feeds import FeedSettings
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
        frame = intake.frame(message)
        boxes = message.boxes if intake.kept is None else message.boxes[intake.kept]
        for given, box in zip(frame.ids, boxes.tolist(), strict=True):
            if not isinstance(given, list | dict | bytes) and (id := track_id(given)) is not None:
                rows[id].append([frame.t, *box])
        if (count := count + len(boxes)) > _MOST_BOXES:
            break
    tracks = (np.array(track) for track in rows.values())
    finite = (track[np.isfinite(track).all(axis=1)] for track in tracks)
    return [track[np.argsort(track[:, 0])] for track in finite if len(track)]
