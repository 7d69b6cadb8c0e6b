"""Keeps Alertmanager's picture of our alerts true.

Alertmanager takes states, not events. It forgets an alert that is not repeated, keeps nothing
through a restart, and tells nobody of an alert that comes and goes between two of a group's
flushes. So each alert is repeated, and held active until a flush must have passed.
"""

import json
import re
import time
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import SplitResult

from streamact.config.sinks import SinkSettings
from streamact.sinks.kinds.endpoint import Endpoint
from streamact.sinks.message import Message
from streamact.sinks.sink import Gone, Rejected

REPEAT_RESOLVED_SECONDS = 300.0
_BATCH = 64
_LISTED_MEMBERS = 50
_DEFAULT_TIMERS = {"group_wait": 30.0, "group_interval": 300.0}
_LONGEST_TIMER = 600.0  # a slower route is likelier to be someone else's daily digest than ours
_UNITS = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}


@dataclass
class _Alert:
    labels: dict[str, str]
    annotations: dict[str, str]
    began: float  # wall clock, like the rest: a feed's own may start at zero
    ended: float | None = None
    held_from: float = 0.0  # when the Alertmanager now running first took it
    held_until: float = 0.0
    flushed: bool = False

    def as_posted(self) -> dict[str, Any]:
        # With no endsAt it expires by itself should we die, and any later endsAt overrides it.
        times = {"startsAt": _rfc3339(self.began)}
        if self.ended is not None:
            times["endsAt"] = _rfc3339(max(self.began, self.ended, self.held_until))
        return {"labels": self.labels, "annotations": self.annotations, **times}


class Alertmanager:
    refresh_seconds = 10.0

    def __init__(
        self, settings: SinkSettings, url: SplitResult, memory: MutableMapping[str, str]
    ) -> None:
        root = url.path.rstrip("/").removesuffix("/api/v2/alerts")
        self._endpoint = Endpoint(settings, url._replace(path=root))
        self._settings = settings
        self._memory = memory

    def send(self, message: Message) -> None:
        event = message.event()
        if message.alert in self._memory:
            alert = self._load(message.alert)
            alert.annotations = _annotations(event)
        else:
            alert = _Alert(self._labels(event, message), _annotations(event), message.time)
        if message.change == "end":
            alert.ended = message.time
            if message.alert in self._memory:  # even if the end is refused, stop repeating it
                self._store(message.alert, alert)
        self._post({message.alert: alert})

    def refresh(self) -> bool:
        alerts = []
        for key in list(self._memory):
            alert = self._load(key)
            over = max(alert.ended or 0.0, alert.held_until) + REPEAT_RESOLVED_SECONDS
            if alert.ended is not None and alert.flushed and time.time() > over:
                del self._memory[key]
            else:
                alerts.append((key, alert))
        for first in range(0, len(alerts), _BATCH):
            self._post(dict(alerts[first : first + _BATCH]))
        return bool(alerts)

    def close(self) -> None:
        self._endpoint.close()

    def _post(self, alerts: dict[str, _Alert]) -> None:
        if unflushed := [alert for alert in alerts.values() if not alert.flushed]:
            started, hold = self._status()
            now = time.time()
            for alert in unflushed:
                if alert.held_from <= started:
                    alert.held_from, alert.held_until = now, now + hold
                else:
                    alert.flushed = now > alert.held_until
        body = json.dumps([alert.as_posted() for alert in alerts.values()])
        self._endpoint.post(body, path="/api/v2/alerts")
        for key, alert in alerts.items():
            self._store(key, alert)

    def _status(self) -> tuple[float, float]:
        """Ask when Alertmanager started, and how long an alert must last for it to notify."""
        started, config = 0.0, ""
        # A proxy or a look-alike may offer nothing but the alerts themselves.
        with suppress(Rejected, Gone, ValueError, LookupError, TypeError):
            status = json.loads(self._endpoint.get("/api/v2/status"))
            started = datetime.fromisoformat(status["uptime"]).timestamp()
            config = str(status["config"]["original"])
        hold = self._settings.hold_seconds
        return max(started, 0.0), hold_for(config) if hold is None else hold

    def _labels(self, event: dict[str, Any], message: Message) -> dict[str, str]:
        # Labels are the identity. Without alert_id, one meeting's end would resolve another's.
        labels = {"alertname": event["label"], "feed": event["feed"], "alert_id": message.alert}
        zone = {"zone": event["zone"]} if event.get("zone") else {}
        return self._settings.labels | labels | zone

    def _load(self, key: str) -> _Alert:
        return _Alert(**json.loads(self._memory[key]))

    def _store(self, key: str, alert: _Alert) -> None:
        stored = json.dumps(asdict(alert))
        if self._memory.get(key) != stored:
            self._memory[key] = stored


def hold_for(config: str) -> float:
    """Return a little more than the longest wait for a flush in a configuration.

    Alertmanager prints it in one fixed layout, where the root route's keys are indented by two.
    """
    root, nested = dict(_DEFAULT_TIMERS), []
    timers = re.findall(r"^([ -]+)(group_wait|group_interval): (\w+)$", config, re.MULTILINE)
    for indent, timer, duration in timers:
        parts = re.findall(r"(\d+)(ms|[smhdwy])", duration)
        seconds = sum(int(count) * _UNITS[unit] for count, unit in parts)
        if indent == "  ":
            root[timer] = seconds
        else:
            nested.append(seconds)
    return min(max(*root.values(), *nested), _LONGEST_TIMER) + 2.0


def _annotations(event: dict[str, Any]) -> dict[str, str]:
    members = [str(member) for member in event["members"]]
    place = f" in {event['zone']}" if event.get("zone") else ""
    more = ", ..." if len(members) > _LISTED_MEMBERS else ""
    annotations = {
        "summary": f"{event['label']}{place} on feed {event['feed']}",
        "description": event.get("detail"),
        "people": str(len(members)),
        "members": ", ".join(members[:_LISTED_MEMBERS]) + more,
        "position": ", ".join(f"{metres:.1f}" for metres in event.get("position", ())),
        "probability": f"{event['p']:.2f}",
        "event": f"{event['id']} of run {event['run']}, since t = {event['since']:.1f}",
    }
    if event["change"] == "end":
        annotations["ended"] = f"{_rfc3339(event['time'])} ({event['reason']})"
    return {name: text for name, text in annotations.items() if text}


def _rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
