"""Which message goes next, when a sink refuses some and not others.

A status cannot tell a bad message from a bad setting: a receiver with the wrong key answers 400
to everything. So an alert loses its place in the line only when the sink takes a later one and
then still refuses it. Even so it is tried again for an hour, since the sink may just be erratic.
"""

import random
import time
from itertools import takewhile
from typing import NamedTuple

from streamact.sinks.message import Message
from streamact.sinks.outbox import Outbox

RETRY_ASIDE_SECONDS = 15.0
GIVE_UP_SECONDS = 3600.0


class _Aside(NamedTuple):
    message: Message
    since: float
    tried: float


class Triage:
    """An alert's own messages always keep their order."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._overtaken: set[str] = set()  # message ids
        self._aside: dict[str, _Aside] = {}  # by alert, the least recently tried first

    def choose(self) -> Message | None:
        # A full outbox may have dropped some.
        self._aside = {alert: a for alert, a in self._aside.items() if a.message in self._outbox}
        if message := self._outbox.first(passing=self._aside):
            return message
        due = time.monotonic() - RETRY_ASIDE_SECONDS
        return next((aside.message for aside in self._aside.values() if aside.tried <= due), None)

    def witnesses(self, suspect: Message) -> list[Message]:
        """Choose other alerts to try: the next, the newest and a few between.

        The next alone would not do, since a whole run of alerts may share a fault.
        """
        firsts: dict[str, Message] = {}
        for message in self._outbox.waiting():
            if message.alert != suspect.alert and message.alert not in self._aside:
                firsts.setdefault(message.alert, message)
        others = list(firsts.values())
        between = range(1, len(others) - 1)
        chosen = {0, len(others) - 1, *random.sample(between, min(2, len(between)))}
        return [message for index, message in enumerate(others) if index in chosen]

    def overtaken(self, waiting: list[Message], witness: Message) -> None:
        """Note that the sink took `witness`, out of the messages that were `waiting`."""
        ahead = {message.alert for message in takewhile(lambda m: m != witness, waiting)}
        self._overtaken = {message.id for message in waiting if message.alert in ahead}

    def is_to_blame(self, message: Message) -> bool:
        return message.id in self._overtaken or message.alert in self._aside

    def is_replaced(self, message: Message) -> bool:
        """Say whether a later message that is waiting says all that this one does."""
        later = (m for m in self._outbox.waiting() if m.alert == message.alert and m != message)
        return message.change == "update" and any(later)

    def set_aside(self, message: Message) -> float:
        """Send an alert to the back, and return for how long this message has been refused."""
        now = time.monotonic()
        before = self._aside.pop(message.alert, None)
        self._aside[message.alert] = _Aside(message, before.since if before else now, now)
        return now - self._aside[message.alert].since

    def settled(self, message: Message) -> None:
        self._outbox.remove(message)
        self._overtaken.discard(message.id)
        self._aside.pop(message.alert, None)
