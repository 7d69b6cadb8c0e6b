"""An alert event on its way to a sink."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Message:
    id: str  # the same at every attempt, so that a receiver can spot a repeat
    alert: str  # shared by an alert's start, updates and end
    change: str
    time: float
    body: str  # the event as JSON, all in ASCII

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> Self:
        # Event ids begin again in each run and feed. A digest keeps users' text out of headers.
        identity = json.dumps([event["run"], event["feed"], event["id"]])
        alert = hashlib.sha256(identity.encode()).hexdigest()[:20]
        body = json.dumps(event, separators=(",", ":"))
        return cls(f"msg_{alert}_{event['seq']}", alert, event["change"], event["time"], body)

    def event(self) -> dict[str, Any]:
        return json.loads(self.body)

    def __str__(self) -> str:
        event = self.event()
        return f"the {self.change} of {event['label']!r} ({event['id']}, feed {event['feed']!r})"
