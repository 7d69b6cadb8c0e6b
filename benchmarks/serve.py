"""`serve` from sender to subscriber, over real sockets.

python -m benchmarks.serve overhead [PEOPLE...]  # what it adds to the engine, in CPU time
python -m benchmarks.serve latency [PEOPLE...]   # from send to event, at 25 frames a second
python -m benchmarks.serve sizing [PEOPLE...]    # cameras for one process, and for Ray workers

The last two are in wall-clock time, so they need an idle machine.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import httpx
import msgpack
import numpy as np
import zmq

from benchmarks.harness import FPS, SETTLING_SECONDS, Reference, cpu_seconds, crowd
from streamact import Engine, Frame, load_routes, save_routes, train_routes
from streamact.core.message import Message
from streamact.engine import warm_up
from streamact.io.sockets import Socket, bound_endpoint, open_socket
from streamact.io.wire import encode

SIZES = (10, 100, 1000)


@dataclass
class Run:
    seconds: float
    cpu_seconds: float  # of serve's own process, like the memory
    bytes: float


@dataclass
class Link:
    tracker: Socket
    subscriber: Socket
    web: httpx.Client

    def metrics(self) -> defaultdict[str, float]:
        totals: defaultdict[str, float] = defaultdict(float)
        for line in self.web.get("/metrics").text.splitlines():
            if sample := re.fullmatch(r"(\w+).* (\S+)", line):
                totals[sample[1]] += float(sample[2])
        return totals

    def flat_out(self, payloads: list[bytes]) -> Run:
        """Send frames as fast as they are taken, and wait until the last is done with."""
        before, began = self.metrics(), time.perf_counter()
        for payload in payloads:
            self.tracker.send(payload)
        while (now := self.metrics())["streamact_frame_latency_seconds_count"] < len(payloads):
            if now["streamact_frames_dropped_total"]:
                sys.exit("frames were shed, so there is no figure: is the machine busy?")
            time.sleep(0.1)
        return Run(
            time.perf_counter() - began,
            now["process_cpu_seconds_total"] - before["process_cpu_seconds_total"],
            now["process_resident_memory_bytes"],
        )

    def in_real_time(self, frames: list[Frame]) -> list[float]:
        """Return each event's delay from the sending of its frame, once the window has filled."""
        payloads = [payload_of(frame) for frame in frames]
        began, sent, delays = time.perf_counter(), {}, []
        for number, (frame, payload) in enumerate(zip(frames, payloads, strict=True), 1):
            sent[frame.t] = time.perf_counter()
            self.tracker.send(payload)
            while (left := began + number / FPS - time.perf_counter()) > 0:
                if self.subscriber.poll(int(left * 1000) + 1):
                    t = msgpack.unpackb(self.subscriber.recv_multipart()[1])["t"]
                    if t >= SETTLING_SECONDS:
                        delays.append(time.perf_counter() - sent[t])
        return delays


@contextmanager
def serving(routes: Path, workers: int = 0, config: Path | None = None) -> Iterator[Link]:
    anywhere = "tcp://127.0.0.1:*"
    context: zmq.Context[Socket] = zmq.Context()
    tracker = open_socket(context, zmq.XPUB, anywhere, bind=True, xpub_nodrop=1)
    command = [sys.executable, "-m", "streamact", "serve", "--feed", bound_endpoint(tracker)]
    command += ["--publish", anywhere, "--http", "127.0.0.1:0", "--routes", str(routes)]
    command += ["--workers", str(workers), *(["--config", str(config)] if config else [])]
    with (
        tempfile.TemporaryDirectory() as state,
        subprocess.Popen(
            [*command, "--state-dir", state], stderr=subprocess.PIPE, text=True
        ) as process,
    ):
        try:
            assert process.stderr is not None
            ready = next(line for line in process.stderr if "ready:" in line)
            _, publish, url = re.findall(r"\w+://[\d.:]+", ready)
            Thread(target=process.stderr.read, daemon=True).start()  # a full pipe would stop it
            subscriber = open_socket(context, zmq.SUB, publish, rcvhwm=0)
            tracker.recv()
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as web:
                yield Link(tracker, subscriber, web)
        finally:
            process.terminate()
            process.wait()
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
    """Return what a `Sender` would send."""
    ids, xy = np.asarray(frame.ids), np.asarray(frame.xy)
    return encode(Message(frame.t, ids, xy, feed=feed, seq=round(frame.t * FPS)))


def overhead(*sizes: int) -> None:
    rows = []
    for people in sizes or SIZES:
        frames = list(crowd(people, 120 if people <= 100 else 30).frames())
        with route_model(people) as routes:
            warm_up(model := load_routes(routes))
            theirs, alone = _cost(Reference(), frames), _cost(Engine(model), frames)
            with serving(routes) as link:
                served = link.flat_out([payload_of(frame) for frame in frames]).cpu_seconds
        costs = (f"{seconds / len(frames) * 1e3:.2f}" for seconds in (theirs, alone, served))
        rows.append([f"{people:,}", *costs, f"{(served - alone) / theirs:.2f}"])
    head = ["people", "reference, ms a frame", "engine alone", "`serve`", "added / reference"]
    print_table(head, rows)


def _cost(model: Engine | Reference, frames: list[Frame]) -> float:
    return cpu_seconds(lambda: sum(len(model.push(frame)) for frame in frames))[0]


def latency(*sizes: int) -> None:
    rows = []
    for people in sizes or SIZES:
        frames = list(crowd(people, SETTLING_SECONDS + 30).frames())
        with route_model(people) as routes, serving(routes) as link:
            delays = link.in_real_time(frames)
            dropped = link.metrics()["streamact_frames_dropped_total"]
        times = (f"{ms:.1f}" for ms in np.percentile(delays, [50, 99, 100]) * 1e3)
        rows.append([f"{people:,}", f"{len(delays):,}", *times, f"{dropped:.0f}"])
    print_table(["people", "events", "median, ms", "99%", "worst", "frames dropped"], rows)


def sizing(*sizes: int) -> None:
    columns = {people: _cameras(people) for people in sizes or SIZES}
    head = [f"cameras at {FPS} frames a second", *(f"{people:,} people each" for people in columns)]
    names = next(iter(columns.values()))
    print_table(head, [[name, *(column[name] for column in columns.values())] for name in names])


def _cameras(people: int) -> dict[str, str]:
    feeds = int(np.clip(4000 // people, 2, 32))
    frames = list(crowd(people, 60).frames())
    payloads = [payload_of(frame, str(feed)) for frame in frames for feed in range(feeds)]
    runs = []
    with route_model(people) as routes:
        for workers in (0, 1, 2):
            with serving(routes, workers) as link:
                runs.append(link.flat_out(payloads))
    camera_seconds = len(payloads) / FPS
    alone, one, two = (camera_seconds / run.seconds for run in runs)
    # Every frame and event still passes through serve's own process, which has one core.
    ceiling = camera_seconds / runs[2].cpu_seconds
    return {
        "one process, measured": f"{alone:.0f}",
        "1 Ray worker, measured": f"{one:.0f}",
        "2 Ray workers, measured": f"{two:.0f} ({two / one:.2f}x one)",
        **{
            f"{workers} workers on {workers + 1} cores, extrapolated": (
                f"{min(workers * one, ceiling):.0f}"
            )
            for workers in (2, 4, 8)
        },
        "the most for one `serve`, extrapolated": f"{ceiling:.0f}",
        "memory of one process, measured": f"{runs[0].bytes / 2**20:.0f} MiB for {feeds} cameras",
    }


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(row)} |")
    print()


if __name__ == "__main__":
    chosen = [b for b in (overhead, latency, sizing) if sys.argv[1:2] in ([], [b.__name__])]
    if not chosen:
        sys.exit(__doc__)
    for benchmark in chosen:
        benchmark(*map(int, sys.argv[2:]))
