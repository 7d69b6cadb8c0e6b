"""How delivery is going, for Prometheus. Sinks appear by name, never by URL."""

import time
from collections.abc import Callable, Iterator, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamact.sinks.delivery import Delivery
from streamact.sinks.spool.store import Spool


def _oldest_seconds(delivery: Delivery) -> float:
    first = delivery.outbox.first()
    return max(time.time() - first.time, 0.0) if first else 0.0


_PER_SINK: dict[str, tuple[str, Callable[[Delivery], float]]] = {
    "up": ("0 if the last attempt to reach the sink failed.", lambda d: d.up),
    "waiting": ("Alert events not yet delivered.", lambda d: len(d.outbox)),
    "oldest_waiting_seconds": ("Age of the oldest undelivered alert event.", _oldest_seconds),
    "delivered_total": ("Alert events that the sink took.", lambda d: d.delivered),
    "failures_total": ("Attempts that failed.", lambda d: d.failures),
}


class SinkMetrics(Collector):
    def __init__(self, current: Callable[[], tuple[Sequence[Delivery], Spool | None]]) -> None:
        self._current = current  # A reload changes the sinks.

    def collect(self) -> Iterator[Metric]:
        deliveries, spool = self._current()
        if spool is None:
            return
        for name, (meaning, read) in _PER_SINK.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"streamact_sink_{name}", meaning, labels=["sink"])
            for delivery in deliveries:
                family.add_metric([delivery.name], read(delivery))
            yield family
        dropped = CounterMetricFamily(
            "streamact_sink_dropped_total", "Alert events given up.", labels=["sink", "cause"]
        )
        for delivery in deliveries:
            dropped.add_metric([delivery.name, "refused"], delivery.refused)
            dropped.add_metric([delivery.name, "overflow"], delivery.outbox.overflowed)
        yield dropped
        yield CounterMetricFamily(
            "streamact_spool_errors_total",
            "Failed writes of undelivered alerts to disk.",
            value=spool.write_errors,
        )
