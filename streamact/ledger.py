"""The life cycle of events: one start, any number of updates, exactly one end."""

from collections import deque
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

_LEAST_PAID, _SHARE_PAID = 20, 1 / 40  # of the ends that are owed, at each call


class Ledger:
    """Numbers a feed's events and remembers which are open. Every event is made here."""

    def __init__(self, feed: str, seq: int = 0) -> None:
        self.feed = feed
        self.t = 0.0
        self.seq = seq
        self.open: dict[str, Event] = {}
        self.owed: deque[tuple[Event, float]] = deque()  # given up, and when, but not yet ended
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
        self._end(vars(self.open.pop(id)) | changed, reason, until)

    def give_up(self, id: str, until: float) -> None:
        """End something for overload, in time. A whole crowd's ends would hold up its alerts."""
        self.owed.append((self.open.pop(id), until))

    def pay(self, in_full: bool) -> None:
        """Say some of the ends that are owed, or all."""
        owed = len(self.owed)
        for _ in range(owed if in_full else min(owed, _LEAST_PAID + int(owed * _SHARE_PAID))):
            event, until = self.owed.popleft()
            self._end(vars(event).copy(), "overload", until)

    def unended(self) -> list[Event]:
        """Return what is open as far as a listener knows."""
        return [*(event for event, _ in self.owed), *self.open.values()]

    def drain(self) -> list[Event]:
        """Hand over what has been said since the last call."""
        said, self.pending = self.pending, []
        return said

    def _end(self, fields: dict[str, Any], reason: str, until: float) -> None:
        fields["reason"], fields["until"] = reason, max(until, fields["since"])
        self._say("end", fields)

    def _say(self, change: Change, fields: dict[str, Any]) -> Event:
        self.seq += 1
        fields["change"], fields["t"], fields["seq"] = change, self.t, self.seq
        # A frozen record's own constructor sets its 18 fields one slow call at a time.
        event = object.__new__(Event)
        object.__setattr__(event, "__dict__", fields)
        self.pending.append(event)
        return event
