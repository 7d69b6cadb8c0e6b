"""Turns what a tracker hands over into a message, without importing that tracker."""

from collections.abc import Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from streamact.core.arrays import Floats
from streamact.core.errors import Refusal
from streamact.core.frame import Frame
from streamact.core.limits import MAX_ID_LENGTH, MAX_PEOPLE
from streamact.core.message import NON_PERSON, Ids, Message, check_feed


def message_of(tracked: Any, t: float | None = None) -> Message:
    """Check the shapes and types of a frame, or raise `Refusal`. Its values may still be dirty.

    The message shares no array with the caller, who may reuse their buffers.
    """
    if isinstance(tracked, Frame):
        return _from_frame(tracked, tracked.t if t is None else t)
    if isinstance(tracked, Message):
        tracked.ids = _ids(tracked.ids)
        if tracked.boxes is not None:  # A kernel would be compiled anew for each other layout.
            tracked.boxes = np.require(tracked.boxes, np.float64, ("C", "W"))
        return tracked
    if isinstance(tracked, list) and len(tracked) == 1:
        tracked = tracked[0]  # Ultralytics returns a list even for one picture.
    if hasattr(tracked, "tracker_id"):
        read = _from_supervision
    elif any(getattr(tracked, kind, None) is not None for kind in ("boxes", "obb")):
        read = _from_ultralytics
    else:
        raise Refusal(
            f"expected a Frame, a supervision Detections or one picture's Ultralytics Results "
            f"with boxes, not {type(tracked).__name__}"
        )
    if t is None:
        raise Refusal("a tracker's results have no clock: give t, the picture's time in seconds")
    return _from_frame(read(tracked, t), t)


def _from_frame(frame: Frame, t: float) -> Message:
    ids = _ids(frame.ids)
    message, count = Message(_time(t), ids, feed=check_feed(frame.feed)), len(ids)
    if frame.boxes is not None:
        message.boxes = _numbers("boxes", frame.boxes, count, 4)
    if frame.boxes is None or np.size(frame.xy):
        message.xy = _numbers("xy", frame.xy, count, 2)
    if frame.scores is not None:
        message.scores = _numbers("scores", frame.scores, count)
    if frame.classes is not None:
        message.classes = _classes(frame.classes, count)
    elif frame.is_person is not None:
        message.classes = _flags_as_classes(frame.is_person, count)
    return message


def _from_supervision(detections: Any, t: float, /) -> Frame:
    boxes = np.asarray(detections.xyxy, np.float64)
    classes = detections.data.get("class_name", detections.class_id)
    return Frame(
        t,
        [None] * len(boxes) if detections.tracker_id is None else detections.tracker_id,
        boxes=boxes,
        classes=classes,
        scores=detections.confidence,
    )


def _from_ultralytics(results: Any, t: float, /) -> Frame:
    """Each row of `data` is a box, then its id if it is tracked, its score and its class."""
    is_upright = results.boxes is not None
    found = results.boxes if is_upright else results.obb
    rows = _on_cpu(found.data)
    is_tracked = rows.shape[1] == (7 if is_upright else 8)  # An oriented box also has an angle.
    return Frame(
        t,
        rows[:, -3].astype(np.int64) if is_tracked else [None] * len(rows),
        boxes=rows[:, :4] if is_upright else _on_cpu(found.xyxy),
        classes=[results.names[int(code)] for code in rows[:, -1]],
        scores=rows[:, -2],
    )


def _on_cpu(tensor: Any) -> Floats:
    return np.asarray(tensor.cpu() if hasattr(tensor, "cpu") else tensor, np.float64)


def _time(t: object) -> float:
    if type(t) is float:
        return t
    if isinstance(t, bool) or not isinstance(t, Real):
        raise Refusal(f"t must be a number of seconds, not {type(t).__name__}")
    try:
        return float(t)
    except OverflowError:
        return np.inf


def _ids(given: Any) -> Ids:
    is_array = type(given) is np.ndarray
    try:
        if not is_array and isinstance(given, str | bytes | Mapping | Set):
            raise TypeError
        count = len(given)
    except TypeError:
        raise Refusal(f"ids must be a list or an array, not {type(given).__name__}") from None
    if count > MAX_PEOPLE:
        raise Refusal(f"a frame has {count:,} ids, and the limit is {MAX_PEOPLE:,}")
    if is_array and given.ndim == 1 and given.dtype.kind == "i":
        return given.astype(np.int64)
    ids = given.tolist() if hasattr(given, "tolist") else list(given)
    kinds = set(map(type, ids))
    for kind in kinds:
        if kind is bool or not issubclass(
            kind, int | str | float | np.integer | np.floating | None
        ):
            raise Refusal(f"an id must be an integer or a string, not {kind.__name__}")
        if issubclass(kind, str):
            names = ids if len(kinds) == 1 else [id for id in ids if type(id) is kind]
            if (longest := max(map(len, names))) > MAX_ID_LENGTH:
                raise Refusal(f"an id has {longest:,} characters, and the limit is {MAX_ID_LENGTH}")
    return ids


def _numbers(name: str, given: Any, *shape: int) -> Floats:
    try:
        array = np.array(given, np.float64, order="C")
    except TypeError, ValueError, OverflowError:
        raise Refusal(f"{name} must hold numbers, in one row for each id") from None
    if array.shape == shape:
        return array
    if shape[0] == array.size == 0:
        return np.empty(shape)
    raise Refusal(f"{name} has shape {array.shape}, but {shape[0]} ids need {shape}")


def _classes(given: Any, count: int) -> list[Any]:
    array = np.asarray(given, None if isinstance(given, np.ndarray) else object)
    classes = array.tolist()
    if array.shape != (count,) or not all(
        issubclass(kind, str | Real | None) for kind in set(map(type, classes))
    ):
        raise Refusal(f"classes must hold a name or a number for each of the {count} ids")
    return classes


def _flags_as_classes(given: Any, count: int) -> list[Any]:
    try:
        flags = np.asarray(given)
        if flags.shape != (count,) or (count and flags.dtype.kind not in "biu"):
            raise ValueError
    except ValueError:
        raise Refusal(f"is_person must hold True or False for each of the {count} ids") from None
    return np.where(flags, "person", NON_PERSON).tolist()
