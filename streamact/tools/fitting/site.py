"""Fits the model to one site's labels, and measures the gain on a part that is left out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from streamact.activity.parameters import default_model
from streamact.config.fitted import FittedModel
from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.core.message import Message
from streamact.engine import Engine
from streamact.scoring import Tally, score, states_table
from streamact.scoring.tables import TOLERANCE_SECONDS
from streamact.tools.fitting.estimate import CALIBRATIONS, estimate
from streamact.tools.fitting.examples import Examples, collect
from streamact.tracking.stage import follow

STIFFNESS = 30.0  # A few minutes are few, so the numbers keep well to what they were.
FITTED_SHARE = 2 / 3
LEAST_MOMENTS = 6
RUN_UP_SECONDS = 120.0  # before the first label, in which the model learns the local rates


class Fit(NamedTuple):
    model: FittedModel  # fitted to all the labels
    left_out_from: float
    before: dict[str, Tally]  # on the labels from then on,
    after: dict[str, Tally]  # and the same with a model fitted to the earlier ones


def fit_site(messages: Sequence[Message], truth: pl.DataFrame, site: Site) -> Fit:
    """Start from the site's own model, or else from the defaults."""
    if not {"group", "gait"} & {*truth.columns}:
        raise Refusal("the truth has neither a column group nor a column gait, so nothing to fit")
    moments = truth["t"].unique().sort().to_list()
    if len(moments) < LEAST_MOMENTS:
        raise Refusal(f"the truth labels {len(moments)} moments, and needs {LEAST_MOMENTS} or more")
    scenes = defaultdict(list)
    for message in messages:
        if moments[0] - RUN_UP_SECONDS <= message.t <= moments[-1] + TOLERANCE_SECONDS:
            scenes[site.scene_of(message.feed)].append(message)
    if not scenes:
        raise Refusal(f"the tracks have no frame from t={moments[0]} to {moments[-1]}, as labelled")

    def examples(model: FittedModel) -> list[dict[str, Examples]]:
        return [collect(follow(own, site, name), truth, model) for name, own in scenes.items()]

    prior, split = site.engine.model or default_model(), moments[int(len(moments) * FITTED_SHARE)]
    states = _states(scenes, site, prior)
    score(states, truth, site.grammar)  # which refuses labels that do not go with the tracks
    found, left_out = examples(prior), truth.filter(pl.col("t") >= split)
    earlier = [{k: v.before(split - TOLERANCE_SECONDS) for k, v in own.items()} for own in found]
    trial = _states(scenes, site, estimate(earlier, prior, STIFFNESS))
    model = estimate(found, prior, STIFFNESS)
    model = estimate(examples(model), model, STIFFNESS, CALIBRATIONS)
    return Fit(model, split, *(score(own, left_out, site.grammar) for own in (states, trial)))


def _states(scenes: dict[str, list[Message]], site: Site, model: FittedModel) -> pl.DataFrame:
    site = site.model_copy(update={"engine": site.engine.model_copy(update={"model": model})})
    tables = []
    for name, messages in scenes.items():
        engine, states = Engine(config=site, feed=name), []
        for message in messages:
            engine.push(message)
            states.append(engine.states())
        feeds = [message.feed for message in messages for _ in message.ids]
        tables.append(states_table(messages, states).with_columns(feed=pl.Series(feeds)))
    return pl.concat(tables)
