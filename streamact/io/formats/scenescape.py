"""Intel SceneScape's regulated scene topic. The feed is the scene's name."""

import math
from typing import Any

from streamact.core.limits import MAX_FEEDS
from streamact.core.message import Message, check_count
from streamact.io.formats.documents import Parser, iso_time
from streamact.io.options import ReadOptions
from streamact.io.wire import from_map

_MOST_LAG = 1.0  # seconds; by default SceneScape itself drops a camera's frames that are later
_JITTER = 0.02  # seconds by which a lag may exceed the longest so far


class SceneScape(Parser):
    name = "SceneScape"

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._scenes: dict[str, _TimeOrder] = {}

    def flush(self) -> list[Message]:
        return [message for scene in self._scenes.values() for message in scene.release(math.inf)]

    def _messages(self, document: Any) -> list[Message]:
        objects = document["objects"]
        check_count(len(objects))
        places = [(item.get("translation") or (None, None))[:2] for item in objects]
        fields = {
            "t": iso_time(document["timestamp"]),
            "ids": [item.get("id") for item in objects],
            "x": [x for x, _ in places],
            "y": [y for _, y in places],
            "classes": [item.get("type", item.get("category")) for item in objects],
            "scores": [item.get("confidence") for item in objects],
            "feed": document.get("name") or document.get("id"),
        }
        message, cameras = from_map(fields), document.get("rate")
        if message.feed not in self._scenes and len(self._scenes) >= MAX_FEEDS:
            return [message]
        order = self._scenes.setdefault(message.feed, _TimeOrder())
        return order.add(message, several_cameras=isinstance(cameras, dict) and len(cameras) > 1)


class _TimeOrder:
    """A message has the time of the camera that last reported, and cameras differ in their lag.

    So each message is held for as long as any has lagged. With one camera, that is no time at all.
    """

    def __init__(self) -> None:
        self._held: dict[float, Message] = {}  # Of two with one time, the later knows more.
        self._first, self._latest = math.inf, -math.inf
        self._lag = 0.0

    def add(self, message: Message, several_cameras: bool) -> list[Message]:
        due = []
        if self._latest - message.t > _MOST_LAG:  # The clock was reset.
            due, self._latest = self.release(math.inf), message.t
        self._lag = max(self._lag, self._latest - message.t)
        self._first, self._latest = min(self._first, message.t), max(self._latest, message.t)
        self._held[message.t] = message
        if several_cameras and self._latest - self._first < _MOST_LAG:
            return due  # Their lags are not known yet.
        margin = _JITTER if several_cameras or self._lag else 0
        return due + self.release(self._latest - self._lag - margin)

    def release(self, until: float) -> list[Message]:
        return [self._held.pop(t) for t in sorted(self._held) if t <= until]
