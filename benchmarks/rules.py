"""What 100 zones, 100 lines and 100 rules add to the engine's time.

python -m benchmarks.rules [PEOPLE...]

The zones lie on a grid and cover a fifth of the ground, or all of it. Each has a line across it.
The rules are ten each of ten kinds. The engines take each frame in turn, so a busy machine slows
them alike.
"""

import gc
import sys
import time
from typing import Any

import numpy as np

from benchmarks.harness import SETTLING_SECONDS, crowd
from streamact import Engine, Frame, Site
from streamact.engine import warm_up

SIDE = 10  # zones
KINDS: list[dict[str, Any]] = [
    {},
    {"for_seconds": 10},
    {"min_people": 12, "for_seconds": 2},
    {"activity": "MEET", "min_people": 3},
    {"activity": "RUN", "min_people": 2},
    {"group_size": 3},
    {"min_speed": 2.5},
    {"heading": "north", "for_seconds": 3},
    {"away_from": "person", "distance": 5, "for_seconds": 3},
    {"direction": "left-to-right"},
]


def site_over(frames: list[Frame], covered: float = 1.0) -> Site:
    xy = np.concatenate([np.asarray(frame.xy) for frame in frames[::25]])
    xs, ys = np.linspace(xy.min(axis=0), xy.max(axis=0), SIDE + 1).T.tolist()
    zones, lines, rules = [], [], []
    for n, (i, j) in enumerate(np.ndindex(SIDE, SIDE)):
        (left, right), (bottom, top), name = xs[i : i + 2], ys[j : j + 2], f"place-{n}"
        cell = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
        corners = (cell.mean(axis=0) + (cell - cell.mean(axis=0)) * covered**0.5).tolist()
        zones.append({"name": name, "polygon": corners})
        lines.append({"name": name, "points": corners[::2]})
        kind = KINDS[(i + j) % len(KINDS)]
        rules.append({"name": name, "line" if "direction" in kind else "zone": name, **kind})
    return Site.model_validate({"zones": zones, "lines": lines, "rules": rules})


def compare(people: int, covered: float) -> None:
    frames = list(crowd(people, 30).frames())
    site = site_over(frames, covered)
    engines = [Engine(), Engine(config=site), Engine(config=site, interval=60)]
    gc.freeze()  # A full collection of the frames would be charged to one engine at random.
    spent, alerts = np.zeros(3), 0
    for frame in frames:
        for index, engine in enumerate(engines):
            began = time.process_time()
            events = engine.push(frame)
            spent[index] += (time.process_time() - began) * (frame.t >= SETTLING_SECONDS)
            alerts += sum(event.type == "alert" and event.change == "start" for event in events)
    each = spent[0] / sum(frame.t >= SETTLING_SECONDS for frame in frames)
    rules, both = spent[1:] / spent[0] - 1
    cells = f"{each * 1e3:.2f} | {rules:.0%} | {both:.0%} | {alerts // 2:,}"
    print(f"| {people:,} | {covered:.0%} | {cells} |", flush=True)


if __name__ == "__main__":
    warm_up()
    print("| people | in zones | bare engine, ms a frame | rules add | with counts | alerts |")
    print("| --- " * 6 + "|")
    for size in map(int, sys.argv[1:] or ["100", "1000"]):
        for covered in 0.2, 1.0:
            compare(size, covered)
