"""Plots how often open events are right, against the probability that they carry.

python -m benchmarks.activity.reliability FITS docs/figures/calibration.png SCENE...

FITS is the folder of `benchmarks.activity.fit --left-out`, so no scene judges its own fit.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from benchmarks.activity.fit import gather
from benchmarks.activity.labelled import load_scene
from streamact.config.fitted import load_model
from streamact.core.arrays import Floats
from streamact.tools.fitting.estimate import CALIBRATIONS
from streamact.tools.fitting.examples import Examples

BINS = 5


def curve(sites: list[Examples]) -> tuple[Floats, Floats]:
    """Return the mean p and the share that is right in bins of equal weight, all sites alike."""
    _, odds, right = Examples.joined(sites)
    weight = np.concatenate([np.full(len(s.answers), 1 / len(s.answers)) for s in sites])
    order = np.argsort(odds, kind="stable")
    bins = np.minimum(weight[order].cumsum() / len(sites) * BINS, BINS - 1).astype(int)
    said, seen, mass = (
        np.bincount(bins, (weight * values)[order]) for values in (expit(odds), right, 1)
    )
    return said / mass, seen / mass


def plot(fits: Path, out: Path, *folders: Path) -> None:
    claims: dict[str, dict[str, list[Examples]]] = defaultdict(lambda: defaultdict(list))
    for scene in map(load_scene, folders):
        model = load_model(fits / f"{scene.site}.toml")
        examples = gather([scene], model)[scene.site]
        for kind in CALIBRATIONS:
            if len((found := examples[kind]).t):
                odds = found.features @ getattr(model, kind)
                claims[kind][scene.site].append(found._replace(features=odds))
    groups, gaits = (
        {site: Examples.joined(parts) for site, parts in claims[kind].items()}
        for kind in CALIBRATIONS
    )
    lines = [(f"groups, {site}", [found], 0.8) for site, found in groups.items()]
    lines.append(("groups, all sites", list(groups.values()), 3.0))
    lines.append(("gaits", list(gaits.values()), 3.0))

    figure = Figure(figsize=(5.6, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for name, sites, width in lines:
        said, seen = curve(sites)
        label = f"{name}: mean error {np.abs(said - seen).mean():.2f}"
        axes.plot(said, seen, "o-", linewidth=width, markersize=2 * width, label=label)
        print(label)
    axes.set(
        xlim=(0.5, 1.01), ylim=(0.5, 1.01), xlabel="an event's p", ylabel="share that is right"
    )
    axes.legend(loc="lower right", fontsize=8, frameon=False)
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    plot(*map(Path, sys.argv[1:]))
