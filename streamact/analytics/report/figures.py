"""Boils one feed's counts, visits and alerts down to what its report shows, in bounded memory."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from streamact.analytics.history.query import Query
from streamact.analytics.history.reader import History
from streamact.analytics.report.heat import HeatRow
from streamact.analytics.report.timeline import Timeline
from streamact.analytics.report.wording import Clock
from streamact.analytics.tally import Durations, Tally
from streamact.analytics.visits import Visit

LISTED_ALERTS = 40
_INSTANT = 0.001  # seconds; someone who is seen once still falls within the span


class Alert(NamedTuple):
    began: float
    seconds: float
    rule: str
    severity: str
    detail: str

    @classmethod
    def of(cls, event: Mapping[str, Any], began: float, ended: float) -> Self:
        return cls(began, ended - began, event["label"], event["severity"], event.get("detail", ""))


class Figures:
    """Times come in on the feed's clock, and the timeline holds them as the site's clock reads."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.timeline = Timeline()
        self.stays, self.waits = Durations(), Durations()
        self.people_by_size: Counter[int] = Counter()  # of their visit
        self.routes: Counter[str] = Counter()
        self.places: dict[tuple[str, str], Tally] = {}  # by kind and name
        self.alerts_by_rule: dict[tuple[str, str], Durations] = defaultdict(Durations)
        self.latest_alerts: list[Alert] = []
        self.heat: list[HeatRow] = []

    @property
    def visit_sizes(self) -> dict[int, int]:
        """Round up, since a span of time can cut a visit in two."""
        return {size: -(-people // size) for size, people in sorted(self.people_by_size.items())}

    def cover(self, t: float) -> None:
        """Count a moment as observed, though nobody may have been there."""
        self.timeline.cover(local := self.clock.local(t), local)

    def add_visit(self, person: Visit) -> None:
        timeline, stay = self.timeline, person.last - person.first
        first = self.clock.local(person.first)
        timeline.cover(first, first + max(stay, _INSTANT))
        timeline.add("people", first, 1)
        timeline.add("visits", first, 1 / person.size)
        timeline.add_seconds("present", first, first + stay)
        self.stays.add(stay)
        self.people_by_size[person.size] += 1
        if person.waited:
            self.waits.add(person.waited)
        if person.route:
            self.routes[person.route] += 1

    def add_tally(self, tally: Tally) -> None:
        timeline, place = self.timeline, (tally.kind, tally.place)
        start = self.clock.local(tally.start)
        timeline.cover(start, start + _INSTANT, narrowest=round(tally.end - tally.start))
        amounts = {**tally.sums, "seconds": tally.seconds, "present": tally.person_seconds}
        for measure, amount in amounts.items():
            timeline.add((place, measure), start, amount)
        timeline.add_peak((place, "peak"), start, tally.peak)
        self.places[place] = self.places[place] + tally if place in self.places else tally

    def add_alert(self, alert: Alert) -> None:
        began = self.clock.local(alert.began)
        self.timeline.cover(began, began + _INSTANT)
        self.timeline.add("alerts", began, 1)
        self.alerts_by_rule[alert.rule, alert.severity].add(alert.seconds)
        heapq.heappush(self.latest_alerts, alert._replace(began=began))
        if len(self.latest_alerts) > LISTED_ALERTS:
            heapq.heappop(self.latest_alerts)

    def tallies(self, kind: str) -> list[Tally]:
        return [tally for tally in self.places.values() if tally.kind == kind]

    def flows(self) -> list[tuple[str, int]]:
        """Return how many people went from one zone to another, the most first."""
        flows = {
            f"{before} → {zone.place}": count
            for zone in self.tallies("zone")
            for before, count in zone.came_from.items()
            if before != zone.place
        }
        return Counter(flows).most_common()


def figures_from_history(history: History, query: Query, clock: Clock) -> dict[str, Figures]:
    """Return the figures of each feed that has any."""
    feeds: dict[str, Figures] = defaultdict(lambda: Figures(clock))
    for tally in history.tallies(query):
        feeds[tally.feed].add_tally(tally)
    for person in history.visits(query):
        feeds[person.feed].add_visit(person)
    for event in history.events(query.model_copy(update={"type": "alert"})):
        began = event["began"]
        if began >= (query.since or began):
            ended = event["ended"] or began + event["t"] - event["since"]  # as far as is known
            feeds[event["feed"]].add_alert(Alert.of(event, began, ended))
    for feed, figures in feeds.items():
        figures.heat = list(history.heat(query.model_copy(update={"feed": feed})))
    return dict(sorted(feeds.items()))
