"""A real `streamact serve` process on free loopback ports, with a tracker and a subscriber."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import msgpack
import numpy as np
import zmq
from prometheus_client.parser import text_string_to_metric_families

from streamact.core.frame import Frame
from streamact.io.sockets import open_socket
from tests.servers import eventually, free_port

STREAMACT = [sys.executable, "-m", "streamact"]
COMPILE_SECONDS = 300


def wire(frame, **more):
    """Return a frame's map for the wire."""
    if isinstance(frame, Frame):
        x, y = np.reshape(frame.xy, (-1, 2)).T.tolist()
        ids = frame.ids.tolist() if isinstance(frame.ids, np.ndarray) else list(frame.ids)
        frame = {"t": float(frame.t), "ids": ids, "x": x, "y": y}
    return frame | more


def check_life_cycles(events):
    """Assert that each feed's `seq` has no gap, and each id one start and then one end."""
    seqs, open_now, seen = {}, set(), set()
    for event in events:
        feed = event["run"], event["feed"]
        seqs[feed] = seqs.get(feed, 0) + 1
        assert event["seq"] == seqs[feed]
        key = feed, event["id"]
        if event["change"] == "start":
            assert key not in seen
            seen.add(key)
            open_now.add(key)
        assert key in open_now
        if event["change"] == "end":
            assert event["reason"] and event["until"] >= event["since"]
            open_now.remove(key)
    assert not open_now


def without_run(events):
    """Return events as `replay` gives them."""
    return [{k: v for k, v in event.items() if k not in ("run", "time")} for event in events]


class Service:
    def __init__(self, folder, arguments, config, env, keys, program):
        self.folder = folder
        self.context = zmq.Context()
        self.feed = f"tcp://127.0.0.1:{free_port()}"
        self.publish = f"tcp://127.0.0.1:{free_port()}"
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        self.command = [*program, "serve", "--feed", self.feed, "--publish", self.publish]
        self.command += ["--http", self.address, *map(str, arguments)]
        if config is not None:
            (folder / "site.toml").write_text(config)
            self.command += ["--config", str(folder / "site.toml")]
        self.env = os.environ | {"XDG_STATE_HOME": str(folder / "state")} | env
        self.process = None
        token = self.env.get("STREAMACT_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._web = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        self._keys = keys
        self._tracker = self._subscriber = self._subscribed = None
        self._events = []

    def start(self):
        """Start, or start again on the same ports, and return once ready and subscribed to."""
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, stderr=log, env=self.env)

        def ready():
            assert self.process.poll() is None, self.log()
            with suppress(httpx.TransportError):
                return self.get("/readyz").status_code == 200

        eventually(ready, COMPILE_SECONDS)
        if self._subscriber is not None:
            self._subscriber.close(linger=0)
        # Opened on a dummy endpoint, since the monitor must be there before the handshake.
        self._subscriber = open_socket(
            self.context, zmq.SUB, "inproc://none", keys=self._keys, rcvhwm=0
        )
        with self._subscriber.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED) as monitor:
            self._subscriber.connect(self.publish)
            assert monitor.poll(60_000)
            self._subscriber.disable_monitor()
        self.get("/state")  # by when the subscription has followed the handshake
        return self

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self._reap()

    def kill(self):
        self.process.kill()
        self._reap()

    def log(self):
        return (self.folder / "log").read_text()

    def get(self, path, **options):
        return self._web.get(path, **options)

    def metric(self, name, **labels):
        """Return the sum of the samples that have this name and these labels."""
        return _total(self.get("/metrics").text, name, **labels)

    def handled(self):
        """Return how many messages the service has finished with, one way or another."""
        text = self.get("/metrics").text
        return (
            _total(text, "streamact_frame_latency_seconds_count")
            + _total(text, "streamact_frames_dropped_total")
            + _total(text, "streamact_frames_rejected_total", feed="")
        )

    def tracker(self):
        """Return the socket that `send` uses. It waits for the service, and so loses nothing."""
        if self._tracker is None:
            self._tracker = open_socket(
                self.context,
                zmq.XPUB,
                self.feed,
                bind=True,
                keys=self._keys,
                xpub_nodrop=1,
                xpub_verbose=1,
            )
            self._tracker.sndtimeo = 60_000
            self._subscribed = None
        while self._subscribed is not self.process:
            assert self._tracker.poll(60_000), self.log()
            if self._tracker.recv() == b"\x01":
                self._subscribed = self.process
        return self._tracker

    def unplug(self):
        """Take the tracker away. The next `send` is a new one."""
        self._tracker.close()
        self._tracker = None
        self.wait_for_free_feed()

    def wait_for_free_feed(self):
        eventually(lambda: _is_free(self.feed))  # ZeroMQ closes sockets in the background

    def send(self, frames, **more):
        """Send frames, maps or bytes, and return when the service has dealt with them all."""
        expected = self.handled()
        for frame in frames:
            self.tracker().send(
                frame if type(frame) is bytes else msgpack.packb(wire(frame, **more))
            )
            expected += 1
        eventually(lambda: self.handled() >= expected)

    def events(self, **fields):
        """Return the events published so far, or those of them with these fields."""
        if self.process.poll() is None:
            state = self.get("/state", params={"brief": 1}).json()
            due = {(state["run"], name, feed["seq"]) for name, feed in state["feeds"].items()}
            due = {key for key in due if key[2]}
            due -= {(e["run"], e["feed"], e["seq"]) for e in self._events}
            while due:
                assert self._subscriber.poll(60_000), f"never got {due}"
                due.discard(self._receive())
        return [event for event in self._events if fields.items() <= event.items()]

    def close(self):
        if self.process is not None and self.process.poll() is None:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(20)
            self.process.kill()
        self._web.close()
        self.context.destroy(linger=0)

    def _reap(self):
        status = self.process.wait(60)
        while self._subscriber.poll(100):
            self._receive()
        return status

    def _receive(self):
        topic, payload = self._subscriber.recv_multipart()
        event = msgpack.unpackb(payload)
        assert topic.decode() == f"{event['type']}.{event['feed']}"
        self._events.append(event)
        return event["run"], event["feed"], event["seq"]


def _total(text, name, **labels):
    lines = "\n".join(line for line in text.split("\n") if line.startswith(name))  # parsing is slow
    return sum(
        sample.value
        for family in text_string_to_metric_families(lines)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def _is_free(endpoint):
    with suppress(OSError), socket.create_server(("127.0.0.1", int(endpoint.rpartition(":")[2]))):
        return True


@contextmanager
def serving(*arguments, config=None, env=None, keys=None, program=STREAMACT):
    """`config` is the text of a site file, and `keys` are the tracker's and subscriber's."""
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder), arguments, config, env or {}, keys, program)
        try:
            yield service.start()
        finally:
            service.close()
