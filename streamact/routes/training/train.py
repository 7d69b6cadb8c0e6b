"""Learns a site's routes from its tracks, with or without labels."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from streamact.config.rules import Zone
from streamact.core.arrays import Floats
from streamact.core.errors import Refusal
from streamact.core.frame import TrackId
from streamact.routes.discovery.assignment import Branches, assign
from streamact.routes.discovery.clustering import FEWEST, POINTS, STRAY
from streamact.routes.discovery.naming import count_flows
from streamact.routes.model import RouteModel, check_names
from streamact.routes.training import selection, validation
from streamact.routes.training.calibration import PRIOR_WEIGHTS, AlertBudget, fit_alarm
from streamact.routes.training.em import Layout
from streamact.routes.training.examples import examples_of
from streamact.routes.training.expectation import usage
from streamact.routes.training.report import REPORTED_SHARES, Report
from streamact.routes.training.update import earlier_of, remembered

RESTARTS = 3  # of the final fit
HALF_LIFE = 100.0  # hours of recording: about a week, for a site that closes at night
DRAWN_POINTS = 24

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
    false_alarms: float | None = None,
    *,
    alerts_per_hour: float | None = None,
    zones: Sequence[Zone] = (),
    update: RouteModel | None = None,
    half_life: float = HALF_LIFE,
) -> Training:
    """Learn routes from tracks, each given as rows of t, x, y. Without labels, discover them.

    `false_alarms` and `alerts_per_hour` limit how often a track is announced as unusual. `zones`
    name the routes that are discovered. The tracks are added to the model `update`, whose own
    count for half after each `half_life` hours of new ones.
    """
    budget = AlertBudget.of(false_alarms, alerts_per_hour)
    if not half_life > 0:
        raise Refusal(f"the half-life must be over 0 hours, not {half_life}")
    if not tracks:
        raise Refusal("there are no tracks to learn from")
    skipped = Counter[str]()
    if labels is not None:
        tracks = selection.ordinary(tracks, labels, skipped)
    traffic = selection.long_enough(tracks, update.scale if update else None, skipped)
    paths, hours = traffic.steps.paths(POINTS), traffic.hours()
    known = update.names if update else ()
    named = None if labels is None else selection.labelled(traffic, labels, known, skipped)
    branches = assign(paths, traffic.scale.stride, named, update, zones, seed)
    learned = np.flatnonzero(branches.of_track != STRAY)
    if not len(learned):
        raise Refusal(f"found no route: of {len(paths):,} tracks, no {FEWEST} go the same way")
    if labels is None:
        skipped["stray tracks, which follow no route"] = len(paths) - len(learned)
    earlier = None
    if update:
        kept = 0.5 ** (hours / half_life)
        branches = branches.keep(np.union1d(remembered(update, kept), branches.of_track[learned]))
        earlier = earlier_of(update, branches.sources, kept)
    names = tuple(sorted(set(branches.names)))
    check_names(names)
    route_of = np.array([names.index(name) for name in branches.names])
    examples = examples_of(traffic.take(learned), branches.of_track[learned], earlier)

    done, total = count(1), len(validation.LAYOUTS) + validation.FOLDS + 1
    tell = progress or (lambda done, total: None)

    def advance() -> None:
        tell(next(done), total)

    if update:
        layout = Layout(own=update.usage.shape[2])
        held_out = validation.hold_out(examples, layout, seed, advance)
    else:
        layout, held_out = validation.choose_layout(examples, seed, advance)
    densities = examples.densities(examples.common(seed), layout, seed, RESTARTS)
    tell(total, total)  # not every layout and fold is needed

    # The tracks that were not learned from will also pass the camera, so the budget counts them.
    others = np.flatnonzero(branches.of_track == STRAY)
    others = others[:: round(len(learned) / len(held_out.routes))]
    strays = validation.anomalies(densities, traffic.steps.take(others))
    alarm = fit_alarm(held_out.anomalies, strays, budget, per_hour := len(paths) / hours)
    weights, _ = held_out.weights(update.weights if update else PRIOR_WEIGHTS)
    followed = usage(densities.motions, examples.tracks.steps, examples.routes)
    if examples.earlier:
        followed += examples.earlier.motions.usage
    drawn, size = (examples.typical_paths(DRAWN_POINTS), followed), float(examples.counts.sum())
    model = RouteModel(names, route_of, *drawn, traffic.scale, densities, weights, alarm, size)
    guesses = {share: held_out.guesses(weights, route_of, share) for share in REPORTED_SHARES}
    report = Report(
        model=model,
        earlier_names=known,
        tracks=len(learned),
        tracks_per_hour=per_hour,
        skipped=dict(+skipped),
        layout=layout,
        truth=route_of[held_out.routes],
        guesses=guesses,
        flows=count_flows(paths, zones),
    )
    return Training(model, report, _labels(traffic.ids, branches))


def _labels(ids: list[TrackId], branches: Branches) -> dict[TrackId, str]:
    pairs = zip(ids, branches.of_track.tolist(), strict=True)
    return {id: branches.names[branch] for id, branch in pairs if branch != STRAY}
