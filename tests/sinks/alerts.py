"""Alert events as `serve` submits them, and somewhere to send them."""

import threading
import time
from contextlib import contextmanager

from paho.mqtt.client import CallbackAPIVersion, Client

from streamact.config.site import Site
from streamact.core.event_log import EventLog
from streamact.sinks.target import Target
from tests.tracking.scenes import people


def hook(url, **more):
    return {"kind": "webhook", "url": url, **more}


def target(sink):
    site = Site(sinks=[sink])
    return Target.read(sink["kind"], site.sinks[0], site, None)


@contextmanager
def listening(broker):
    """Yield a list that fills with each (topic, payload) on the broker."""
    heard, subscribed = [], threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda c, data, m: heard.append((m.topic, m.payload.decode()))
    client.on_subscribe = lambda *args: subscribed.set()
    client.connect(broker.host, broker.port)
    client.subscribe("#", qos=1)
    client.loop_start()
    try:
        assert subscribed.wait(60)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


class Alerts:
    def __init__(self, feed="lobby", run="run1"):
        self.event_log = EventLog(feed)
        self.run = run

    def start(self, label="gathering", members=(3, 7), **fields):
        self.event_log.start(
            "alert", label, people(*members), self.event_log.t, 0.9, (4.0, 1.0), **fields
        )
        return self._said()

    def update(self, event, members=None, **changed):
        self.event_log.update(event["id"], members and people(*members), **changed)
        return self._said()

    def end(self, event):
        self.event_log.end(event["id"], "cleared", self.event_log.t)
        return self._said()

    def whole(self, label="gathering", **fields):
        start = self.start(label, **fields)
        return [start, self.end(start)]

    def _said(self):
        (event,) = self.event_log.drain()
        self.event_log.t += 1.0
        return event.as_dict() | {"run": self.run, "time": time.time()}
