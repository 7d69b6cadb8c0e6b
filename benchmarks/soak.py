"""A day of feed time, with ever-new ids and a few people who never leave.

python -m benchmarks.soak [--hours 24] [--fps 5]

One stretch of the simulated lobby repeats under fresh ids, so every hour is the same work, and
memory and time per frame should stay level. Routes and every kind of rule on tracks are on.
"""

import argparse
import resource
import sys
import time
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from streamact import Engine, Frame, load_routes, load_site
from streamact.config.rules import Rule
from streamact.engine import warm_up
from streamact.simulation import simulate
from streamact.tools import bundled

STRETCH_SECONDS = 300
RESIDENTS = np.arange(4)  # a standing pair, a guard who paces, and a lone receptionist
MORE_RULES = (
    Rule(name="lingering", zone="reception", for_seconds=5),
    Rule(name="busy", min_people=10, cooldown_seconds=60),
    Rule(name="door", line="street-door"),
    Rule(name="party", group_size=3),
)


def endless_lobby(fps: float) -> Iterator[Frame]:
    stretch = list(simulate("lobby", fps=fps, seconds=STRETCH_SECONDS).frames())
    people = 1 + max(np.asarray(frame.ids).max() for frame in stretch)
    rng = np.random.default_rng(0)
    for lap in count():
        for frame in stretch:
            t = lap * STRETCH_SECONDS + frame.t
            residents = np.array([[3, 11], [3.8, 11], [2 + abs(t % 40 - 20), 7], [21, 13]])
            ids = np.asarray(frame.ids) + len(RESIDENTS) + lap * people
            xy = np.vstack([rng.normal(residents, 0.05), np.asarray(frame.xy)])
            yield Frame(t, np.concatenate([RESIDENTS, ids]), xy)


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def soak(hours: int, fps: float) -> None:
    routes, site = load_routes(bundled.ROUTES), load_site(bundled.SITE)
    warm_up(routes)
    engine = Engine(routes, site.model_copy(update={"rules": site.rules + MORE_RULES}))
    feed, per_hour = endless_lobby(fps), round(3600 * fps)
    costs, blocks = [], []
    print("hour   us/frame   peak MB   Python blocks   events")
    for hour in range(1, hours + 1):
        spent, events = 0.0, 0
        for frame in islice(feed, per_hour):
            began = time.process_time()
            events += len(engine.push(frame))
            spent += time.process_time() - began
        costs.append(spent / per_hour * 1e6)
        blocks.append(sys.getallocatedblocks())
        print(f"{hour:4} {costs[-1]:10.0f} {peak_megabytes():9.1f} {blocks[-1]:15,} {events:8,}")
    quarter = max(hours // 4, 1)
    ratio = np.mean(costs[-quarter:]) / np.mean(costs[:quarter])
    print(f"time per frame, last quarter against first: {ratio:.2f}")
    print(f"Python blocks, last hour against first: {blocks[-1] / blocks[0]:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--fps", type=float, default=5)
    soak(**vars(parser.parse_args()))
