"""Keeps a poison message, which a sink will never take, from blocking those behind it.

A status cannot tell a bad message from a bad setting: a receiver with the wrong key answers 400
to everything. So an alert is parked only when the sink takes a later one and then still refuses
it. A parked alert is still retried for an hour, since the sink may just be erratic.
"""

import random
import time
from itertools import takewhile
from typing import NamedTuple

from streamact.sinks.message import Message
from streamact.sinks.spool.outbox import Outbox

RETRY_PARKED_SECONDS = 15.0
GIVE_UP_SECONDS = 3600.0


class _Parked(NamedTuple):
    message: Message
    since: float
    tried: float


class PoisonFilter:
    """Chooses which message goes next. An alert's own messages always keep their order."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._overtaken: set[str] = set()  # message ids
        self._parked: dict[str, _Parked] = {}  # by alert, the least recently tried first

    def choose(self) -> Message | None:
        # A full outbox may have dropped some.
        self._parked = {alert: p for alert, p in self._parked.items() if p.message in self._outbox}
        if message := self._outbox.first(skipping=self._parked):
            return message
        due = time.monotonic() - RETRY_PARKED_SECONDS
        return next((p.message for p in self._parked.values() if p.tried <= due), None)

    def probes(self, suspect: Message) -> list[Message]:
        """Choose other alerts to try: the next, the newest and two between.

        The next alone would not do, since a whole run of alerts may share a fault.
        """
        firsts: dict[str, Message] = {}
        for message in self._outbox.waiting():
            if message.alert != suspect.alert and message.alert not in self._parked:
                firsts.setdefault(message.alert, message)
        others = list(firsts.values())
        between = range(1, len(others) - 1)
        chosen = {0, len(others) - 1, *random.sample(between, min(2, len(between)))}
        return [message for index, message in enumerate(others) if index in chosen]

    def note_overtaking(self, waiting: list[Message], probe: Message) -> None:
        """Note that the sink took `probe` before the messages that were `waiting` ahead of it."""
        ahead = {message.alert for message in takewhile(lambda m: m != probe, waiting)}
        self._overtaken = {message.id for message in waiting if message.alert in ahead}

    def is_poison(self, message: Message) -> bool:
        return message.id in self._overtaken or message.alert in self._parked

    def is_superseded(self, message: Message) -> bool:
        """Say whether a later message that is waiting says all that this one does."""
        later = (m for m in self._outbox.waiting() if m.alert == message.alert and m != message)
        return message.change == "update" and any(later)

    def park(self, message: Message) -> float:
        """Send an alert to the back, and return for how long this message has been refused."""
        now = time.monotonic()
        before = self._parked.pop(message.alert, None)
        self._parked[message.alert] = _Parked(message, before.since if before else now, now)
        return now - self._parked[message.alert].since

    def remove(self, message: Message) -> None:
        self._outbox.remove(message)
        self._overtaken.discard(message.id)
        self._parked.pop(message.alert, None)
