"""The alerts that get through when `serve` is sent ten times the live feeds that it can take.

python -m benchmarks.overload [OVERLOAD [PEOPLE]]

A few feeds run throughout, and the rest join them for a minute. The few's alerts in that minute are
compared with a replay's. It runs in wall-clock time, and needs an idle machine and about 7 GB.
"""

import math
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq

from benchmarks.harness import FPS, NOISE, crowd
from benchmarks.serve import Link, payload_of, print_table, route_model, serving
from streamact import Engine, Frame, Site, load_routes, load_site
from streamact.core.limits import MAX_FEEDS
from streamact.routes.model import RouteModel

CROWDED_FROM, CROWDED_UNTIL, SECONDS = 20, 80, 120
WATCHED = 6
CLEAR_SECONDS = 3.0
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
    for event in events:
        alert = alerts.setdefault(event["id"], Alert(event["label"], event["t"]))
        alert.members.update(event["members"])
        alert.until = event.get("until", np.inf)
    return list(alerts.values())


def replayed(frames: list[Frame], routes: RouteModel, site: Site, seed: int) -> list[Alert]:
    """Seed 0 is the feed as it is. Others also draw more of the tracker's noise."""
    engine, rng = Engine(routes, site, seed), np.random.default_rng(seed)
    shaken = (Frame(f.t, f.ids, rng.normal(np.asarray(f.xy), NOISE * bool(seed))) for f in frames)
    events = [e for frame in shaken for e in engine.push(frame) if e.type == "alert"]
    return alerts_in(events + [e for e in engine.close() if e.type == "alert"])


def is_clear(alert: Alert, replays: list[list[Alert]]) -> bool:
    """Whether every replay raises it, and for a few seconds unless it is a crossing."""
    least = 0 if "line" in alert.rule else CLEAR_SECONDS
    return all(any(a.until - a.start >= least for a in alert.among(run)) for run in replays)


def capacity(frames: list[Frame], routes: Path, config: Path) -> float:
    """Return how many such feeds the service can take at full effort."""
    payloads = [payload_of(f, str(feed)) for f in frames[: 60 * FPS] for feed in range(WATCHED)]
    with serving(routes, config=config) as link:
        return len(payloads) / FPS / link.flat_out(payloads).seconds


def play_live(link: Link, frames: list[Frame], feeds: int) -> list[dict[str, Any]]:
    """Send as trackers do, losing what is not taken. Returns the alerts, each with its delay."""
    link.tracker.set(zmq.XPUB_NODROP, 0)
    link.subscriber.unsubscribe(b"")
    link.subscriber.subscribe(b"alert.00")
    bodies = [payload_of(frame, "000")[:-3] for frame in frames]  # the feed's name comes last
    began, heard = time.perf_counter(), []
    for number, body in enumerate(bodies, 1):
        for feed in range(feeds if _crowded(number / FPS) else WATCHED):
            link.tracker.send(body + b"%03d" % feed)
        while link.subscriber.poll(int(max(began + number / FPS - time.perf_counter(), 0) * 1e3)):
            event = msgpack.unpackb(link.subscriber.recv_multipart()[1])
            heard.append(event | {"delay": time.perf_counter() - began - event["t"]})
    return [event for event in heard if int(event["feed"]) < WATCHED]


def measure(frames: list[Frame], routes: Path, config: Path, overload: float) -> None:
    site, model = load_site(config), load_routes(routes)
    replays = [replayed(frames, model, site, seed) for seed in range(3)]
    most = max(capacity(frames, routes, config) for _ in range(2))
    feeds = min(math.ceil(overload * most), MAX_FEEDS)
    with serving(routes, config=config) as link:
        heard = play_live(link, frames, feeds)
        state = link.web.get("/state", params={"brief": 1}).json()["feeds"]

    names = [f"{feed:03}" for feed in range(WATCHED)]
    served = [alerts_in(e for e in heard if e["feed"] == name) for name in names]
    head = ["rule", "clear alerts", "raised", "all alerts", "raised", "in no replay"]
    print_table(head, [_row(rule.name, replays, served) for rule in site.rules])
    median, worst = np.percentile([e["delay"] for e in heard if _crowded(e["t"])], [50, 100])
    effort = min(state[name]["health"]["effort"] for name in names)
    print(
        f"{feeds} feeds, {feeds / most:.1f} times what it can take. Alerts were {median:.1f} s "
        f"late at the median and {worst:.1f} s at worst. Effort in the end: {effort:g}.\n"
    )


def _crowded(t: float) -> bool:
    return CROWDED_FROM <= t < CROWDED_UNTIL


def _row(rule: str, replays: list[list[Alert]], served: list[list[Alert]]) -> list[str]:
    due = [alert for alert in replays[0] if alert.rule == rule and _crowded(alert.start)]
    counts = []
    for alerts in ([alert for alert in due if is_clear(alert, replays)], due):
        raised = sum(bool(alert.among(feed)) for feed in served for alert in alerts)
        counts += [len(alerts) * len(served), raised]
    sent = [a for feed in served for a in feed if a.rule == rule and _crowded(a.start)]
    counts.append(sum(not any(map(alert.among, replays)) for alert in sent))
    return [rule, *(f"{count:,}" for count in counts)]


def main(overload: float = 10, people: float = 1200) -> None:
    frames = list(crowd(int(people), SECONDS).frames())
    with route_model(int(people)) as routes, tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "site.toml")
        for rules in (RULES[:4], RULES):
            config.write_text(f"{PLACES}rules = [{', '.join(rules)}]")
            measure(frames, routes, config, overload)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
