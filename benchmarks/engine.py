"""`Engine.push` and `explain` against the reference detectors, on the same crowds in one run.

python -m benchmarks.engine [PEOPLE...]

The engine has its default settings, and routes trained on another crowd of the same size.
"""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import FPS, NOISE, Reference, cpu_seconds, crowd, frame_seconds
from streamact import Engine, Frame, explain, train_routes
from streamact.engine import warm_up
from streamact.routes.model import RouteModel


def routes_for(people: int) -> RouteModel:
    scene = crowd(max(people, 100), 30, seed=1)
    return train_routes(scene.tracks(), scene.route_labels).model


def packed(people: int, per_square_metre: float) -> Iterator[Frame]:
    rng = np.random.default_rng(0)
    places = rng.uniform(0, np.sqrt(people / per_square_metre), (people, 2))
    for k in range(14 * FPS):
        yield Frame(k / FPS, np.arange(people), rng.normal(places, NOISE))


def compare(name: str, frames: list[Frame], routes: RouteModel | None) -> None:
    ours = frame_seconds(Engine(routes).push, frames)
    theirs = frame_seconds(Reference().push, frames)
    hindsight, _ = cpu_seconds(lambda: explain(frames))
    print(
        f"| {name} | {ours.mean() * 1e3:.3f} | {np.percentile(ours, 99) * 1e3:.2f} "
        f"| {theirs.mean() * 1e3:.2f} | {theirs.sum() / ours.sum():.1f}x "
        f"| {hindsight / len(frames) * 1e3:.2f} |",
        flush=True,
    )


if __name__ == "__main__":
    warm_up(routes_for(10))
    explain(crowd(10, 5).frames())
    print("| crowd | `push`, ms | its p99 | reference, ms | ratio | `explain`, ms |")
    print("| --- " * 6 + "|")
    for size in map(int, sys.argv[1:] or ["10", "100", "1000", "10000"]):
        compare(
            f"{size:,}", list(crowd(size, 14 if size > 1000 else 30).frames()), routes_for(size)
        )
    for size in () if sys.argv[1:] else (1000, 4000):
        compare(f"{size:,}, four to a square metre", list(packed(size, 4)), None)
        compare(f"{size:,} in one square metre", list(packed(size, size)), None)
