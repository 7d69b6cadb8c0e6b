"""How delivery is going, for Prometheus. Sinks appear by name, never by URL."""

import time
from collections.abc import Callable, Iterator, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamact.sinks.courier import Courier
from streamact.sinks.spool import Spool


def _oldest_seconds(courier: Courier) -> float:
    first = courier.outbox.first()
    return max(time.time() - first.time, 0.0) if first else 0.0


_PER_SINK: dict[str, tuple[str, Callable[[Courier], float]]] = {
    "up": ("0 if the last attempt to reach the sink failed.", lambda c: c.up),
    "waiting": ("Alert events not yet delivered.", lambda c: len(c.outbox)),
    "oldest_waiting_seconds": ("Age of the oldest undelivered alert event.", _oldest_seconds),
    "delivered_total": ("Alert events that the sink took.", lambda c: c.delivered),
    "failures_total": ("Attempts that failed.", lambda c: c.failures),
}


class SinkMetrics(Collector):
    def __init__(self, couriers: Sequence[Courier], spool: Spool) -> None:
        self._couriers = couriers
        self._spool = spool

    def collect(self) -> Iterator[Metric]:
        for name, (meaning, read) in _PER_SINK.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"streamact_sink_{name}", meaning, labels=["sink"])
            for courier in self._couriers:
                family.add_metric([courier.name], read(courier))
            yield family
        dropped = CounterMetricFamily(
            "streamact_sink_dropped_total", "Alert events given up.", labels=["sink", "cause"]
        )
        for courier in self._couriers:
            dropped.add_metric([courier.name, "refused"], courier.refused)
            dropped.add_metric([courier.name, "overflow"], courier.outbox.overflowed)
        yield dropped
        yield CounterMetricFamily(
            "streamact_spool_errors_total",
            "Failed writes of undelivered alerts to disk.",
            value=self._spool.write_errors,
        )
