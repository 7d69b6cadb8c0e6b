"""What Prometheus sees. Engines only count; this reads their counts when it is scraped."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streamact.service.feed import Snapshot

Values = float | Mapping[Any, float]  # a mapping is keyed by the labels after `feed`
Series = tuple[str, tuple[str, ...], str, Callable[[Snapshot], Values]]


def _health(key: str) -> Callable[[Snapshot], Values]:
    return lambda feed: feed.state["health"][key]


def _moves(column: int) -> Callable[[Snapshot], Values]:
    return lambda feed: {move: counts[column] for move, counts in feed.stats.move_counts.items()}


# A name that ends in _total is a counter, and any other a gauge.
_SERIES: tuple[Series, ...] = (
    ("frames_total", (), "Frames that the engine acted on.", _health("frames")),
    ("frames_rejected_total", ("cause",), "Frames refused whole.", lambda f: f.rejected),
    ("frames_lost_total", (), "Frames that never arrived, by their seq.", _health("lost")),
    ("frames_dropped_total", (), "Frames shed under overload.", _health("dropped")),
    ("rows_skipped_total", ("cause",), "Rows left out.", lambda f: f.stats.rows_skipped),
    ("tracks_broken_total", ("cause",), "Tracks cut in two.", lambda f: f.stats.tracks_broken),
    ("clock_resets_total", (), "Resets of the feed's clock.", lambda f: f.stats.clock_resets),
    ("stage_seconds_total", ("stage",), "Time in each stage.", lambda f: f.stats.stage_seconds),
    ("proposals_total", ("move",), "The sampler's proposals.", _moves(0)),
    ("acceptances_total", ("move",), "Proposals that it accepted.", _moves(1)),
    (
        "alerts_held_back_total",
        ("rule",),
        "Alerts that a cooldown held back.",
        lambda f: f.stats.alerts_held_back,
    ),
    ("engine_restarts_total", (), "Engines lost and replaced.", lambda f: f.restarts),
    ("people", (), "Tracks being followed.", lambda f: f.stats.people),
    ("open_events", ("type", "label"), "Events now open.", lambda f: f.stats.open_events),
    ("lag_seconds", (), "How long the oldest waiting frame has waited.", _health("lag_seconds")),
    ("backlog_frames", (), "Frames waiting for the engine.", lambda f: f.backlog),
    ("effort", (), "Share of proposals made; below 1 under overload.", _health("effort")),
    ("feed_idle_seconds", (), "Time since the last usable frame.", _health("idle_seconds")),
)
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

    def render(
        self, ready: bool, feeds: list[Snapshot], published: Mapping[tuple[str, str], int]
    ) -> bytes:
        families = {}
        for name, labels, meaning, read in _SERIES:
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            families[name] = kind(f"streamact_{name}", meaning, labels=["feed", *labels])
            for feed in feeds:
                for more, value in _labelled(read(feed)):
                    families[name].add_metric([feed.name, *more], value)
        for cause, count in dict(self.unread).items():
            families["frames_rejected_total"].add_metric(["", cause], count)
        events = CounterMetricFamily("streamact_events", "Events sent.", labels=["feed", "type"])
        for feed_and_type, count in dict(published).items():
            events.add_metric(feed_and_type, count)
        up = GaugeMetricFamily("streamact_ready", "1 once compiled and listening.", value=ready)
        self._families = [up, events, *families.values()]
        return generate_latest(self.registry)


def _labelled(values: Values) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(values, Mapping):
        for key, value in values.items():
            yield key if isinstance(key, tuple) else (key,), value
    else:
        yield (), values
