"""The alerts that get through when `serve` is sent ten times the live feeds that it can take.

python -m benchmarks.overload [live [OVERLOAD [PEOPLE]]]
python -m benchmarks.overload simulated [OVERLOAD [PEOPLE]]

A few feeds run throughout, and the rest join them for a minute. The few's alerts in that minute are
compared with a replay's. It runs in wall-clock time, and needs an idle machine and about 7 GB.
`simulated` runs one feed on a clock that counts its CPU time once for each feed, with no sockets.
"""

import gc
import math
import random
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq

from benchmarks.harness import FPS, NOISE, cpu_seconds, crowd
from benchmarks.serve import Link, payload_of, print_table, route_model, serving
from streamact import Engine, Frame, Site, load_routes, load_site
from streamact.core.limits import MAX_FEEDS
from streamact.io.options import ReadOptions
from streamact.routes.model import RouteModel
from streamact.service.engines.workers import Engines
from streamact.service.envelope import EnvelopeReader
from streamact.service.feeds.feed import Feed
from streamact.service.loop import REVIEW_SECONDS
from streamact.service.overload.backlog import Quota
from streamact.service.overload.policy import MAX_LAG_WITH_RULES

CROWDED_FROM, CROWDED_UNTIL, SECONDS = 20, 80, 120
WATCHED = 6
CLEAR_SECONDS = 3.0
# Each has a seed and added noise. The last is a control, to show what another seed alone changes.
REPLAYS = ((0, 0.0), (1, NOISE), (2, NOISE), (3, 0.0))
PLACES = """
zones = [{ name = "bay", polygon = [[0, 0], [6, 0], [6, 6], [0, 6]] }]
lines = [{ name = "door", points = [[3, -5], [3, 5]] }]
"""
RULES = (
    '{ name = "three meet anywhere", activity = "MEET", min_people = 3, for_seconds = 10 }',
    '{ name = "someone runs anywhere", activity = "RUN" }',
    '{ name = "a stay in a zone", zone = "bay", for_seconds = 8 }',
    '{ name = "a line crossed", line = "door" }',
    # These need most of the crowd followed, so they leave much less to save.
    '{ name = "a group of four anywhere", group_size = 4, for_seconds = 3 }',
    '{ name = "one of twelve routes", route = "heading-3" }',
    '{ name = "an unusual route", route = "unusual" }',
)

type Served = list[list[dict[str, Any]]]  # the events of each watched feed


@dataclass
class Alert:
    rule: str
    start: float
    until: float = np.inf
    members: set[int] = field(default_factory=set)

    def among(self, others: list[Alert]) -> list[Alert]:
        """Return those of the same rule that are about some of the same people, at the time."""
        return [
            other
            for other in others
            if other.rule == self.rule and other.members & self.members
            if other.start < self.until + CLEAR_SECONDS and self.start < other.until + CLEAR_SECONDS
        ]


def alerts_in(events: Iterable[Mapping[str, Any]]) -> list[Alert]:
    alerts: dict[str, Alert] = {}
    for event in (event for event in events if event["type"] == "alert"):
        alert = alerts.setdefault(event["id"], Alert(event["label"], event["t"]))
        alert.members.update(event["members"])
        alert.until = event.get("until", np.inf)
    return list(alerts.values())


def is_announced(alert: Alert, events: list[dict[str, Any]]) -> bool:
    """Whether `degraded` named its rule at the time, or as soon as the engine came to a gap."""
    told = [e for e in events if (e["type"], e["label"]) == ("feed", "degraded")]
    return any(
        event["t"] < alert.until + MAX_LAG_WITH_RULES and alert.start < until + CLEAR_SECONDS
        for event, until in zip(told, [*(e["t"] for e in told[1:]), np.inf], strict=False)
        if event["change"] != "end" and alert.rule in event["detail"]
    )


def replayed(
    frames: list[Frame], routes: RouteModel, site: Site, seed: int, noise: float
) -> list[Alert]:
    engine, rng = Engine(routes, site, seed), np.random.default_rng(seed)
    shaken = (Frame(f.t, f.ids, rng.normal(np.asarray(f.xy), noise)) for f in frames)
    events = [e for frame in shaken for e in engine.push(frame) if e.type == "alert"]
    return alerts_in(events + [e for e in engine.close() if e.type == "alert"])


def is_clear(alert: Alert, replays: list[list[Alert]]) -> bool:
    """Whether every replay raises it, and for a few seconds unless it is a crossing."""
    least = -np.inf if "line" in alert.rule else CLEAR_SECONDS
    return all(any(a.until - a.start >= least for a in alert.among(run)) for run in replays)


def capacity(frames: list[Frame], routes: Path, config: Path) -> float:
    """Return how many such feeds the service can take at full effort."""
    payloads = [payload_of(f, str(feed)) for f in frames[: 60 * FPS] for feed in range(WATCHED)]
    with serving(routes, config=config) as link:
        return len(payloads) / FPS / link.flat_out(payloads).seconds


def play_live(link: Link, frames: list[Frame], feeds: int) -> list[dict[str, Any]]:
    """Send as trackers do, losing what is not taken. Returns events, each with its delay."""
    link.tracker.set(zmq.XPUB_NODROP, 0)
    link.subscriber.unsubscribe(b"")
    link.subscriber.subscribe(b"alert.00")
    link.subscriber.subscribe(b"feed.00")
    halves = [payload_of(frame, "???").split(b"???", 1) for frame in frames]
    began, heard = time.perf_counter(), []
    for number, parts in enumerate(halves, 1):
        for feed in range(feeds if _crowded(number / FPS) else WATCHED):
            link.tracker.send((b"%03d" % feed).join(parts))
        while link.subscriber.poll(int(max(began + number / FPS - time.perf_counter(), 0) * 1e3)):
            event = msgpack.unpackb(link.subscriber.recv_multipart()[1])
            heard.append(event | {"delay": time.perf_counter() - began - event["t"]})
    return [event for event in heard if int(event["feed"]) < WATCHED]


def live(frames: list[Frame], routes: Path, config: Path, overload: float) -> Served:
    most = max(capacity(frames, routes, config) for _ in range(2))
    feeds = min(math.ceil(overload * most), MAX_FEEDS)
    print(f"{feeds} feeds, {feeds / most:.1f} times what it can take.\n")
    with serving(routes, config=config) as link:
        heard = play_live(link, frames, feeds)
    return [[e for e in heard if int(e["feed"]) == feed] for feed in range(WATCHED)]


def simulated(frames: list[Frame], routes: Path, config: Path, overload: float) -> Served:
    payloads = [(frame.t, payload_of(frame)) for frame in frames]
    engines, site = Engines(load_site(config), load_routes(routes), 0), load_site(config)
    gc.freeze()  # as `serve` does
    gc.set_threshold(50_000)
    calm = payloads[: CROWDED_FROM * FPS]
    most = CROWDED_FROM / cpu_seconds(lambda: _play_simulated(engines, site, calm, 1))[0]
    print(f"As if there were {overload * most:.0f} feeds, {overload:g} times what it can take.\n")
    return [_play_simulated(engines, site, payloads, overload * most)]


def _play_simulated(
    engines: Engines, site: Site, payloads: list[tuple[float, bytes]], feeds: float
) -> list[dict[str, Any]]:
    random.seed(0)
    feed, reader, quota = Feed("default", site, 0.0), EnvelopeReader(ReadOptions()), Quota()
    camera, unsent, heard = feed.add_camera("default", 0.0), deque(payloads), []
    now = review_at = 0.0
    while unsent or feed.has_work:
        began = time.process_time()
        while unsent and unsent[0][0] <= now:
            camera.receive(reader.read(unsent.popleft()[1])[0], 0, quota, now)
        if now >= review_at and unsent:
            feed.review(now)
            review_at = now + REVIEW_SECONDS
        events = (
            feed.take_result(engines.run([task])[0], now) if (task := feed.task(now, 1)) else []
        )
        now += (time.process_time() - began) * (feeds if _crowded(now) else 1)
        heard += [event | {"delay": now - event["t"]} for event in events]
        if unsent and not feed.has_work:
            now = max(now, unsent[0][0])
    feed.closing = "closed"
    engines.run([task for task in [feed.task(now, 0)] if task])
    return heard


def report(site: Site, replays: list[list[Alert]], control: list[Alert], served: Served) -> None:
    head = ["rule", "clear alerts", "raised", "missed unannounced"]
    head += ["all alerts", "raised", "missed unannounced", "in no replay", "the control's"]
    print_table(head, [_row(rule.name, replays, control, served) for rule in site.rules])
    events = [event for feed in served for event in feed]
    delays = [e["delay"] for e in events if e["type"] == "alert" and _crowded(e["t"])]
    median, worst = np.percentile(delays, [50, 100])
    told = [e["t"] for e in events if e["label"] == "degraded"]
    degraded = f"from {min(told):.0f} s, and last changed at {max(told):.0f} s" if told else "never"
    print(f"Alerts were {median:.1f} s late at the median and {worst:.1f} s at worst.")
    print(f"Degraded: {degraded}.\n")


def _crowded(t: float) -> bool:
    return CROWDED_FROM <= t < CROWDED_UNTIL


def _row(rule: str, replays: list[list[Alert]], control: list[Alert], served: Served) -> list[str]:
    due = [alert for alert in replays[0] if alert.rule == rule and _crowded(alert.start)]
    sent = [[alert for alert in alerts_in(events) if alert.rule == rule] for events in served]
    counts = []
    for alerts in ([alert for alert in due if is_clear(alert, replays)], due):
        missed = [
            is_announced(alert, events)
            for events, raised in zip(served, sent, strict=True)
            for alert in alerts
            if not alert.among(raised)
        ]
        total = len(alerts) * len(served)
        counts += [total, total - len(missed), missed.count(False)]
    # Rules are taken back after the overload, so what is raised then is checked too.
    for feeds in (sent, [control] * len(served)):
        later = [a for feed in feeds for a in feed if a.rule == rule and a.start >= CROWDED_FROM]
        counts.append(sum(not any(map(alert.among, replays)) for alert in later))
    return [rule, *(f"{count:,}" for count in counts)]


def main(way: str = "live", overload: str = "10", people: str = "1200") -> None:
    play = {"live": live, "simulated": simulated}[way]
    frames = list(crowd(int(people), SECONDS).frames())
    with route_model(int(people)) as routes, tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "site.toml")
        replays: list[list[Alert]] = []
        for rules in (RULES, RULES[:4]):
            config.write_text(f"{PLACES}rules = [{', '.join(rules)}]")
            site, model = load_site(config), load_routes(routes)
            replays = replays or [replayed(frames, model, site, *run) for run in REPLAYS]
            report(site, replays[:-1], replays[-1], play(frames, routes, config, float(overload)))


if __name__ == "__main__":
    main(*sys.argv[1:])
