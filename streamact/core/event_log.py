"""The life cycle of events: one start, any number of updates, exactly one end."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from streamact.core.budget import OVERLOAD
from streamact.core.event import Change, Event, EventType
from streamact.core.sighting import Person

_ID_PREFIX: dict[EventType, str] = {
    "group": "g",
    "activity": "a",
    "route": "r",
    "alert": "x",
    "feed": "f",
}

# A whole crowd's ends would hold up its alerts, so under overload each frame carries only some.
_ENDS_PER_FRAME, _SHARE_PER_FRAME = 20, 1 / 40
_new, _set = object.__new__, object.__setattr__


class EventLog:
    """Numbers a feed's events and remembers which are open. Every event is made here."""

    def __init__(self, feed: str, seq: int = 0) -> None:
        self.feed = feed
        self.t = 0.0
        self.seq = seq
        self.open: dict[str, Event] = {}
        self.people: dict[str, tuple[Person, ...]] = {}  # of each open event, by its id
        self.deferred: deque[tuple[Event, float]] = deque()  # ends yet to be said, with `until`
        self.pending: list[Event] = []
        self._started = seq  # there cannot have been more starts than events

    def start(
        self,
        type: EventType,
        label: str,
        people: tuple[Person, ...],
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
            "since": since,
            "p": p,
            "position": position,
            "feed": self.feed,
            **optional,
        }
        self._attach(id, people)
        self.open[id] = self._say("start", fields, people)
        return id

    def update(self, id: str, people: tuple[Person, ...] | None = None, **changed: Any) -> None:
        if people is not None and people != self.people[id]:
            self._detach(id)
            self._attach(id, people)
        self.open[id] = self._say("update", self.open[id].__dict__ | changed, self.people[id])

    def end(
        self,
        id: str,
        reason: str,
        until: float,
        people: tuple[Person, ...] | None = None,
        **changed: Any,
    ) -> None:
        event, before = self.open.pop(id), self._detach(id)
        if reason == OVERLOAD:
            self.deferred.append((event, until))
        else:
            changed["reason"], changed["until"] = reason, max(until, event.since)
            self._say("end", event.__dict__ | changed, before if people is None else people)

    def restate_members(self, renamed: Iterable[Person]) -> None:
        """Update the events of people who have new ids. An alert has updates at its own pace."""
        for id in {id: None for person in renamed for id in person.events}:
            event = self.open[id]
            if event.type != "alert" and event.members != tuple(p.id for p in self.people[id]):
                self.update(id)

    def say_deferred(self, in_full: bool) -> None:
        """Say some of the ends that overload has put off, or all of them."""
        waiting = len(self.deferred)
        some = _ENDS_PER_FRAME + int(waiting * _SHARE_PER_FRAME)
        for _ in range(waiting if in_full else min(waiting, some)):
            event, until = self.deferred.popleft()
            ending = {"reason": OVERLOAD, "until": max(until, event.since)}
            self._say("end", event.__dict__ | ending, None)

    def unended(self) -> list[Event]:
        """Return what is open as far as a listener knows."""
        return [*(event for event, _ in self.deferred), *self.open.values()]

    def drain(self) -> list[Event]:
        """Hand over what has been said since the last call."""
        said, self.pending = self.pending, []
        return said

    def _attach(self, id: str, people: tuple[Person, ...]) -> None:
        self.people[id] = people
        for person in people:
            person.events.append(id)

    def _detach(self, id: str) -> tuple[Person, ...]:
        people = self.people.pop(id)
        for person in people:
            person.events.remove(id)
        return people

    def _say(
        self, change: Change, fields: dict[str, Any], people: tuple[Person, ...] | None
    ) -> Event:
        if people and len(people) == 1:  # by far the commonest
            fields["members"], fields["persons"] = (people[0].id,), (people[0].name,)
        elif people is not None:
            fields["members"] = tuple([person.id for person in people])
            fields["persons"] = tuple([person.name for person in people])
        fields["seq"] = self.seq = self.seq + 1
        fields["change"], fields["t"] = change, self.t
        # A frozen record's own constructor sets its fields one slow call at a time.
        _set(event := _new(Event), "__dict__", fields)
        self.pending.append(event)
        return event
