"""The engine's cost for each person in a crush, a queue and a reception, against an ordinary crowd.

python -m benchmarks.activity.formations
"""

import numpy as np

from benchmarks.harness import NOISE, SETTLING_SECONDS, frame_seconds
from streamact import Engine
from streamact.engine import warm_up
from streamact.simulation import simulate

PEOPLE, SECONDS, FPS = 500, 40, 10


def seconds_per_row(name: str) -> float:
    frames = list(simulate(name, 0, FPS, NOISE, PEOPLE, SECONDS).frames())
    rows = sum(len(frame.ids) for frame in frames if frame.t >= SETTLING_SECONDS)
    return np.min([frame_seconds(Engine().push, frames).sum() for _ in range(3)]) / rows


if __name__ == "__main__":
    warm_up()
    ordinary = seconds_per_row("crowd")
    for scene in ("crush", "queue", "reception"):
        print(f"{scene:10} {seconds_per_row(scene) / ordinary:.2f} times an ordinary crowd")
