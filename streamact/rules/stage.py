"""All the rules of one feed."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from streamact.config.mistakes import likely_fix
from streamact.config.rules import Rule
from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.core.event_log import EventLog
from streamact.core.sighting import Person, Sighting
from streamact.rules import conditions
from streamact.rules.alerts import Match, RuleAlerts
from streamact.rules.zones import LineSides, ZoneSides
from streamact.tracking.clock import ROUNDING

_CHECK_SECONDS = (
    0.2  # seconds between checks at lasting conditions; zones and lines see every frame
)


class RuleStage:
    def __init__(
        self, site: Site, event_log: EventLog, route_names: Sequence[str], held_back: Counter[str]
    ) -> None:
        rules = site.rules_for(event_log.feed)
        self.watches_tracks = site.watches_tracks(event_log.feed)
        self._event_log = event_log
        self._subjects = {rule.name: _subject(rule, route_names) for rule in site.rules}
        self._alerts = [RuleAlerts(rule, event_log, held_back) for rule in rules]
        self._silences = [a for a in self._alerts if a.rule.kind == "silence"]
        self._crossings = [a for a in self._alerts if a.rule.kind == "line"]
        self._lasting = [a for a in self._alerts if a.rule.kind not in ("silence", "line", "feed")]
        self._of_feed = [a for a in self._alerts if a.rule.kind == "feed"]
        used = {name for rule in rules for name in (rule.zone, rule.line)}
        self._zones = {z.name: ZoneSides(z.polygon) for z in site.zones if z.name in used}
        self._lines = {
            line.name: LineSides(line.points) for line in site.lines if line.name in used
        }
        self._checked = -math.inf

    def observe(self, sighting: Sighting, period: float) -> None:
        """Take a sighting that the models have seen. `period` is the usual time between frames."""
        for place in (*self._zones.values(), *self._lines.values()):
            place.observe(sighting)
        for alerts in self._crossings:
            self._report_crossings(alerts, sighting)
        least_gap = 2.5 * max(period, _CHECK_SECONDS)
        if sighting.t - self._checked >= _CHECK_SECONDS - ROUNDING:
            self._checked, due = sighting.t, self._lasting
        else:  # a car can pass through a zone between two checks
            due = [
                alerts
                for alerts in self._lasting
                if alerts.rule.zone and self._zones[alerts.rule.zone].entered
                if not alerts.rule.for_seconds and self._subjects[alerts.rule.name] is None
            ]
        if due:
            self._check(due, sighting, least_gap)

    def check_feed(self) -> None:
        """Alert on the `feed` events that are open."""
        for alerts in self._of_feed:
            label = alerts.rule.feed_event
            events = [e for e in self._event_log.open.values() if e.type == "feed"]
            for event in (event for event in events if event.label == label):
                alerts.hold(self._event_log.t, Match((), None, event.detail or event.label))
                break
            else:
                alerts.close("cleared", self._event_log.t)

    def silence(self, seconds: float) -> None:
        for alerts in self._silences:
            if seconds >= (alerts.rule.silent_seconds or 0):
                match = Match((), None, f"no frame for {alerts.rule.silent_seconds:g} s")
                alerts.hold(self._event_log.t + seconds, match)

    def end_silence(self, reason: str) -> None:
        for alerts in self._silences:
            alerts.close(reason, self._event_log.t)

    def end_scene(self, reason: str) -> None:
        for alerts in self._lasting:
            alerts.close(reason)

    def shift(self, seconds: float) -> None:
        """Follow a clock that has been reset."""
        self._checked = -math.inf
        for alerts in self._alerts:
            alerts.shift(seconds)

    def _report_crossings(self, alerts: RuleAlerts, sighting: Sighting) -> None:
        rule = alerts.rule
        for slot, direction in self._lines[rule.line or ""].crossings:
            if rule.direction in ("either", direction):
                x, y = sighting.last_xy[slot].tolist()
                detail = f"crossed {rule.line} {direction}"
                alerts.pulse(sighting.t, Match((sighting.people[slot],), (x, y), detail))

    def _check(self, due: list[RuleAlerts], sighting: Sighting, least_gap: float) -> None:
        events: dict[tuple[str, str], list[tuple[Event, tuple[Person, ...]]]] = defaultdict(list)
        if any(self._subjects[alerts.rule.name] for alerts in due):
            for event in self._event_log.open.values():
                events[event.type, event.label].append((event, self._event_log.people[event.id]))
        for alerts in due:
            rule = alerts.rule
            zone = self._zones[rule.zone] if rule.zone else None
            if subject := self._subjects[rule.name]:
                matches = conditions.open_events(
                    rule, sighting, zone, events[subject], alerts.episodes
                )
            elif rule.min_people:
                matches = conditions.head_count(rule, sighting, zone)
            else:
                matches = conditions.stays(rule, sighting, zone, alerts.waiting(sighting.t))
            alerts.observe(sighting.t, matches, least_gap)


def _subject(rule: Rule, route_names: Sequence[str]) -> tuple[str, str] | None:
    """Return the type and label of the events that a rule watches, if it watches any."""
    if rule.activity:
        return "activity", rule.activity
    if rule.group_size:
        return "group", "GROUP"
    if rule.route is None:
        return None
    if not route_names:
        raise Refusal(f"rule {rule.name!r} names a route, so it needs a route model: give --routes")
    known = [*route_names, "unusual"]
    for name in sorted(known, key=lambda name: name != rule.route):
        if name.casefold() == rule.route.casefold():
            return "route", name
    fix = likely_fix(rule.route, known)
    raise Refusal(f"rule {rule.name!r}: the route model has no route {rule.route!r}; {fix}")
