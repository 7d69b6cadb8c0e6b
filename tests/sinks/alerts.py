"""Alert events as `serve` submits them, and somewhere to send them."""

import threading
import time
from contextlib import contextmanager

from paho.mqtt.client import CallbackAPIVersion, Client

from streamact.ledger import Ledger


def hook(url, **more):
    return {"kind": "webhook", "url": url, **more}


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
        self.ledger = Ledger(feed)
        self.run = run

    def start(self, label="gathering", members=(3, 7), **fields):
        self.ledger.start("alert", label, members, self.ledger.t, 0.9, (4.0, 1.0), **fields)
        return self._said()

    def update(self, event, **changed):
        self.ledger.update(event["id"], **changed)
        return self._said()

    def end(self, event):
        self.ledger.end(event["id"], "cleared", self.ledger.t)
        return self._said()

    def whole(self, label="gathering", **fields):
        start = self.start(label, **fields)
        return [start, self.end(start)]

    def _said(self):
        (event,) = self.ledger.drain()
        self.ledger.t += 1.0
        return event.as_dict() | {"run": self.run, "time": time.time()}
