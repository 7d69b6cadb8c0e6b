"""Trackers' output with the true person of each row, and how well people are followed in it.

A scene is a folder with `tracks.csv`, a `site.toml` if its tracks are boxes, and a `true_ids.csv`
that has one `id` for each row: empty for a false detection. Without that file, the tracker's own
ids are the truth. Folders whose names agree up to the first `_` show the same video.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from streamact import Site, load_site
from streamact.config.feeds import settings_for
from streamact.core.arrays import AnyArray, Ints
from streamact.io.files import TrackFile
from streamact.tracking.ground.intake import Intake
from streamact.tracking.ground.rows import Rows
from streamact.tracking.identity.mender import Mender
from streamact.tracking.identity.parameters import Parameters
from streamact.tracking.tracks.roster import Roster

PATIENCE = 1.5001  # seconds, as the engine's clock has by default


class Scene(NamedTuple):
    name: str
    frames: list[tuple[Rows, Ints]]  # each with the numbers of its rows in the file
    true: AnyArray

    @property
    def video(self) -> str:
        return self.name.partition("_")[0]


def load_scene(folder: Path) -> Scene:
    site = load_site(folder / "site.toml") if (folder / "site.toml").exists() else Site()
    intake, frames, first = Intake(settings_for(site.feeds, "default")), [], 0
    for message in TrackFile(folder / "tracks.csv"):
        frames.append((intake.rows(message), first + np.arange(len(message.ids))))
        first += len(message.ids)
    truth = next(
        path for name in ("true_ids", "tracks") if (path := folder / f"{name}.csv").exists()
    )
    return Scene(
        folder.name, frames, pl.read_csv(truth, infer_schema=False)["id"].fill_null("").to_numpy()
    )


def mend(scene: Scene, parameters: Parameters) -> Iterator[tuple[Mender, Ints, Ints, list[str]]]:
    """After each frame, yield the tracks that were believed, their rows, and their people."""
    roster, numbers = Roster(Counter(), Counter()), count()
    mender = Mender(roster, lambda _: f"p{next(numbers)}", parameters=parameters)
    period = float(np.median(np.diff([rows.t for rows, _ in scene.frames])))
    for rows, numbered in scene.frames:
        kept, tracks = roster.see(rows, mender.memory(PATIENCE), PATIENCE, mender.slack)
        rows = rows if kept is None else rows.take(kept)
        slots = mender.see(rows, tracks, PATIENCE, period).slots
        yield (
            mender,
            tracks,
            numbered if rows.kept is None else numbered[rows.kept],
            mender.people.names(slots),
        )


def identity(scene: Scene, parameters: Parameters) -> float:
    said = np.full(len(scene.true), "", object)
    for _, _, numbered, names in mend(scene, parameters):
        said[numbered] = names
    return matched_share(said.tolist(), scene.true.tolist())


def matched_share(said: Sequence[Hashable], true: Sequence[Hashable]) -> float:
    """The share of labelled rows that the best one-to-one match of names to people gets right."""
    pairs = Counter((name, person) for name, person in zip(said, true, strict=True) if person)
    names, people = (
        {x: k for k, x in enumerate(dict.fromkeys(side))} for side in zip(*pairs, strict=True)
    )
    table = np.zeros((len(names), len(people)))
    for (name, person), rows in pairs.items():
        table[names[name], people[person]] = rows * (name != "")
    return float(table[linear_sum_assignment(-table)].sum() / pairs.total())
