"""Writes the states of `replay` under weights that were fitted without the scene's own site.

python -m benchmarks.activity.left_out FITS SCENE/tracks.csv STATES [--proposals N] [--seed N]

FITS is a folder with a `SITE.toml` from `fit --leave-out SITE` for each fitted site.
"""

import argparse
import csv
import tomllib
from pathlib import Path

from benchmarks.activity.labelled import LabelledScene, follow, load_scene
from streamact.activity.parameters import Parameters, default_parameters
from streamact.activity.tree import COLUMNS


def parameters_without(scene: LabelledScene, fits: Path) -> Parameters:
    """A site with no file of its own had no part in the defaults."""
    path = fits / f"{scene.site}.toml"
    return {**default_parameters(), **(tomllib.loads(path.read_text()) if path.exists() else {})}


def write_states(fits: Path, tracks: Path, states: Path, proposals: int | None, seed: int) -> None:
    scene = load_scene(tracks.parent)
    run = follow(scene.frames, parameters_without(scene, fits), proposals, seed)
    with states.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["t", "id", *COLUMNS])
        for frame, (sighting, stage, _) in zip(scene.frames, run, strict=True):
            ids = [sighting.people[slot].id for slot in sighting.slots]
            cells = dict(
                zip(ids, zip(*stage.columns(sighting.slots).values(), strict=True), strict=True)
            )
            writer.writerows([frame.t, id, *cells.get(id, [""] * len(COLUMNS))] for id in frame.ids)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("fits", "tracks", "states"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--proposals", type=int)
    parser.add_argument("--seed", type=int, default=0)
    write_states(**vars(parser.parse_args()))
