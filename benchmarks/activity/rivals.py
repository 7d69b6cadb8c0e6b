"""What the sampler and each term are worth: F1 of "these two are together", live.

    python -m benchmarks.activity.rivals SCENE...

The first rival has the same fitted pair odds, with a threshold and hysteresis, and joins whoever
is connected. It gets the thresholds that are best on these very scenes, with one of its own for
people who stand. The second searches the
same posterior with the same moves and budget, and takes only those that go uphill.
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.activity.labelled import LabelledScene, load_scene
from streamact.activity.grammar import STAND
from streamact.activity.parameters import Parameters
from streamact.activity.publish.stage import ActivityStage
from streamact.activity.recogniser import Recogniser
from streamact.config.engine import EngineSettings
from streamact.config.site import Site
from streamact.core.arrays import Ints
from streamact.core.event_log import EventLog
from streamact.scoring import score
from streamact.tracking.stage import follow

SEEDS = range(3)
GREEDY = 1e-3  # a temperature
# Log odds: the threshold, what is added to it for people who stand, and the hysteresis.
SETTINGS = list(product((0.0, 0.5, 1.0), (0.0, 1.0, 2.0, 3.0, 4.0), (0.0, 0.5, 1.5)))
ABLATIONS: dict[str, Parameters] = {
    "no ring": {"ring_power": 0.0, "affinity_power": (1.6, 1.6)},
    "no rank": {"rank_power": 0.0},
    "no Gaussian process": {"motion_power": 0.0},
    "no restaurant prior": {"seating_power": 0.0},
    "no pair evidence": {"affinity_power": (0.0, 0.0)},
}


def stages(scene: LabelledScene, recogniser: Recogniser) -> Iterator[tuple[ActivityStage, Ints]]:
    """Pause after each frame, with the slot of each of its rows."""
    log = EventLog("")
    stage = ActivityStage(log, recogniser, EngineSettings().proposals)
    for step in follow(scene.frames, Site()):
        log.t = step.sighting.t
        stage.detect(step.sighting)
        stage.revise(step.sighting)
        log.drain()
        for _, slots in step.rows:
            yield stage, slots


def f1(scene: LabelledScene, groups: pl.Series) -> float:
    assert scene.truth is not None
    times = [frame.t for frame in scene.frames for _ in frame.ids]
    ids = [str(id) for frame in scene.frames for id in frame.ids]
    states = pl.DataFrame({"t": times, "id": ids, "group": groups})
    return score(states, scene.truth.drop("gait"))["pairs together"].f1


def sampled(scene: LabelledScene, parameters: Parameters, temperature: float = 1.0) -> float:
    scores = []
    for seed in SEEDS:
        recogniser = Recogniser(seed, parameters)
        recogniser.window.chain["temperature"] = temperature
        cells = (stage.columns(slots)["group"] for stage, slots in stages(scene, recogniser))
        scores.append(f1(scene, pl.Series([cell for frame in cells for cell in frame])))
    return fmean(scores)


def thresholded(scene: LabelledScene) -> dict[tuple[float, ...], float]:
    """A node is a row of the window at one frame."""
    recogniser = Recogniser(0, {"affinity_power": (1.0, 1.0), "affinity_offset": 0.0})
    nodes, links, count = [], [], 0
    for _, slots in stages(scene, recogniser):
        pairs = recogniser.window.pairs
        index = np.flatnonzero(pairs["span"] & 1)
        own = pairs[index]
        stands = recogniser.evidence.observed["belief"][:, STAND]
        both, a, b = stands[own["a"]] * stands[own["b"]], own["a"] + count, own["b"] + count
        links.append([index, own["span"] == 1, own["odds"], both, a, b])
        nodes.append(recogniser.rows_of(slots) + count)
        count += int(recogniser.window.chain["rows"])
    index, is_new, odds, both, a, b = map(np.concatenate, zip(*links, strict=True))
    table = pl.DataFrame({"index": index, "is_new": is_new, "odds": odds, "standing": both})
    found: dict[tuple[float, ...], float] = {}
    for join, more, hysteresis in SETTINGS:
        lead = pl.col("odds") - join - more * pl.col("standing")
        state = (
            pl.when(lead > 0).then(True).when((lead < -hysteresis) | pl.col("is_new")).then(False)
        )
        on = (
            table.select(state.forward_fill().over("index").fill_null(False)).to_series().to_numpy()
        )
        graph = coo_array((on[on], (a[on], b[on])), shape=(count, count))
        labels = connected_components(graph, directed=False)[1]
        found[join, more, hysteresis] = f1(scene, pl.Series(labels[np.concatenate(nodes)]))
    return found


def show(name: str, scores: list[float]) -> None:
    print(
        f"| {name} | " + " | ".join(f"{x:.3f}" for x in (*scores, fmean(scores))) + " |", flush=True
    )


if __name__ == "__main__":
    scenes = [load_scene(Path(folder)) for folder in sys.argv[1:]]
    print(f"| | {' | '.join(scene.name for scene in scenes)} | mean |")
    print("| --- " * (len(scenes) + 2) + "|")
    show("the sampler", [sampled(scene, {}) for scene in scenes])
    grids = list(map(thresholded, scenes))
    best = max(grids[0], key=lambda setting: sum(grid[setting] for grid in grids))
    show(f"pair odds with thresholds {best}", [grid[best] for grid in grids])
    show("greedy search", [sampled(scene, {}, GREEDY) for scene in scenes])
    for name, changed in ABLATIONS.items():
        show(name, [sampled(scene, changed) for scene in scenes])
