"""Public scenes with human labels, for fitting the defaults and measuring them.

A scene is a folder of `tracks.csv` (`t,id,x,y`) and `groups.csv` (`group,id,t_start,t_end,label`).
In a crowd scene the label is `together`, the times are empty, and whoever is not listed is alone.
In an acted scene the labels are timed and incomplete, so only labelled people are judged.
"""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from streamact.activity.parameters import Parameters
from streamact.activity.publish.stage import ActivityStage
from streamact.activity.recogniser import Recogniser
from streamact.config.engine import EngineSettings
from streamact.core.event_log import EventLog
from streamact.core.frame import Frame
from streamact.core.sighting import Sighting
from streamact.io.reading import read_frames
from streamact.tracking.stage import sightings

GAIT_OF = {"stand_together": "STAND", "walk_together": "WALK", "run_together": "RUN"}
TOGETHER = ("together", *GAIT_OF)

Pair = tuple[int, int]


@dataclass(frozen=True)
class LabelledScene:
    name: str
    frames: list[Frame]
    spans: list[tuple[float, float, str, set[int]]]

    @property
    def site(self) -> str:
        """Clips from one camera are left out of a fit together."""
        return self.name.split("_")[0]

    @property
    def is_crowd(self) -> bool:
        return any(label == "together" for _, _, label, _ in self.spans)

    def companions(self, t: float) -> set[Pair]:
        groups = self._groups(t, *TOGETHER)
        return {pair for group in groups for pair in combinations(sorted(group), 2)}

    def gaits(self, t: float) -> dict[int, str]:
        labels = GAIT_OF.items()
        return {id: gait for label, gait in labels for ids in self._groups(t, label) for id in ids}

    def judged(self, t: float, present: set[int]) -> set[int]:
        if self.is_crowd:
            return present
        labelled = set().union(*self._groups(t, *TOGETHER, "approach", "split"))
        return (present & labelled).difference(*self._groups(t, "other"))

    def _groups(self, t: float, *labels: str) -> list[set[int]]:
        return [
            ids for start, end, label, ids in self.spans if start <= t <= end and label in labels
        ]


def load_scene(folder: Path) -> LabelledScene:
    frames = [reading.frame for reading in read_frames(folder / "tracks.csv")]
    members = defaultdict(set)
    with (folder / "groups.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            start, end = float(row["t_start"] or "-inf"), float(row["t_end"] or "inf")
            members[start, end, row["label"], row["group"]].add(int(row["id"]))
    return LabelledScene(folder.name, frames, [(*key[:3], ids) for key, ids in members.items()])


def follow(
    frames: Iterable[Frame], parameters: Parameters, proposals: int | None = None, seed: int = 0
) -> Iterator[tuple[Sighting, ActivityStage, EventLog]]:
    """Run the engine's activity stage under other parameters, pausing after each frame."""
    settings, event_log = EngineSettings(), EventLog("default")
    budget = settings.proposals if proposals is None else proposals
    stage = ActivityStage(event_log, Recogniser(seed, parameters), budget)
    for sighting in sightings(frames):
        event_log.t = sighting.t
        stage.detect(sighting)
        stage.revise(sighting)
        event_log.drain()
        yield sighting, stage, event_log
