import io
import logging

import pytest
from prometheus_client import CollectorRegistry

from streamact.config.site import Site
from streamact.sinks import delivery, poison
from streamact.sinks.dispatcher import Dispatcher
from tests.servers import alertmanager, mosquitto  # noqa: F401
from tests.sinks.alerts import Alerts
from tests.sinks.certificates import authority, strict_authority  # noqa: F401


class Observed(Dispatcher):
    def __init__(self, site, folder):
        self.registry = CollectorRegistry()
        super().__init__(site, folder, self.registry, "http://127.0.0.1:8765")

    def submit_all(self, events):
        for event in events:
            self.submit(event)
        return events

    def metric(self, name, sink="webhook", **labels):
        return self.registry.get_sample_value(f"streamact_sink_{name}", {"sink": sink, **labels})


@pytest.fixture
def root_log():
    """What `serve` would print. `caplog` also hears the loggers that are kept from it."""
    handler = logging.StreamHandler(io.StringIO())
    logging.getLogger().addHandler(handler)
    yield handler.stream
    logging.getLogger().removeHandler(handler)


@pytest.fixture
def alerts():
    return Alerts()


@pytest.fixture
def dispatch(tmp_path, monkeypatch):
    """Start dispatchers that share a state folder, and that retry without keeping us waiting."""
    monkeypatch.setattr(delivery, "FIRST_RETRY_SECONDS", 0.005)
    monkeypatch.setattr(delivery, "LONGEST_BACKOFF_SECONDS", 0.05)
    monkeypatch.setattr(poison, "RETRY_PARKED_SECONDS", 0.05)
    started = []

    def dispatch(*sinks, **site):
        started.append(Observed(Site(sinks=sinks, **site), tmp_path / "state"))
        return started[-1]

    yield dispatch
    for dispatcher in started:
        dispatcher.close(5)
