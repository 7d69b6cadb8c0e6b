"""Fits the defaults in streamact/activity/fitted.toml, with the code of `streamact fit`.

    python -m benchmarks.activity.fit SCENE... --out streamact/activity/fitted.toml
    python -m benchmarks.activity.fit SCENE... --out all.toml --left-out fits

Scenes are described in `benchmarks.activity.labelled`. Each site counts equally, whatever its size.
With --left-out, each site also gets a file `SITE.toml` that was fitted without it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.activity.labelled import LabelledScene, load_scene
from streamact.activity.parameters import default_model
from streamact.config.fitted import Affinity, Approach, FittedModel
from streamact.config.site import Site
from streamact.simulation import simulate
from streamact.tools.fitting.estimate import CALIBRATIONS, estimate
from streamact.tools.fitting.examples import Examples, collect
from streamact.tracking.stage import follow

STIFFNESS = 2.0
TRACKER_NOISE = 0.08  # metres; the public crowds are far smoother than a tracker's output
# Only one site has labelled gaits, and it is acted, so the speeds stay as they were chosen.
FIELDS = ("affinity", "approach", "ring_radius")
# At a reception the ring decides, and pair weights that were fitted there would do its job too.
RINGS_ONLY = "salsa"

type Sites = dict[str, dict[str, Examples]]


def neutral() -> FittedModel:
    """The prior: no feature says anything but an area's own rate of arrivals."""
    weights = {
        "affinity": dict.fromkeys(Affinity.model_fields, 0.0),
        "approach": dict.fromkeys(Approach.model_fields, 0.0) | {"local_rate": 1.0},
    }
    raw = dict.fromkeys(CALIBRATIONS, (1.0, 0.0))
    return FittedModel.model_validate(default_model().model_dump() | weights | raw)


def with_noisy_copies(scenes: Iterable[LabelledScene]) -> Iterator[LabelledScene]:
    rng = np.random.default_rng(0)
    for scene in scenes:
        yield scene
        if scene.name == scene.site:  # a crowd, and not one of several clips
            noisy = [
                replace(f, xy=rng.normal(np.asarray(f.xy), TRACKER_NOISE)) for f in scene.frames
            ]
            yield scene._replace(frames=noisy)


def arrivals() -> Iterator[LabelledScene]:
    """Arrivals are rare in public data, so simulated ones are added. Their tracks label them."""
    for name in ("lobby", "exchange", "nested"):
        for seed in range(100, 103):
            yield LabelledScene(f"simulated_{name}", list(simulate(name, seed).frames()), None)


def gather(scenes: Iterable[LabelledScene], model: FittedModel) -> Sites:
    parts: dict[str, dict[str, list[Examples]]] = defaultdict(lambda: defaultdict(list))
    for scene in scenes:
        for name, found in collect(follow(scene.frames, Site()), scene.truth, model).items():
            if (scene.site, name) != (RINGS_ONLY, "affinity"):
                parts[scene.site][name].append(found)
    return {
        site: {name: Examples.joined(found) for name, found in own.items()}
        for site, own in parts.items()
    }


def fit(sites: Sites, without: str | None) -> FittedModel:
    """The examples were gathered under the present defaults, so run it twice after a change."""
    kept = [examples for site, examples in sites.items() if site != without]
    return estimate(kept, neutral(), STIFFNESS, (*FIELDS, *CALIBRATIONS))


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path))
@click.option("--left-out", type=click.Path(path_type=Path), help="A folder for the other fits.")
def main(folders: Sequence[Path], out: Path, left_out: Path | None) -> None:
    scenes = list(map(load_scene, folders))
    sites = gather([*with_noisy_copies(scenes), *arrivals()], default_model())
    out.write_text(fit(sites, None).as_toml())
    if left_out:
        left_out.mkdir(exist_ok=True)
        for site in {scene.site for scene in scenes}:
            (left_out / f"{site}.toml").write_text(fit(sites, site).as_toml())


if __name__ == "__main__":
    main()
