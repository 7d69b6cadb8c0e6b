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
from itertools import batched
from typing import Any
from urllib.parse import urlsplit

from streamact.sinks.kinds.endpoint import Endpoint
from streamact.sinks.message import Message
from streamact.sinks.sink import Gone, Rejected
from streamact.sinks.target import Target

REPEAT_RESOLVED_SECONDS = 300.0
_BATCH = 64
_LISTED_MEMBERS = 50
_DEFAULT_TIMERS = {"group_wait": 30.0, "group_interval": 300.0}
_LONGEST_TIMER = 600.0  # a slower route is likelier to be someone else's daily digest than ours
_UNITS = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}


@dataclass
class _Alert:
    """Its times are on the sink's steady clock."""

    labels: dict[str, str]
    annotations: dict[str, str]
    began: float
    ended: float | None = None
    held_by: str | None = None  # the start time of the Alertmanager process that took it
    held_until: float = 0.0
    flushed: bool = False
    link: str | None = None

    def as_posted(self, clock_shift: float) -> dict[str, Any]:
        posted = {"labels": self.labels, "annotations": self.annotations}
        more = {"startsAt": _rfc3339(self.began + clock_shift), "generatorURL": self.link or ""}
        # With no endsAt it expires by itself should we die, and any later endsAt overrides it.
        if self.ended is not None:
            more["endsAt"] = _rfc3339(max(self.began, self.ended, self.held_until) + clock_shift)
        return posted | more


class Alertmanager:
    """Keeps time on a clock that never jumps, and posts times on Alertmanager's own."""

    refresh_seconds = 10.0

    def __init__(self, target: Target, memory: MutableMapping[str, str]) -> None:
        url = urlsplit(target.url)
        root = url.path.rstrip("/").removesuffix("/api/v2/alerts")
        self._endpoint = Endpoint(target, url._replace(path=root))
        self._settings, self._wording = target.settings, target.wording
        self._memory = memory
        self._epoch = time.time() - time.monotonic()

    def send(self, message: Message) -> None:
        event = message.event()
        happened = self._now() - max(time.time() - message.time, 0.0)
        if message.alert in self._memory:
            alert = self._load(message.alert)
        else:
            labels = self._labels(event, message)
            alert = _Alert(labels, {}, happened, link=self._wording.link(event))
        alert.annotations = _annotations(event)
        if message.change == "end":
            alert.ended = happened
            if message.alert in self._memory:  # Even if the end is refused, stop repeating it.
                self._store(message.alert, alert)
        self._post({message.alert: alert})

    def refresh(self) -> bool:
        alerts = []
        for key in list(self._memory):
            alert = self._load(key)
            over = max(alert.ended or 0.0, alert.held_until) + REPEAT_RESOLVED_SECONDS
            if alert.ended is not None and alert.flushed and self._now() > over:
                del self._memory[key]
            else:
                alerts.append((key, alert))
        for batch in batched(alerts, _BATCH, strict=False):
            self._post(dict(batch))
        return bool(alerts)

    def close(self) -> None:
        self._endpoint.close()

    def _now(self) -> float:
        return self._epoch + time.monotonic()

    def _post(self, alerts: dict[str, _Alert]) -> None:
        started, hold = self._status()
        now = self._now()
        for alert in alerts.values():
            if alert.held_by != started and not alert.flushed:
                alert.held_by, alert.held_until = started, now + hold
            # An earlier run may have stored times from a clock that was since set back.
            alert.began, alert.ended = min(alert.began, now), alert.ended and min(alert.ended, now)
            alert.held_until = min(alert.held_until, now + hold)
            alert.flushed |= now > alert.held_until
        shift = round(time.time() + self._endpoint.seconds_ahead - now)
        body = json.dumps([alert.as_posted(shift) for alert in alerts.values()])
        self._endpoint.post(body, path="/api/v2/alerts")
        for key, alert in alerts.items():
            self._store(key, alert)

    def _status(self) -> tuple[str, float]:
        """Ask when Alertmanager started, and how long an alert must last for it to notify."""
        started = config = ""
        # A proxy or a look-alike may offer nothing but the alerts themselves.
        with suppress(Rejected, Gone, ValueError, LookupError, TypeError):
            status = json.loads(self._endpoint.get("/api/v2/status"))
            started, config = str(status["uptime"]), str(status["config"]["original"])
        hold = self._settings.hold_seconds
        return started, hold_for(config) if hold is None else hold

    def _labels(self, event: dict[str, Any], message: Message) -> dict[str, str]:
        # Labels are the identity. Without alert_id, one meeting's end would resolve another's.
        labels = {"alertname": event["label"], "feed": event["feed"], "alert_id": message.alert}
        optional = {key: event[key] for key in ("zone", "severity") if event.get(key)}
        return optional | self._settings.labels | labels

    def _load(self, key: str) -> _Alert:
        stored = json.loads(self._memory[key])
        stored.pop("held_from", None)  # Version 0.2 stored this in place of `held_by`.
        return _Alert(**stored)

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
