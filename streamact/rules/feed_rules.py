"""The rules about the feed itself: its silence, a camera's, and its `feed` events."""

from collections.abc import Iterable, Mapping, Sequence

from streamact.core.event import Event
from streamact.core.event_log import EventLog
from streamact.core.message import folded
from streamact.rules.alerts import RuleAlerts
from streamact.rules.calendar import Calendar
from streamact.rules.matches import Match

_WHOLE_FEED = ""


class FeedRules:
    def __init__(self, rules: Sequence[RuleAlerts], log: EventLog, calendar: Calendar) -> None:
        self._silences = [alerts for alerts in rules if alerts.rule.silent_seconds]
        self._of_events = [alerts for alerts in rules if alerts.rule.feed_event]
        self._log, self._calendar = log, calendar
        self._open = {id: event for id, event in log.open.items() if event.type == "feed"}
        self._silent_for = 0.0

    def silence(self, seconds: float, cameras: Mapping[str, float]) -> None:
        """Take the time since the feed's last frame, and what each silent camera's was then."""
        self._silent_for, t = seconds, self._log.t + seconds
        for alerts in self._silences:
            rule, limit = alerts.rule, alerts.rule.silent_seconds or 0.0
            named = folded(rule.feed or self._log.feed)
            dead = [
                name
                for name, silent_for in cameras.items()
                if silent_for >= limit and named in map(folded, (self._log.feed, name))
            ]
            if seconds >= limit and (not dead or named == folded(self._log.feed)):
                dead.append(_WHOLE_FEED)
            matches = {
                name: Match((), None, f"no frame {f'from {name} ' if name else ''}for {limit:g} s")
                for name in dead
            }
            is_on = self._calendar.includes(rule, t)
            alerts.hold(t, matches if is_on else {}, "resumed" if is_on else "cleared")

    def read(self, events: Iterable[Event]) -> None:
        """Take what has been said, one by one, since an event can start and end at once."""
        if self._of_events:
            for event in [event for event in events if event.type == "feed"]:
                self._open[event.id] = event
                if event.change == "end":
                    del self._open[event.id]
                self._check(event.reason or "cleared")
            self._check("cleared")

    def end_silences(self, reason: str) -> None:
        for alerts in self._silences:
            alerts.hold(self._log.t, {}, reason)

    def _check(self, reason: str) -> None:
        t = self._log.t + self._silent_for
        for alerts in self._of_events:
            matches = {
                id: Match((), None, event.detail or event.label)
                for id, event in self._open.items()
                if event.label == alerts.rule.feed_event and self._calendar.includes(alerts.rule, t)
            }
            alerts.hold(t, matches, reason)
