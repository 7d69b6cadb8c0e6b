"""Fits the defaults in streamact/activity/fitted.toml to labelled scenes.

    python -m benchmarks.activity.fit SCENE... --out streamact/activity/fitted.toml
    python -m benchmarks.activity.fit SCENE... --leave-out eth --out fits/eth.toml

Scenes are described in `benchmarks.activity.labelled`. Each site counts equally, whatever its size.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.activity.examples import Examples, collect, collect_claims, joined
from benchmarks.activity.labelled import LabelledScene, load_scene
from streamact.activity.evidence import affinity, approach
from streamact.activity.parameters import Parameters, default_parameters
from streamact.core.arrays import Floats
from streamact.simulation import simulate

COMPANION_TICKS_PER_SITE = 1500  # what a site is worth: ticks of one pair are far from independent
APPROACH_TICKS_PER_SITE = 400
UNCALIBRATED = np.array([1.0, 0.0])
TRACKER_NOISE = 0.1  # metres; the public crowds are far smoother than a tracker's output


def logistic(sites: Iterable[tuple[Examples, float]], prior: Floats, stiffness: Floats) -> Floats:
    """Weighted logistic regression, with a Gaussian prior on each coefficient."""
    examples, weights = zip(*sites, strict=True)
    features, answers = joined(examples)
    weight = np.repeat(weights, [len(site.answers) for site in examples])

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        odds, pull = features @ coefficients, stiffness * (coefficients - prior)
        value = (
            weight @ (np.logaddexp(0, odds) - answers * odds) + pull @ (coefficients - prior) / 2
        )
        return value, (weight * (expit(odds) - answers)) @ features + pull

    return minimize(loss, prior, jac=True, method="BFGS").x


def fit_affinity(sites: Iterable[Examples]) -> Floats:
    weighted = [(site, COMPANION_TICKS_PER_SITE / site.answers.sum()) for site in sites]
    stiffness = np.array([0.0 if name == "constant" else 3.0 for name in affinity.FEATURES])
    return logistic(weighted, np.zeros(len(stiffness)), stiffness)


def fit_approach(sites: Iterable[Examples]) -> Floats:
    """By Bayes' rule the local base rate should count with weight one, so it is held near that."""
    weighted = [(site, min(APPROACH_TICKS_PER_SITE / len(site.answers), 1.0)) for site in sites]
    is_rate = np.array([name == "local_rate" for name in approach.FEATURES])
    return logistic(weighted, is_rate * 1.0, np.where(is_rate, 300.0, 0.5))


def fit_calibrations(scenes: Sequence[LabelledScene], parameters: Parameters) -> dict[str, Floats]:
    """Platt scaling of the probabilities that open events carry."""
    raw = {"group_calibration": UNCALIBRATED, "state_calibration": UNCALIBRATED}
    claims: dict[str, dict[str, list[Examples]]] = defaultdict(lambda: defaultdict(list))
    for scene in scenes:
        for kind, found in collect_claims(scene, {**parameters, **raw}).items():
            claims[f"{kind}_calibration"][scene.site].append(found)
    for name, by_site in claims.items():
        sites = [joined(parts) for parts in by_site.values()]
        weighted = [(site, COMPANION_TICKS_PER_SITE / len(site.answers)) for site in sites]
        raw[name] = logistic(weighted, UNCALIBRATED, np.ones(2))
    return raw


def gather(scenes: Sequence[LabelledScene]) -> tuple[dict[str, Examples], dict[str, Examples]]:
    """Examples by site. Arrivals are rare in public data, so simulated ones are added."""
    rng = np.random.default_rng(0)
    noisy = [
        replace(
            scene,
            frames=[
                replace(f, xy=rng.normal(np.asarray(f.xy), TRACKER_NOISE)) for f in scene.frames
            ],
        )
        for scene in scenes
        if scene.is_crowd
    ]
    simulated = [
        LabelledScene(f"simulated_{name}", list(simulate(name, seed).frames()), [])
        for name in ("lobby", "exchange", "nested")
        for seed in range(100, 103)
    ]
    pairs: dict[str, list[Examples]] = defaultdict(list)
    approaches: dict[str, list[Examples]] = defaultdict(list)
    for scene in [*scenes, *noisy, *simulated]:
        for found, by_site in zip(
            collect(scene, default_parameters()), (pairs, approaches), strict=True
        ):
            if len(found.answers):
                by_site[scene.site].append(found)
    return (
        {site: joined(parts) for site, parts in pairs.items()},
        {site: joined(parts) for site, parts in approaches.items()},
    )


def fit(scenes: Sequence[LabelledScene]) -> dict[str, Floats]:
    pairs, approaches = gather(scenes)
    weights = {
        "affinity": fit_affinity(pairs.values()),
        "approach": fit_approach(approaches.values()),
    }
    return weights | fit_calibrations(scenes, {**default_parameters(), **weights})


def as_toml(fitted: Mapping[str, Floats]) -> str:
    lines = ["# Written by `python -m benchmarks.activity.fit`."]
    for name in ("group_calibration", "state_calibration"):
        lines.append(f"{name} = {fitted[name].round(3).tolist()}")
    for name, features in (("affinity", affinity.FEATURES), ("approach", approach.FEATURES)):
        lines += ["", f"[{name}]"]
        lines += [f"{key} = {value:.3f}" for key, value in zip(features, fitted[name], strict=True)]
    return "\n".join(lines) + "\n"


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--leave-out", metavar="SITE", help="A site to keep for testing.")
@click.option("--out", required=True, type=click.Path(path_type=Path))
def main(folders: tuple[Path, ...], leave_out: str | None, out: Path) -> None:
    scenes = [scene for scene in map(load_scene, folders) if scene.site != leave_out]
    out.write_text(as_toml(fit(scenes)))


if __name__ == "__main__":
    main()
