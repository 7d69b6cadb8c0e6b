"""What Prometheus sees. Engines only count; this reads their counts when it is scraped."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from streamact.analytics.tally import Tally
from streamact.service.feeds.feed import Snapshot
from streamact.service.publisher import Publisher

type Read = Callable[[Snapshot], Mapping[Any, float]]  # by tuples of labels, `feed` first


def _own(read: Callable[[Snapshot], Any]) -> Read:
    """Read a number, or numbers by the labels that follow `feed`."""

    def labelled(feed: Snapshot) -> dict[tuple[str, ...], float]:
        values = read(feed)
        pairs = values.items() if isinstance(values, Mapping) else [((), values)]
        return {(feed.name, *((key,) if type(key) is str else key)): value for key, value in pairs}

    return labelled


def _stat(name: str) -> Read:
    return _own(lambda feed: getattr(feed.stats, name))


def _health(key: str) -> Read:
    return _own(lambda feed: feed.state["health"][key])


def _of_cameras(key: str) -> Read:
    """A scene's cameras are labelled with their own names."""
    return lambda feed: {(name,): health[key] for name, health in feed.state["cameras"].items()}


def _idle(feed: Snapshot) -> dict[tuple[str, ...], float]:
    return {**_of_cameras("idle_seconds")(feed), **_health("idle_seconds")(feed)}


def _dropped(feed: Snapshot) -> dict[tuple[str, ...], float]:
    """Frames that went with a lost engine count for its feed or scene."""
    dropped = dict(_of_cameras("dropped")(feed))
    with_engines = feed.state["health"]["dropped"] - sum(dropped.values())
    return dropped | {(feed.name,): dropped.get((feed.name,), 0) + with_engines}


def _moves(column: int) -> Read:
    return _own(lambda feed: {move: n[column] for move, n in feed.stats.move_counts.items()})


def _of_zones(read: Callable[[Tally], float]) -> Read:
    return _own(lambda feed: {t.place: read(t) for t in feed.counts if t.kind == "zone"})


def _of_lines(prefix: str) -> Read:
    ways = "left-to-right", "right-to-left"
    return _own(
        lambda feed: {
            (tally.place, way): tally.sums[prefix + way]
            for tally, way in product(feed.counts, ways)
            if tally.kind == "line"
        }
    )


# A name that ends in _total is a counter, and any other a gauge.
_SERIES: tuple[tuple[str, str, str, Read], ...] = (
    ("frames_total", "", "Frames that the engine acted on.", _health("frames")),
    ("frames_received_total", "", "Frames that arrived.", _of_cameras("frames")),
    ("frames_rejected_total", "cause", "Frames refused whole.", _own(lambda f: f.rejected)),
    ("frames_lost_total", "", "Frames that never arrived, by their seq.", _of_cameras("lost")),
    ("frames_dropped_total", "", "Frames shed under overload.", _dropped),
    ("feed_idle_seconds", "", "Time since the last usable frame.", _idle),
    ("rows_skipped_total", "cause", "Rows left out.", _stat("rows_skipped")),
    ("tracks_broken_total", "cause", "Tracks cut in two.", _stat("tracks_broken")),
    ("ids_mended_total", "kind", "A tracker's ids put right.", lambda f: f.stats.ids_mended),
    ("clock_resets_total", "", "Resets of the feed's clock.", _stat("clock_resets")),
    ("stage_seconds_total", "stage", "Time in each stage.", _stat("stage_seconds")),
    ("proposals_total", "move", "The sampler's proposals.", _moves(0)),
    ("acceptances_total", "move", "Proposals that it accepted.", _moves(1)),
    ("alerts_held_back_total", "rule", "Alerts that were held back.", _stat("alerts_held_back")),
    ("engine_restarts_total", "", "Engines lost and replaced.", _own(lambda f: f.restarts)),
    ("people", "", "People being followed.", _stat("people")),
    ("open_events", "type label", "Events now open.", _stat("open_events")),
    ("route_misfit", "", "Share of the last 50 journeys that fit no route.", _stat("route_misfit")),
    ("lag_seconds", "", "How long the oldest waiting frame has waited.", _health("lag_seconds")),
    ("backlog_frames", "", "Frames waiting for the engine.", _own(lambda f: f.backlog)),
    ("effort", "", "Share of proposals made; below 1 under overload.", _health("effort")),
    ("line_crossings_total", "line direction", "People who crossed a line.", _of_lines("")),
    ("line_visits_total", "line direction", "Visits that crossed a line.", _of_lines("visits-")),
    ("zone_entries_total", "zone", "People who entered.", _of_zones(lambda t: t.sums["entries"])),
    ("zone_visits_total", "zone", "Visits that entered.", _of_zones(lambda t: t.sums["visits"])),
    ("zone_occupancy", "zone", "People in a zone now.", _of_zones(lambda t: t.occupancy)),
)
_DURATIONS = {"dwell": "How long people stayed in a zone.", "wait": "How long people queued."}
_DURATION_BUCKETS = (2, 5, 10, 20, 30, 60, 120, 180, 300, 600, 1200, 1800, 3600)
_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.1, 0.25, 0.5, 1, 2.5, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        # Messages refused before they had a feed. One cause is there from the start, so that the
        # series exists before anything has gone wrong.
        self.unread = Counter({"undecodable": 0})
        self.latency = Histogram(
            "streamact_frame_latency_seconds",
            "From reading a frame to publishing its events.",
            buckets=_LATENCY_BUCKETS,
            registry=self.registry,
        )
        self._families: list[Metric] = []
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterable[Metric]:
        return self._families

    def render(self, ready: bool, feeds: list[Snapshot], publisher: Publisher) -> bytes:
        families = {}
        for name, labels, meaning, read in _SERIES:
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            families[name] = kind(f"streamact_{name}", meaning, labels=["feed", *labels.split()])
            for feed in feeds:
                for values, number in read(feed).items():
                    families[name].add_metric(values, number)
        for cause, count in dict(self.unread).items():
            families["frames_rejected_total"].add_metric(["", cause], count)
        events = CounterMetricFamily("streamact_events", "Events sent.", labels=["feed", "type"])
        for name, counts in dict(publisher.published).items():
            for type, count in dict(counts).items():
                events.add_metric([name, type], count)
        failing = publisher.history.is_failing
        self._families = [
            GaugeMetricFamily("streamact_ready", "1 once compiled and listening.", ready),
            GaugeMetricFamily("streamact_history_failing", "1 if it cannot be written.", failing),
            events,
            *families.values(),
            *_durations(feeds),
        ]
        return generate_latest(self.registry)


def _durations(feeds: list[Snapshot]) -> Iterator[Metric]:
    for name, meaning in _DURATIONS.items():
        family = HistogramMetricFamily(
            f"streamact_{name}_seconds", meaning, labels=["feed", "zone"]
        )
        for tally in (tally for feed in feeds for tally in feed.counts if tally.kind == "zone"):
            durations = getattr(tally, name)
            buckets = [(f"{most:.1f}", durations.at_most(most)) for most in _DURATION_BUCKETS]
            buckets.append(("+Inf", durations.count))
            family.add_metric([tally.feed, tally.place], buckets, durations.total)
        yield family
