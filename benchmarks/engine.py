"""`Engine.push` against the reference detectors, and on feeds of other kinds, in one run.

python -m benchmarks.engine [PEOPLE...]

The engine has its default settings. Against the reference, it also follows routes that were
trained on another crowd of the same size.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.harness import NOISE, SETTLING_SECONDS, Reference, crowd, frame_seconds
from streamact import Engine, Frame, Site, train_routes
from streamact.config.feeds import FeedSettings
from streamact.engine import warm_up
from streamact.routes.model import RouteModel
from streamact.simulation import simulate

PEOPLE, FPS, SECONDS = 1000, 10, 30
PIXELS_PER_METRE = 50


def routes_for(people: int) -> RouteModel:
    scene = crowd(max(people, 100), 30, seed=1)
    return train_routes(scene.tracks(), scene.route_labels).model


def against_the_reference(people: int) -> None:
    routes, cells = routes_for(people), []
    for fps in (25, 10, 5):
        frames = list(simulate("crowd", 0, fps, NOISE, people, SECONDS).frames())
        ours, theirs = (frame_seconds(each.push, frames) for each in (Engine(routes), Reference()))
        cells.append(f"{theirs.sum() / ours.sum():.1f}x, {ours.mean() * 1e3:.2f} ms")
    print(f"| {people:,} | {' | '.join(cells)} |", flush=True)


def cost_per_person(frames: Iterable[Frame], site: Site | None = None) -> float:
    """Return the CPU seconds for each second of a person, however many cameras see them."""
    engine = Engine(config=site, feed=site.scene_of("default") if site else "default")
    spent, people = 0.0, []
    for frame in frames:
        began = time.process_time()
        engine.push(frame)
        if frame.t >= SETTLING_SECONDS and engine.sighting:
            spent += time.process_time() - began
            people.append(len(engine.sighting.slots))
    return spent / float(np.mean(people)) / (SECONDS - SETTLING_SECONDS)


def filmed(scene: str, **options: Any) -> list[Frame]:
    frames = simulate(scene, 0, FPS, NOISE, PEOPLE, SECONDS, **options).frames_by_feed()
    return [replace(frame, feed=feed) for feed, frame in frames]


def as_boxes(frame: Frame) -> Frame:
    feet = np.tile(frame.xy, 2)
    boxes = (feet + np.array([-0.25, -1.7, 0.25, 0])) * PIXELS_PER_METRE
    return Frame(frame.t, frame.ids, boxes=boxes, classes=np.zeros(len(feet), int))


def other_feeds() -> Iterator[tuple[str, list[Frame], Site | None]]:
    ordinary = filmed("crowd")
    yield "an ordinary crowd", ordinary, None
    yield "ids as strings", [replace(f, ids=[*map(str, f.ids)]) for f in ordinary], None
    pixels = Site(feeds={"default": FeedSettings(scale=1 / PIXELS_PER_METRE)})
    yield "boxes with classes", [*map(as_boxes, ordinary)], pixels
    yield "broken tracks", filmed("crowd", faults=1), None
    scene = Site(feeds={"default": FeedSettings(scene="square")})
    yield "eight cameras", filmed("crowd", cameras=8), scene
    for name in ("crush", "queue", "reception"):
        yield f"a {name}", filmed(name), None


if __name__ == "__main__":
    warm_up(routes_for(10))
    print("| people | 25 frames a second | 10 | 5 |\n| --- | --- | --- | --- |")
    for size in map(int, sys.argv[1:] or ["10", "100", "1000", "10000"]):
        against_the_reference(size)
    print(f"\n| {PEOPLE:,} people | cost for each |\n| --- | --- |")
    usual = None
    for name, frames, site in other_feeds():
        cost = cost_per_person(frames, site)
        usual = usual or cost
        print(f"| {name} | {cost / usual:.2f} ({cost * 1e6:.0f} µs a second) |", flush=True)
