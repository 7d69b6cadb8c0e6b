"""Learns a site's routes from its tracks, with or without labels."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from streamact.core.arrays import Floats
from streamact.core.errors import Refusal
from streamact.core.frame import TrackId
from streamact.routes.discovery import clustering as discovery
from streamact.routes.discovery.branches import find_branches
from streamact.routes.model import RouteModel, check_names
from streamact.routes.training import validation
from streamact.routes.training.calibration import fit_alarm
from streamact.routes.training.examples import Examples, examples_of
from streamact.routes.training.expectation import usage
from streamact.routes.training.report import REPORTED_SHARES, Report
from streamact.routes.training.selection import with_labels, without_labels

RESTARTS = 3  # of the final fit

Progress = Callable[[int, int], None]  # told the parts of the work done, and their total


@dataclass(frozen=True)
class Training:
    model: RouteModel
    report: Report
    labels: dict[TrackId, str]  # the route of every track that was learned from


def train_routes(
    tracks: Mapping[TrackId, Floats],
    labels: Mapping[TrackId, str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    false_alarms: float = 0.01,
) -> Training:
    """Learn routes from tracks, each given as rows of t, x, y. Without labels, discover them.

    `false_alarms` is the share of ordinary tracks that may be announced as unusual.
    """
    if not 0 < false_alarms < 1:
        raise Refusal(f"the false-alarm rate must be between 0 and 1, not {false_alarms}")
    if not tracks:
        raise Refusal("there are no tracks to learn from")
    skipped = Counter[str]()
    if labels is None:
        usable, named = without_labels(tracks, seed, skipped)
    else:
        usable, named = with_labels(tracks, labels, skipped)
    names = tuple(sorted(set(named)))
    check_names(names)
    routes = np.array([names.index(name) for name in named])
    branches, route_of = routes, np.arange(len(names))
    if labels is not None:
        paths = usable.steps.paths(discovery.POINTS) / usable.scale.stride
        branches, route_of = find_branches(paths, routes, seed)
    examples = examples_of(usable.steps, branches, usable.scale)

    done, total = 0, sum(map(len, validation.FAMILIES)) + validation.FOLDS + 1

    def advance() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done, total)

    layout = validation.choose_layout(examples, seed, advance)
    held_out = validation.hold_out(examples, layout, seed, advance)
    densities = examples.densities(examples.occupancy(), layout, seed, RESTARTS)
    done = total - 1  # not every layout and fold is needed
    advance()

    weights, _ = held_out.weights()
    alarm = fit_alarm(held_out.anomalies, false_alarms)
    drawn = _typical_paths(examples), usage(densities.motions, usable.steps, branches)
    model = RouteModel(names, route_of, *drawn, usable.scale, densities, weights, alarm)
    guesses = {share: held_out.guesses(weights, route_of, share) for share in REPORTED_SHARES}
    report = Report(model, len(routes), dict(+skipped), layout, route_of[held_out.routes], guesses)
    return Training(model, report, dict(zip(usable.ids, named, strict=True)))


def _typical_paths(examples: Examples) -> Floats:
    """Return each branch's mean path near its most central track, so that strays do not bend it."""
    paths, typical = examples.steps.paths(24), []
    for route in range(examples.route_count):
        own = paths[examples.routes == route]
        central = own[np.argmin(np.sum((own - np.median(own, axis=0)) ** 2, axis=(1, 2)))]
        distances = np.sum((own - central) ** 2, axis=(1, 2))
        typical.append(own[distances <= np.median(distances)].mean(axis=0))
    return np.array(typical)
