"""Formats whose messages are JSON documents: DeepStream, SceneScape, and the wire's own map.

A file of such a format is its messages one after another, and is read by the same parser.
"""

import json
import math
from typing import Any

import numpy as np

from streamact.core.message import BadMessage, Message, check_count, check_feed
from streamact.io.options import ReadOptions
from streamact.io.tables.times import parse_time
from streamact.io.wire import converted, from_map

_UNTRACKED = 2**64 - 1
_SAME_FRAME_SECONDS = 0.01  # DeepStream stamps each object as it converts it
_NOT_CLASSES = {"bbox", "location", "coordinate", "pose", "embedding", "bbox3d", "info"}


class Parser:
    """Turns documents into messages. This one reads the wire's map."""

    name = "streamact"

    def __init__(self, options: ReadOptions) -> None:
        self._options = options

    def parse(self, document: Any) -> list[Message]:
        try:
            return self._messages(document)
        except BadMessage:
            raise
        except KeyError as error:
            raise BadMessage("malformed", f"a {self.name} message needs {error}") from error
        except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
            cause = ascii(str(error)[:80])
            raise BadMessage("malformed", f"not a {self.name} message: {cause}") from error

    def flush(self) -> list[Message]:
        """Give up the frames that were waiting for more of their objects."""
        return []

    def _messages(self, document: Any) -> list[Message]:
        return [converted(from_map(document), self._options.unit, self._options.time_unit)]


class SceneScape(Parser):
    """A regulated scene topic. The feed is the scene's name."""

    name = "SceneScape"

    def _messages(self, document: Any) -> list[Message]:
        objects = document["objects"]
        check_count(len(objects))
        places = [(item.get("translation") or (None, None))[:2] for item in objects]
        fields = {
            "t": _time(document["timestamp"]),
            "ids": [item.get("id") for item in objects],
            "x": [x for x, _ in places],
            "y": [y for _, y in places],
            "classes": [item.get("type", item.get("category")) for item in objects],
            "scores": [item.get("confidence") for item in objects],
            "feed": document.get("name") or document.get("id"),
        }
        return [from_map(fields)]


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
        t = _time(document["@timestamp"])
        if "object" not in document:
            check_count(len(document["objects"]))
            objects = [_minimal_object(text) for text in document["objects"]]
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


def load(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadMessage("undecodable", f"the message is not JSON: {error}") from error


def _minimal_object(text: str) -> Detection:
    """Read `id|left|top|right|bottom|label`, which `|#|attribute...|confidence` may follow."""
    id, left, top, right, bottom, label, *rest = text.split("|")
    try:
        score = float(rest[-1])
    except IndexError, ValueError:
        score = math.nan
    return _id(id), [float(left), float(top), float(right), float(bottom)], label, _score(score)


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


def _time(text: str) -> float:
    if (t := parse_time(text)) is None:
        raise ValueError(f"{text[:40]} is no ISO 8601 time")
    return t
