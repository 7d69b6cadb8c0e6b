"""The messages that one sink has yet to take, in order and within a bound."""

import json
from collections import OrderedDict
from collections.abc import Container, Iterator

from streamact.sinks.message import Message
from streamact.sinks.spool.store import Spool

MAX_MESSAGES = 10_000
MAX_BYTES = 32 * 2**20


class Outbox:
    """Safe to use from several threads."""

    def __init__(self, spool: Spool, key: str) -> None:
        self.overflowed = 0
        self._spool = spool
        self._stored = spool.map(f"{key}/waiting")
        self._open = spool.map(f"{key}/open")  # alert -> its last event
        self._latest = spool.map(f"{key}/latest")  # feed -> seq and t of its last alert event
        self._waiting = OrderedDict(
            (id, Message.of(json.loads(body))) for id, body in self._stored.items()
        )
        self._bytes = sum(len(body) for body in self._stored.values())

    def __len__(self) -> int:
        return len(self._waiting)

    def __contains__(self, message: Message) -> bool:
        return message.id in self._waiting

    def is_open(self, alert: str) -> bool:
        return alert in self._open

    def first(self, skipping: Container[str] = ()) -> Message | None:
        """Return the oldest message, skipping those of the given alerts."""
        with self._spool.transaction():
            return next((m for m in self._waiting.values() if m.alert not in skipping), None)

    def waiting(self) -> list[Message]:
        with self._spool.transaction():
            return list(self._waiting.values())

    def add(self, message: Message) -> int:
        """Put a message last, and return how many were dropped to make room."""
        event = message.event()
        with self._spool.transaction():
            self.remove(message)
            self._waiting[message.id] = message
            self._stored[message.id] = message.body
            self._bytes += len(message.body)
            self._latest[json.dumps(event["feed"])] = json.dumps([event["seq"], event["t"]])
            if message.change == "end":
                self._open.pop(message.alert, None)
            else:
                self._open[message.alert] = message.body
            before = self.overflowed
            if self._fuller_than(1.0):
                self._make_room()
            return self.overflowed - before

    def remove(self, message: Message) -> None:
        with self._spool.transaction():
            if self._waiting.pop(message.id, None):
                self._bytes -= len(self._stored.pop(message.id))

    def end_open_alerts(self, reason: str, now: float) -> int:
        """End the alerts whose own end will never come, as of the last that is known of them."""
        with self._spool.transaction():
            abandoned = [json.loads(body) for body in self._open.values()]
            for event in abandoned:
                seq, t = json.loads(self._latest[json.dumps(event["feed"])])
                t = max(t, event["t"])
                ending = {"change": "end", "reason": reason, "seq": seq + 1, "t": t, "until": t}
                self.add(Message.of(event | ending | {"time": now}))
            self._latest.clear()
        return len(abandoned)

    def _fuller_than(self, share: float) -> bool:
        return len(self._waiting) > share * MAX_MESSAGES or self._bytes > share * MAX_BYTES

    def _make_room(self) -> None:
        """Free a tenth at a time, so that a long outage does not cost a search per message."""
        for expendable in self._least_important():
            if not self._fuller_than(0.9):
                return
            for message in expendable:
                self.remove(message)
                self.overflowed += 1

    def _least_important(self) -> Iterator[list[Message]]:
        """Updates, then whole alerts that are over, and only then a start or an end alone."""
        yield from ([m] for m in self.waiting() if m.change == "update")
        ends = {m.alert: m for m in self.waiting() if m.change == "end"}
        starts = [m for m in self.waiting() if m.change == "start"]
        yield from ([start, ends[start.alert]] for start in starts if start.alert in ends)
        yield from ([start] for start in starts if start.alert not in ends)
        yield from ([end] for end in self.waiting())
