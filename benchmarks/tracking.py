"""What cleaning a feed and running rules cost, apart from the models.

python -m benchmarks.tracking [PEOPLE...]

Every rule covers the whole crowd, which is the worst case.
"""

import sys
import time
from collections.abc import Sequence

import numpy as np

from benchmarks.harness import crowd
from streamact import Engine, Frame, Site
from streamact.config.rules import Line, Rule, Zone
from streamact.engine import warm_up

FAR = 10_000
RULES = Site(
    zones=(Zone(name="all", polygon=((-FAR, -FAR), (FAR, -FAR), (FAR, FAR), (-FAR, FAR))),),
    lines=(Line(name="across", points=((5, -FAR), (5, FAR))),),
    rules=(
        Rule(name="stay", zone="all", for_seconds=30),
        Rule(name="count", zone="all", min_people=5),
        Rule(name="meet", zone="all", activity="MEET"),
        Rule(name="crossing", line="across"),
    ),
)


def microseconds(stage: str, frames: Sequence[Frame], site: Site | None = None) -> float:
    """Return a stage's time per frame, after the first second, in which everyone is new."""
    engine = Engine(config=site, timer=time.process_time)
    for frame in frames[:25]:
        engine.push(frame)
    before = engine.stats().stage_seconds[stage]
    for frame in frames[25:]:
        engine.push(frame)
    return (engine.stats().stage_seconds[stage] - before) / len(frames[25:]) * 1e6


if __name__ == "__main__":
    warm_up()
    print("us a frame   id array   list of ints   list of strings   four rules")
    for people in map(int, sys.argv[1:] or ["10", "100", "1000", "10000"]):
        arrays = list(crowd(people, 5 if people > 1000 else 15).frames())
        ints = [Frame(f.t, np.asarray(f.ids).tolist(), f.xy) for f in arrays]
        names = [Frame(f.t, [f"person-{id}" for id in f.ids], f.xy) for f in ints]
        a, b, c = (microseconds("tracking", frames) for frames in (arrays, ints, names))
        rules = microseconds("rules", arrays, RULES)
        print(f"{people:10} {a:10.0f} {b:14.0f} {c:17.0f} {rules:12.0f}")
