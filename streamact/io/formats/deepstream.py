"""NVIDIA DeepStream's nvmsgconv messages."""

import math
import re
from typing import Any

import numpy as np

from streamact.core.message import Message, check_count, check_feed
from streamact.io.formats.documents import Parser, iso_time
from streamact.io.options import ReadOptions

_UNTRACKED = 2**64 - 1
_SAME_FRAME_SECONDS = 0.01  # DeepStream stamps each object as it converts it
_NOT_CLASSES = {"bbox", "location", "coordinate", "pose", "embedding", "bbox3d", "info"}
# The confidence ends the attributes, or a pose. More sections may follow, each after `|#|`.
_LATER_SECTIONS = re.compile(r"#\|(embedding|SV3DT)\|.*")
_CONFIDENCE = re.compile(r"\|(-?[01](?:\.\d+)?|\d(?:\.\d+)?e-\d+)\|?(?:#\||$)")

Detection = tuple[int | str, list[float], str | None, float]


class DeepStream(Parser):
    """nvmsgconv's minimal schema, or its full one, whose objects are gathered into frames."""

    name = "DeepStream"
    _MOST_SENSORS = 1000

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._waiting: dict[str, _PartialFrame] = {}

    def flush(self) -> list[Message]:
        waiting, self._waiting = self._waiting, {}
        return [_boxes(frame.t, feed, frame.objects) for feed, frame in waiting.items()]

    def _messages(self, document: Any) -> list[Message]:
        t = iso_time(document["@timestamp"])
        if "object" not in document:
            check_count(len(document["objects"]))
            # A frame without objects has one that is empty.
            objects = [_minimal_object(text) for text in document["objects"] if text != ""]
            return [_boxes(t, check_feed(document.get("sensorId")), objects)]
        feed, detection = check_feed(document["sensor"]["id"]), _full_object(document["object"])
        done = self.flush() if len(self._waiting) > self._MOST_SENSORS else []
        frame = self._waiting.get(feed)
        if frame and (abs(t - frame.latest) > _SAME_FRAME_SECONDS or detection[0] in frame.ids):
            done.append(_boxes(frame.t, feed, self._waiting.pop(feed).objects))
        self._waiting.setdefault(feed, _PartialFrame(t)).add(t, detection)
        return done


class _PartialFrame:
    def __init__(self, t: float) -> None:
        self.t = self.latest = t
        self.ids: set[int | str] = set()
        self.objects: list[Detection] = []

    def add(self, t: float, detection: Detection) -> None:
        check_count(len(self.objects) + 1)
        self.latest = t
        self.objects.append(detection)
        if detection[0] not in (_UNTRACKED, -1):
            self.ids.add(detection[0])


def _minimal_object(text: str) -> Detection:
    """Read `id|left|top|right|bottom|label`, which `|#|attribute...|confidence` may follow."""
    id, left, top, right, bottom, label, *rest = text.split("|")
    found = _CONFIDENCE.findall(_LATER_SECTIONS.sub("", "|".join(["", *rest])))
    score = _score(float(found[-1])) if found else math.nan
    return _id(id), [float(left), float(top), float(right), float(bottom)], label, score


def _full_object(item: dict[str, Any]) -> Detection:
    corners = ("topleftx", "toplefty", "bottomrightx", "bottomrighty")
    box = [float(item["bbox"][corner]) for corner in corners]
    labels = (key for key, value in item.items() if type(value) is dict and key not in _NOT_CLASSES)
    label = next(labels, None)
    score = float((item[label] if label else item).get("confidence", math.nan))
    return _id(str(item["id"])), box, label, _score(score)


def _boxes(t: float, feed: str, objects: list[Detection]) -> Message:
    ids, boxes, classes, scores = map(list, zip(*objects, strict=True)) if objects else ([],) * 4
    return Message(t, ids, None, np.reshape(boxes, (-1, 4)), classes, np.array(scores), feed)


def _id(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() and len(text) <= 20 else text


def _score(value: float) -> float:
    """DeepStream gives -0.1 to an object that its tracker saw and its detector did not."""
    return value if value >= 0 else math.nan
