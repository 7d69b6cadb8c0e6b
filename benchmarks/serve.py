"""`serve` from sender to subscriber, over real sockets.

python -m benchmarks.serve overhead [PEOPLE...]   # what it adds to the engine, in CPU time
python -m benchmarks.serve latency [PEOPLE]       # from send to event, at 25 frames a second
python -m benchmarks.serve workers [FEEDS PEOPLE] # one process, then one Ray worker against two
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import msgpack
import numpy as np
import zmq
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.harness import FPS, SETTLING_SECONDS, Reference, cpu_seconds, crowd
from streamact import Engine, Frame, load_routes, save_routes, train_routes
from streamact.engine import warm_up
from streamact.inputs.wire import Message, encode
from streamact.sockets import Socket, bound_endpoint, open_socket


@dataclass
class Link:
    tracker: Socket
    subscriber: Socket
    web: httpx.Client

    def metric(self, name: str) -> float:
        families = text_string_to_metric_families(self.web.get("/metrics").text)
        return sum(s.value for family in families for s in family.samples if s.name == name)

    def flat_out(self, payloads: list[bytes]) -> float:
        """Return the seconds until the engine has taken every frame."""
        began = time.perf_counter()
        for payload in payloads:
            self.tracker.send(payload)
        while self.metric("streamact_frames_total") < len(payloads):
            time.sleep(0.1)
        return time.perf_counter() - began


@contextmanager
def serving(routes: Path, workers: int = 0) -> Iterator[Link]:
    anywhere = "tcp://127.0.0.1:*"
    context: zmq.Context[Socket] = zmq.Context()
    tracker = open_socket(context, zmq.XPUB, anywhere, bind=True, xpub_nodrop=1)
    command = [sys.executable, "-m", "streamact", "serve", "--feed", bound_endpoint(tracker)]
    command += ["--publish", anywhere, "--http", "127.0.0.1:0", "--routes", str(routes)]
    command += ["--workers", str(workers)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            ready = next(line for line in process.stderr if "ready:" in line)
            _, publish, url = re.findall(r"\w+://[\d.:]+", ready)
            subscriber = open_socket(context, zmq.SUB, publish, rcvhwm=0)
            tracker.recv()
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as web:
                yield Link(tracker, subscriber, web)
        finally:
            process.terminate()
            process.communicate()
            context.destroy(linger=0)


@contextmanager
def route_model(people: int) -> Iterator[Path]:
    scene = crowd(max(people, 100), 30, seed=1)
    tracks = {id: track[::10] for id, track in scene.tracks().items() if id in scene.route_labels}
    chosen = dict(list(tracks.items())[:: max(len(tracks) // 200, 1)])
    with tempfile.TemporaryDirectory() as folder:
        save_routes(train_routes(chosen, scene.route_labels).model, path := Path(folder, "routes"))
        yield path


def payload_of(frame: Frame, feed: str = "default") -> bytes:
    return encode(Message(frame.t, np.asarray(frame.ids), np.asarray(frame.xy), feed=feed))


def overhead(*sizes: int) -> None:
    for people in sizes or (10, 100, 1000):
        frames = list(crowd(people, 120 if people <= 100 else 30).frames())
        with route_model(people) as routes:
            warm_up(model := load_routes(routes))
            theirs, alone = _cost(Reference(), frames), _cost(Engine(model), frames)
            with serving(routes) as link:
                before = link.metric("process_cpu_seconds_total")
                link.flat_out([payload_of(frame) for frame in frames])
                served = link.metric("process_cpu_seconds_total") - before
        print(
            f"{people:6} people: reference {theirs / len(frames) * 1e3:.2f} ms a frame; as shares "
            f"of that, the engine takes {alone / theirs:.2f} and serve adds "
            f"{(served - alone) / theirs:.2f}"
        )


def _cost(model: Engine | Reference, frames: list[Frame]) -> float:
    return cpu_seconds(lambda: sum(len(model.push(frame)) for frame in frames))[0]


def latency(people: int = 1000) -> None:
    frames = list(crowd(people, SETTLING_SECONDS + 20).frames())
    payloads = [payload_of(frame) for frame in frames]
    sent, delays = {}, []
    with route_model(people) as routes, serving(routes) as link:
        began = time.perf_counter()
        for number, (frame, payload) in enumerate(zip(frames, payloads, strict=True), 1):
            sent[frame.t] = time.perf_counter()
            link.tracker.send(payload)
            while (left := began + number / FPS - time.perf_counter()) > 0:
                if link.subscriber.poll(int(left * 1000) + 1):
                    t = msgpack.unpackb(link.subscriber.recv_multipart()[1])["t"]
                    if t >= SETTLING_SECONDS:
                        delays.append(time.perf_counter() - sent[t])
        dropped = link.metric("streamact_frames_dropped_total")
    median, p99, worst = np.percentile(delays, [50, 99, 100]) * 1e3
    print(
        f"{people} people, {len(delays)} events: median {median:.1f} ms, p99 {p99:.1f} ms "
        f"({p99 * FPS / 1e3:.2f} of a frame interval), worst {worst:.1f} ms; "
        f"{dropped:.0f} frames dropped"
    )


def workers(feeds: int = 4, people: int = 1000) -> None:
    frames = list(crowd(people, 30).frames())
    payloads = [payload_of(frame, str(feed)) for frame in frames for feed in range(feeds)]
    seconds = []
    with route_model(people) as routes:
        for count in (0, 1, 2):
            with serving(routes, count) as link:
                before = link.metric("process_cpu_seconds_total")
                seconds.append(link.flat_out(payloads))
                own = link.metric("process_cpu_seconds_total") - before
            rate = len(payloads) / seconds[-1]
            print(
                f"--workers {count}: {rate:.0f} frames of {people} people a second, as from "
                f"{rate / FPS:.1f} cameras; serve's own process spends "
                f"{own / len(payloads) * 1e3:.2f} ms on each"
            )
    print(f"two workers against one: {seconds[1] / seconds[2]:.2f}x")


if __name__ == "__main__":
    for benchmark in (overhead, latency, workers):
        if sys.argv[1:2] in ([], [benchmark.__name__]):
            benchmark(*map(int, sys.argv[2:]))
