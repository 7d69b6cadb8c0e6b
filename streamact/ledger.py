"""The life cycle of events: one start, any number of updates, exactly one end."""

from typing import Any

from streamact.event import Change, Event, EventType
from streamact.frame import TrackId

_ID_PREFIX: dict[EventType, str] = {
    "group": "g",
    "activity": "a",
    "route": "r",
    "alert": "x",
    "feed": "f",
}


class Ledger:
    """Numbers a feed's events and remembers which are open. Every event is made here."""

    def __init__(self, feed: str, seq: int = 0) -> None:
        self.feed = feed
        self.t = 0.0
        self.seq = seq
        self.open: dict[str, Event] = {}
        self.pending: list[Event] = []
        self._started = seq  # there cannot have been more starts than events

    def start(
        self,
        type: EventType,
        label: str,
        members: tuple[TrackId, ...],
        since: float,
        p: float,
        position: tuple[float, float] | None,
        **optional: Any,
    ) -> str:
        """Announce something new, and return the id that it keeps."""
        self._started += 1
        id = f"{_ID_PREFIX[type]}{self._started}"
        fields = {
            "type": type,
            "id": id,
            "label": label,
            "members": members,
            "since": since,
            "p": p,
            "position": position,
            "feed": self.feed,
            **optional,
        }
        self.open[id] = self._say("start", fields)
        return id

    def update(self, id: str, **changed: Any) -> None:
        self.open[id] = self._say("update", vars(self.open[id]) | changed)

    def end(self, id: str, reason: str, until: float, **changed: Any) -> None:
        fields = vars(self.open.pop(id)) | changed
        fields["reason"], fields["until"] = reason, max(until, fields["since"])
        self._say("end", fields)

    def drain(self) -> list[Event]:
        """Hand over what has been said since the last call."""
        said, self.pending = self.pending, []
        return said

    def _say(self, change: Change, fields: dict[str, Any]) -> Event:
        self.seq += 1
        fields["change"], fields["t"], fields["seq"] = change, self.t, self.seq
        # A frozen record's own constructor sets its 18 fields one slow call at a time.
        event = object.__new__(Event)
        object.__setattr__(event, "__dict__", fields)
        self.pending.append(event)
        return event
