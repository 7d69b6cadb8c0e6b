"""The engine's stage for all the rules of one feed."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from streamact.config.rules import Line, Rule, Zone
from streamact.config.site import Site
from streamact.config.validation.mistakes import likely_fix
from streamact.core.budget import OVERLOAD
from streamact.core.errors import Refusal
from streamact.core.event import Event
from streamact.core.event_log import EventLog
from streamact.core.sighting import GONE, Person, Sighting
from streamact.routes.model import UNUSUAL
from streamact.rules.alerts import RuleAlerts
from streamact.rules.calendar import Calendar
from streamact.rules.conditions import Condition
from streamact.rules.feed_rules import FeedRules
from streamact.rules.matches import NOTHING
from streamact.rules.motion import Motion
from streamact.rules.open_events import OpenEvents, Topic
from streamact.rules.places.sides import INSIDE
from streamact.rules.places.stage import DIRECTIONS, LATELY, Passage, Place, PlaceStage
from streamact.rules.subjects import Everyone
from streamact.tracking.clock import ROUNDING

RELOADED = "reloaded"

_CHECK_SECONDS = 0.2  # between checks of lasting conditions; entries and crossings are at once
_LEAST_GAP_CHECKS = 2.5  # so one missed check or frame is never a gap
_REGROUPING_SECONDS = 15.0  # that the models need to find a group again after overload


class _Running(NamedTuple):
    rule: Rule
    condition: Condition
    alerts: RuleAlerts


class RuleStage:
    def __init__(
        self,
        site: Site,
        log: EventLog,
        places: PlaceStage,
        route_names: Sequence[str],
        held_back: Counter[str],
    ) -> None:
        self.calendar = Calendar()
        self._log, self._places, self._held_back = log, places, held_back
        self._route_names = route_names
        self._alerts: dict[tuple[Rule, Zone | None, Line | None], RuleAlerts] = {}
        self._newcomers: dict[Person, float] = {}  # with when each was first seen
        self._paused: frozenset[str] = frozenset()
        self._stale_until: dict[RuleAlerts, float] = {}
        self._motion: Motion | None = None
        self._latest: Sighting | None = None
        self._checked = -math.inf
        self.check_routes(site)
        self.reload(site)

    def check_routes(self, site: Site) -> None:
        """Refuse a site with a rule that could never fire."""
        for rule in site.rules:
            _topic(rule, self._route_names)

    def reload(self, site: Site) -> None:
        """Take new rules, once the places have. Unchanged ones keep their timers and alerts."""
        old, self._alerts = self._alerts, {}
        running, of_feed = [], []
        for rule in site.rules_for(self._log.feed):
            zone, line = site.places_of(rule)
            if (key := (rule, zone, line)) not in old:
                old[key] = RuleAlerts(rule, self._log, self._held_back, self._newcomers)
            alerts = self._alerts[key] = old.pop(key)
            if rule.is_about_feed:
                of_feed.append(alerts)
                continue
            where = (self._places.places[zone], zone.area) if zone else (None, 0.0)
            condition = Condition(rule, _topic(rule, self._route_names), *where)
            running.append((_Running(rule, condition, alerts), line or zone))
        for alerts in old.values():
            _retire(alerts, RELOADED)
        self.calendar.reload(site, [rule for rule, _, _ in self._alerts])
        self.of_feed = FeedRules(of_feed, self._log, self.calendar)
        self._running = [each for each, _ in running]
        self._by_place: dict[Place, list[_Running]] = defaultdict(list)
        for each, place in running:
            if place and each.rule.is_instant:
                self._by_place[self._places.places[place]].append(each)
        conditions = (each.condition for each in self._running)
        wanted = [(each.topic, each.least_size) for each in conditions if each.topic]
        self._open_events = OpenEvents(self._log, wanted)
        self.watches_tracks = bool(running)
        needs_motion = any(each.rule.needs_speeds for each in self._running)
        self._motion = (self._motion or Motion()) if needs_motion else None

    def observe(self, sighting: Sighting, period: float) -> None:
        """Take a sighting that the models and places have seen. `period` is the usual one."""
        if not self._running:
            return
        t, self._latest = sighting.t, sighting
        for slot in sighting.born.tolist():
            self._newcomers[sighting.people[slot]] = t
        if self._motion:
            self._motion.observe(sighting)
        if len(sighting.handovers):
            self._hand_over(sighting)
        self._take_passages(sighting)
        if t - self._checked >= _CHECK_SECONDS - ROUNDING:
            self._check(sighting, _LEAST_GAP_CHECKS * max(period, _CHECK_SECONDS))

    def read(self, events: Sequence[Event]) -> None:
        """Take what has been said since the last call."""
        self._open_events.read(events)
        self.of_feed.read(events)

    def pause(self, names: frozenset[str]) -> None:
        """Give up these rules under overload, and take the others back."""
        for rule, _, alerts in self._running if names != self._paused else ():
            if rule.name in names - self._paused:
                self._stale_until.pop(alerts, None)
                for episode in alerts.episodes.values():
                    alerts.stale |= dict.fromkeys(episode.match.people if episode.alert else ())
                alerts.close(OVERLOAD)
            elif rule.name in self._paused - names:
                self._stale_until[alerts] = self._log.t + _REGROUPING_SECONDS
                if rule.route and self._latest:  # everyone's route is picked up half-way
                    alerts.stale = dict.fromkeys(self._latest.people)
                    self._stale_until[alerts] = math.inf
        self._paused = names

    def degraded(self, by_overload: tuple[str, ...]) -> tuple[str, ...]:
        """Add the rules that are back from a pause but still pass over some people."""
        if not self._stale_until:
            return by_overload
        for alerts, until in list(self._stale_until.items()):
            while alerts.stale and (
                self._log.t > until or next(reversed(alerts.stale)).slot == GONE
            ):
                alerts.stale.popitem()
            if not alerts.stale:
                del self._stale_until[alerts]
        return tuple(dict.fromkeys([*by_overload, *(a.rule.name for a in self._stale_until)]))

    def silence(self, seconds: float, cameras: Mapping[str, float]) -> None:
        """Take the time since the last frame, and each camera's. Cooldowns run on through it."""
        self.of_feed.silence(seconds, cameras)
        for each in self._running if seconds else ():
            each.alerts.announcer.tell_of_missed(self._log.t + seconds)

    def end_scene(self, reason: str) -> None:
        """End every track, once the places have."""
        if self._latest:
            self._take_passages(self._latest)
        for each in self._running:
            each.alerts.close(reason)
        self._newcomers.clear()
        self._motion = self._motion and Motion()
        self._latest, self._checked = None, -math.inf

    def close(self, reason: str) -> None:
        for alerts in self._alerts.values():
            _retire(alerts, reason)

    def shift(self, seconds: float) -> None:
        """Follow a clock that has been reset."""
        for alerts in self._alerts.values():
            alerts.announcer.shift(seconds)

    def _is_on(self, rule: Rule, t: float) -> bool:
        return rule.name not in self._paused and self.calendar.includes(rule, t)

    def _hand_over(self, sighting: Sighting) -> None:
        heirs = {sighting.people[a]: sighting.people[b] for a, b in sighting.handovers.tolist()}
        for each in self._running:
            if each.alerts.episodes:
                each.alerts.hand_over(sighting.t, heirs)

    def _take_passages(self, sighting: Sighting) -> None:
        """Act at once on crossings, and on entries, since a car can pass between two checks."""
        passages: dict[Place, list[Passage]] = defaultdict(list)
        for passage in self._places.passages:
            if passage.place in self._by_place and (
                passage.side == INSIDE or not passage.place.is_zone
            ):
                passages[passage.place].append(passage)
        if not passages:
            return
        asking = (each.rule for place in passages for each in self._by_place[place])
        needs_speeds = any(rule.line and rule.needs_speeds for rule in asking)
        t, motion = sighting.t, self._motion if needs_speeds else None
        everyone = Everyone(sighting, self._places, self._open_events, motion, lasting=False)
        for place, there in passages.items():
            slots = np.array([passage.slot for passage in there])
            for rule, condition, alerts in self._by_place[place]:
                if not self._is_on(rule, t):
                    continue
                matches = condition.match_among(everyone, slots)
                if place.is_zone:
                    alerts.glimpse(t, matches)
                    continue
                for passage in there:
                    direction = DIRECTIONS[passage.side]
                    if passage.person in matches.rows and rule.direction in ("either", direction):
                        match = matches.of(passage.person)
                        detail = f"{match.detail} crossed {place.name} {direction}"
                        alerts.pulse(t, round(passage.t, 3), match._replace(detail=detail))

    def _check(self, sighting: Sighting, least_gap: float) -> None:
        t, then, self._checked = sighting.t, self._checked, sighting.t
        while self._newcomers and t - next(iter(self._newcomers.values())) > LATELY:
            del self._newcomers[next(iter(self._newcomers))]
        everyone = Everyone(sighting, self._places, self._open_events, self._motion, lasting=True)
        # A file has no frames while the view is empty, so a gap that nobody outlasts was that.
        was_empty = least_gap < t - then < math.inf and len(sighting.born) == sighting.live.sum()
        for rule, condition, alerts in self._running:
            if rule.line:
                alerts.announcer.tell_of_missed(t)
                continue
            is_on = self._is_on(rule, t)
            if was_empty and is_on and (empty := condition.match_nobody(everyone)).rows:
                if self._is_on(rule, then):
                    alerts.observe(then, empty, sighting, math.inf)
                alerts.observe(t, empty, sighting, math.inf)
            matches = condition.match(everyone, alerts.episodes) if is_on else NOTHING
            alerts.observe(t, matches, sighting, least_gap)


def _retire(alerts: RuleAlerts, reason: str) -> None:
    """End a rule's alerts for good. What its cooldown has held back is told now or never."""
    alerts.close(reason)
    if alerts.announcer.missed:
        alerts.announcer.tell_of_missed(alerts.announcer.quiet_until)


def _topic(rule: Rule, route_names: Sequence[str]) -> Topic | None:
    """Return the type and label of the events that a rule reads, if it reads any."""
    if rule.activity:
        return "activity", rule.activity
    if rule.group_size:
        return "group", "GROUP"
    if rule.route is None:
        return None
    if not route_names:
        raise Refusal(f"rule {rule.name!r} names a route, so it needs a route model: give --routes")
    known = [*route_names, UNUSUAL]
    for name in sorted(known, key=lambda name: name != rule.route):
        if name.casefold() == rule.route.casefold():
            return "route", name
    fix = likely_fix(rule.route, known)
    raise Refusal(f"rule {rule.name!r}: the route model has no route {rule.route!r}; {fix}")
