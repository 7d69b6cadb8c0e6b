"""How soon routes are named, how well they are discovered, and what is called unusual.

python -m benchmarks.routes.accuracy [SCENE...]

A scene is a folder with train.csv, train_labels.csv, test.csv and test_labels.csv. Test tracks
labelled `abnormal` count only towards the AUC. Given no scene, it simulates a junction.
"""

import math
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.routes.training import Site, junction
from streamact import Engine, Frame, train_routes
from streamact.core.arrays import Floats
from streamact.io.options import TrackOptions
from streamact.io.reading import read_tracks
from streamact.io.tables.labels import read_labels
from streamact.routes.model import RouteModel

SHARES = (0.25, 0.5, 1.0)
MISSED = 0.3
SEEDS = (0, 1, 2)
HEADER = (
    "| scene | 25% | 50% | whole | late | calibration | AUC | false alarms | backwards | found |"
)

State = tuple[str, float, float]  # route, route_p, unusual


def follow(model: RouteModel, tracks: Iterable[Floats]) -> list[list[State]]:
    """Return what the engine says after each row of each track."""
    parts = [np.insert(track, 1, id, axis=1) for id, track in enumerate(tracks)]
    rows = np.vstack(parts)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    engine, states = Engine(model), [list[State]() for _ in parts]
    for part in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1):
        engine.push(Frame(part[0, 0], ids := part[:, 1].astype(np.int64), part[:, 2:]))
        said = engine.states()
        for row, id in enumerate(ids):
            states[id].append((said["route"][row], said["route_p"][row], said["unusual"][row]))
    return states


def discovered(site: Site) -> float:
    """Return the share of tracks that agree under the best one-to-one matching of routes."""
    tracks, labels = site
    found = train_routes(tracks).labels
    counts = contingency_matrix([labels[id] for id in found], list(found.values()))
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels)


def figures(train: Site, test: Site, seed: int) -> list[float | np.floating]:
    model, (tracks, labels) = train_routes(*train, seed).model, test
    normal = [tracks[id] for id in labels if labels[id] != "abnormal"]
    abnormal = [tracks[id] for id in labels if labels[id] == "abnormal"]
    truth = np.array([label for label in labels.values() if label != "abnormal"])

    whole = follow(model, normal + abnormal)
    prefixes = [
        [rows[max(math.ceil(share * len(rows)), 2) - 1] for rows in whole[: len(normal)]]
        for share in SHARES
    ]
    right = np.array([[state[0] for state in prefix] for prefix in prefixes]) == truth
    p = np.array([state[1] for prefix in prefixes for state in prefix])
    surplus = np.bincount(np.minimum(10 * p, 9).astype(int), p - right.ravel())
    odd = np.array([rows[-1][2] for rows in whole])
    late = follow(model, (track[int(MISSED * len(track)) :] for track in normal))
    backwards = follow(model, (np.hstack([track[:, :1], track[::-1, 1:]]) for track in normal))
    return [
        *right.mean(axis=1),
        np.mean(truth == [rows[-1][0] for rows in late]),
        np.abs(surplus).sum() / len(p),
        roc_auc_score(np.arange(len(odd)) >= len(normal), odd) if abnormal else math.nan,
        np.mean(odd[: len(normal)] > 1),
        np.mean([rows[-1][2] > 1 for rows in backwards]),
    ]


def as_row(name: str, values: Iterable[float | np.floating]) -> str:
    return " | ".join([f"| {name}", *("" if math.isnan(x) else f"{x:.3f}" for x in values)]) + " |"


def read(scene: Path, half: str) -> Site:
    tracks = read_tracks(scene / f"{half}.csv", TrackOptions())
    return tracks, read_labels(scene / f"{half}_labels.csv")


if __name__ == "__main__":
    scenes = {
        path.name: (read(path, "train"), read(path, "test")) for path in map(Path, sys.argv[1:])
    }
    print(HEADER)
    for name, halves in (scenes or {"simulated": (junction(750), junction(300, seed=1))}).items():
        means = np.mean([figures(*halves, seed) for seed in SEEDS], axis=0)
        print(as_row(name, [*means, discovered(halves[0])]), flush=True)
