"""The model's numbers, gathered in one record for compiled code."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from math import lgamma
from typing import Any

import numpy as np

from streamact.activity.grammar import leaf_chain, states
from streamact.activity.window import APPROACH_FEATURES, MAX_LINKS, MAX_STATES, PAIR_FEATURES
from streamact.config.grammar import GAITS, GRAMMAR, Grammar, may_precede
from streamact.core.records import Record, record

Parameters = Mapping[str, Any]

MODEL = record(
    ("i8", "states"),
    (("i8", MAX_STATES), "gait", "activity"),
    (("i8", MAX_STATES), "travels", "gathers"),
    (("f8", MAX_STATES), "log_start", "log_concentration"),
    (("f8", (MAX_STATES, MAX_STATES)), "log_next"),
    (("f8", (MAX_LINKS + 2, MAX_STATES, MAX_STATES)), "next_together"),  # by a group's size
    (("f8", len(GAITS)), "speed_shape", "speed_mean", "speed_constant"),
    (
        "f8",
        "speed_power",
        "speed_floor",
        "agility",
        "smoothing_seconds",
        "slowing",
        "jitter_margin",
        "apart_from",
        "apart_cost",
    ),
    ("f8", "motion_power", "inertia", "damping", "spring"),
    (("f8", len(GAITS)), "group_noise", "own_noise"),
    (("f8", (len(GAITS), MAX_LINKS + 2)), "centre_variance", "log_normaliser"),
    (("f8", MAX_LINKS + 1), "log_seats"),
    ("f8", "regroup_cost", "regroup_odds", "affinity_floor", "seating_power"),
    (("f8", PAIR_FEATURES), "affinity"),
    (("f8", APPROACH_FEATURES), "approach"),
    ("f8", "recency", "pair_recency", "hysteresis", "join_margin"),
    ("f8", "join_above", "part_below", "forecast_above", "forecast_below"),
    (("f8", 2), "group_calibration", "state_calibration"),
)


@cache
def default_parameters() -> Parameters:
    """Read the numbers that were chosen, and those that `benchmarks.activity.fit` wrote."""
    texts = (
        files(__package__).joinpath(name).read_text() for name in ("chosen.toml", "fitted.toml")
    )
    return tomllib.loads("\n".join(texts))


def build_model(parameters: Parameters, grammar: Grammar = GRAMMAR) -> Record:
    model: Record = np.zeros(1, MODEL)[0]
    for name, value in parameters.items():
        model[name] = list(value.values()) if isinstance(value, Mapping) else value
    _add_grammar(model, grammar)

    shape = model.speed_shape
    model.speed_constant = shape * np.log(shape / model.speed_mean) - [lgamma(k) for k in shape]
    sizes = np.arange(MAX_LINKS + 2).clip(1)
    own = model.own_noise[:, None] ** 2
    model.centre_variance = centre = sizes * model.group_noise[:, None] ** 2 + own
    model.log_normaliser = (
        np.log(2 * np.pi * centre) + (sizes - 1) * np.log(2 * np.pi * own)
    ) / sizes
    model.regroup_odds = np.exp(-model.regroup_cost)
    model.log_seats = model.seating_power * np.log(sizes[:-1])
    return model


def _add_grammar(model: Record, grammar: Grammar) -> None:
    leaves = states(grammar)
    model.states = n = len(leaves)
    start, transitions = leaf_chain(grammar)
    model.log_start[:n] = np.log(start)
    with np.errstate(divide="ignore"):
        model.log_next[:n, :n] = np.log(transitions)
    model.next_together[:, :n, :n] = transitions ** np.arange(MAX_LINKS + 2)[:, None, None]
    for k, (activity, gait) in enumerate(leaves):
        model.gait[k] = GAITS.index(gait)
        model.activity[k] = list(grammar).index(activity)
        model.log_concentration[k] = np.log(grammar[activity].concentration)
        for j, (goal, last_gait) in enumerate(leaves):
            if may_precede(grammar[goal], activity, last_gait):
                model.travels[k] = model.gathers[j] = True
