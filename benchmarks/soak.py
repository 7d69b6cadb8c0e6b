"""A day of feed time through the service's engines and its history, with ids that keep breaking.

python -m benchmarks.soak [--hours 24] [--fps 5]

One stretch of the simulated lobby repeats under fresh ids, with an ordinary tracker's faults and a
few people who never leave. So every hour is the same work, and memory, the history's size and the
time for a frame should stay level. Routes and rules are on, and history expires after two hours.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np

from streamact import load_routes, load_site
from streamact.analytics.history.writer import HistoryWriter
from streamact.config.rules import Rule
from streamact.config.service import ServiceSettings
from streamact.core.message import Message
from streamact.service.engines.workers import Engines
from streamact.service.envelope import Envelope
from streamact.service.feeds.feed import Feed
from streamact.service.overload.backlog import Quota
from streamact.simulation import simulate
from streamact.tools import bundled

START, STRETCH_SECONDS = 1_800_000_000, 300
RESIDENT_ID_SECONDS = 30  # after which each of them is lost for a second, and gets a new id
MORE_RULES = (
    Rule(name="lingering", zone="reception", for_seconds=5),
    Rule(name="busy", min_people=10, cooldown_seconds=60),
    Rule(name="door", line="street-door"),
    Rule(name="party", group_size=3),
)


def endless_lobby(fps: float) -> Iterator[Message]:
    stretch = list(simulate("lobby", fps=fps, seconds=STRETCH_SECONDS, faults=1).frames())
    people = 1 + max(np.asarray(frame.ids).max(initial=0) for frame in stretch)
    rng = np.random.default_rng(0)
    for lap in count():
        for frame in stretch:
            t = lap * STRETCH_SECONDS + frame.t
            # A standing pair, a guard who paces, and a lone receptionist.
            residents = np.array([[3, 11], [3.8, 11], [2 + abs(t % 40 - 20), 7], [21, 13]])
            turn, age = np.divmod(t + 7 * np.arange(4), RESIDENT_ID_SECONDS)
            own_ids = 10**9 + 4 * turn.astype(int) + np.arange(4)
            ids = np.concatenate([own_ids[age > 1], np.asarray(frame.ids, int) + lap * people])
            xy = np.vstack([rng.normal(residents, 0.05)[age > 1], np.reshape(frame.xy, (-1, 2))])
            yield Message(START + t, ids, xy)


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def soak(hours: int, fps: float, folder: Path) -> None:
    site, now = load_site(bundled.SITE), float(START)
    changes = {"rules": site.rules + MORE_RULES, "service": ServiceSettings(history_days=2 / 24)}
    site = site.model_copy(update=changes)
    engines, feed = Engines(site, load_routes(bundled.ROUTES), 0), Feed("default", site, now)
    history = HistoryWriter(folder, site, "soak", lambda: now)
    camera, quota = feed.add_camera("default", now), Quota()
    messages, per_hour = endless_lobby(fps), round(3600 * fps)
    costs, blocks = [], []
    print("hour   us/frame   peak MB   Python blocks   history MB   events")
    for hour in range(1, hours + 1):
        began, seq = time.process_time(), feed.seq
        for message in islice(messages, per_hour):
            camera.receive(Envelope(message, message, 1), 0, quota, now := message.t)
            while task := feed.task(now, 1):
                (result,) = engines.run([task])
                assert result.failure is None, result.failure
                events = feed.take_result(result, now)
                history.add_events([event | {"run": "soak", "time": now} for event in events])
                if result.records:
                    history.add_records(feed.name, result.records)
        costs.append((time.process_time() - began) / per_hour * 1e6)
        blocks.append(sys.getallocatedblocks())
        print(
            f"{hour:4} {costs[-1]:10.0f} {peak_megabytes():9.1f} {blocks[-1]:15,} "
            f"{history.path.stat().st_size / 1e6:12.1f} {feed.seq - seq:8,}"
        )
    history.close(60)
    quarter = max(hours // 4, 1)
    for name, values in (("time per frame", costs), ("Python blocks", blocks)):
        ratio = np.mean(values[-quarter:]) / np.mean(values[:quarter])
        print(f"{name}, last quarter against first: {ratio:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--fps", type=float, default=5)
    with tempfile.TemporaryDirectory() as temporary:
        soak(**vars(parser.parse_args()), folder=Path(temporary))
