"""What following routes, with their events, adds to a frame, against the reference detectors.

python -m benchmarks.routes.following [PEOPLE...]
"""

import sys
import time

import numpy as np

from benchmarks.engine import routes_for
from benchmarks.harness import FPS, SETTLING_SECONDS, Reference, crowd, frame_seconds
from streamact import Engine
from streamact.engine import warm_up

if __name__ == "__main__":
    print("| people | branches x fields | ms a frame | slowest frame | of the reference |")
    print("| --- " * 5 + "|")
    for people in map(int, sys.argv[1:] or ["10", "100", "1000", "10000"]):
        frames = list(crowd(people, 14 if people > 1000 else 30).frames())
        warm_up(routes := routes_for(people))
        engine, so_far = Engine(routes, timer=time.process_time), []
        for frame in frames:
            engine.push(frame)
            so_far.append(engine.stats().stage_seconds.get("routes", 0.0))
        spent = np.diff(so_far)[round(SETTLING_SECONDS * FPS) :]
        share = spent.mean() / frame_seconds(Reference().push, frames).mean()
        branches, fields = routes.densities.motions.used.shape
        print(
            f"| {people:,} | {branches} x {fields} | {spent.mean() * 1e3:.3f} "
            f"| {spent.max() * 1e3:.2f} | {share:.1%} |",
            flush=True,
        )
