"""Reads what a tracker hands back in its own process, without importing that tracker."""

from typing import Any

import numpy as np

from streamact.arrays import AnyArray
from streamact.errors import Refusal
from streamact.frame import Frame
from streamact.inputs.wire import NON_PERSON, Message


def message_of(tracked: Any, t: float | None) -> Message:
    if isinstance(tracked, Frame):
        return _from_frame(tracked, tracked.t if t is None else t)
    if t is None:
        raise Refusal("a tracker's results have no clock: give t, the picture's time in seconds")
    if hasattr(tracked, "tracker_id"):
        return _from_supervision(tracked, float(t))
    if isinstance(tracked, list) and len(tracked) == 1:
        tracked = tracked[0]  # Ultralytics returns a list even for one picture
    if getattr(tracked, "boxes", None) is not None:
        return _from_ultralytics(tracked, float(t))
    raise Refusal(
        f"cannot send a {type(tracked).__name__}: give a supervision Detections, "
        "one picture's Ultralytics Results with boxes, or a Frame"
    )


def _from_frame(frame: Frame, t: float) -> Message:
    ids = frame.ids if isinstance(frame.ids, np.ndarray) else list(frame.ids)
    xy = np.asarray(frame.xy, np.float64)
    if xy.shape != (len(ids), 2) and (len(ids) or xy.size):
        raise Refusal(f"xy must have one [x, y] for each of {len(ids)} ids, not shape {xy.shape}")
    message = Message(float(t), ids, xy.reshape(-1, 2))
    if frame.is_person is not None:
        message.classes = np.where(frame.is_person, "person", NON_PERSON).tolist()
    return message


def _from_supervision(detections: Any, t: float) -> Message:
    boxes = np.asarray(detections.xyxy, np.float64)
    classes = detections.data.get("class_name", detections.class_id)
    return Message(
        t,
        [None] * len(boxes) if detections.tracker_id is None else detections.tracker_id,
        boxes=boxes,
        classes=None if classes is None else np.asarray(classes).tolist(),
        scores=detections.confidence,
    )


def _from_ultralytics(results: Any, t: float) -> Message:
    """Read `boxes.data`, whose rows are `x1, y1, x2, y2, [id,] conf, cls`."""
    data = results.boxes.data
    rows: AnyArray = np.asarray(data.cpu() if hasattr(data, "cpu") else data, np.float64)
    return Message(
        t,
        rows[:, 4].astype(np.int64) if rows.shape[1] == 7 else [None] * len(rows),
        boxes=rows[:, :4],
        classes=[results.names[int(code)] for code in rows[:, -1]],
        scores=rows[:, -2],
    )
