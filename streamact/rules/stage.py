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
from streamact.rules.alerts import Alarm, Match
from streamact.rules.zones import LineWatch, ZoneWatch
from streamact.tracking.clock import ROUNDING

_TICK = 0.2  # seconds between looks at lasting conditions; zones and lines see every frame


class RuleBook:
    def __init__(
        self, site: Site, event_log: EventLog, route_names: Sequence[str], held_back: Counter[str]
    ) -> None:
        rules = site.rules_for(event_log.feed)
        self.watches_tracks = site.watches_tracks(event_log.feed)
        self._event_log = event_log
        self._subjects = {rule.name: _subject(rule, route_names) for rule in site.rules}
        self._alarms = [Alarm(rule, event_log, held_back) for rule in rules]
        self._silences = [a for a in self._alarms if a.rule.kind == "silence"]
        self._crossings = [a for a in self._alarms if a.rule.kind == "line"]
        self._lasting = [a for a in self._alarms if a.rule.kind not in ("silence", "line")]
        used = {name for rule in rules for name in (rule.zone, rule.line)}
        self._zones = {z.name: ZoneWatch(z.polygon) for z in site.zones if z.name in used}
        self._lines = {
            line.name: LineWatch(line.points) for line in site.lines if line.name in used
        }
        self._looked = -math.inf

    def observe(self, sighting: Sighting, period: float) -> None:
        """Take a sighting that the models have seen. `period` is the usual time between frames."""
        for place in (*self._zones.values(), *self._lines.values()):
            place.observe(sighting)
        for alarm in self._crossings:
            self._report_crossings(alarm, sighting)
        least_gap = 2.5 * max(period, _TICK)
        if sighting.t - self._looked >= _TICK - ROUNDING:
            self._looked, due = sighting.t, self._lasting
        else:  # a car can pass through a zone between two looks
            due = [
                alarm
                for alarm in self._lasting
                if alarm.rule.zone and self._zones[alarm.rule.zone].entered
                if not alarm.rule.for_seconds and self._subjects[alarm.rule.name] is None
            ]
        if due:
            self._look(due, sighting, least_gap)

    def silence(self, seconds: float) -> None:
        for alarm in self._silences:
            if seconds >= (alarm.rule.silent_seconds or 0):
                match = Match((), None, f"no frame for {alarm.rule.silent_seconds:g} s")
                alarm.hold(self._event_log.t + seconds, match)

    def end_silence(self, reason: str) -> None:
        for alarm in self._silences:
            alarm.close(reason, self._event_log.t)

    def end_scene(self, reason: str) -> None:
        for alarm in self._lasting:
            alarm.close(reason)

    def shift(self, seconds: float) -> None:
        """Follow a clock that has been reset."""
        self._looked = -math.inf
        for alarm in self._alarms:
            alarm.shift(seconds)

    def _report_crossings(self, alarm: Alarm, sighting: Sighting) -> None:
        rule = alarm.rule
        for slot, direction in self._lines[rule.line or ""].crossings:
            if rule.direction in ("either", direction):
                x, y = sighting.last_xy[slot].tolist()
                detail = f"crossed {rule.line} {direction}"
                alarm.pulse(sighting.t, Match((sighting.people[slot],), (x, y), detail))

    def _look(self, alarms: list[Alarm], sighting: Sighting, least_gap: float) -> None:
        events: dict[tuple[str, str], list[tuple[Event, tuple[Person, ...]]]] = defaultdict(list)
        if any(self._subjects[alarm.rule.name] for alarm in alarms):
            for event in self._event_log.open.values():
                events[event.type, event.label].append((event, self._event_log.people[event.id]))
        for alarm in alarms:
            rule = alarm.rule
            zone = self._zones[rule.zone] if rule.zone else None
            if subject := self._subjects[rule.name]:
                matches = conditions.open_events(
                    rule, sighting, zone, events[subject], alarm.spells
                )
            elif rule.min_people:
                matches = conditions.head_count(rule, sighting, zone)
            else:
                matches = conditions.stays(rule, sighting, zone, alarm.waiting(sighting.t))
            alarm.observe(sighting.t, matches, least_gap)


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
