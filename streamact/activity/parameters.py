"""The model's numbers, gathered in one record for compiled code."""

import tomllib
from collections.abc import Mapping
from functools import cache
from math import lgamma
from pathlib import Path
from typing import Any

import numpy as np

from streamact.activity.evidence import affinity, approach
from streamact.activity.grammar import leaf_chain, states
from streamact.activity.window import MAX_LINKS, MAX_STATES
from streamact.config.activities import MAX_ACTIVITIES
from streamact.config.fitted import FittedModel, load_model
from streamact.config.grammar import FORMATIONS, GAITS, GRAMMAR, Grammar, may_precede
from streamact.core.compiled.records import NOBODY, Record, record

Parameters = Mapping[str, Any]

SIZES = MAX_LINKS + 2  # the length of a table by a group's size
DEFINITIONS = len(GRAMMAR) + MAX_ACTIVITIES

MODEL = record(
    # From the grammar, by state.
    ("i8", "states", "forecast_activity"),
    (("i8", MAX_STATES), "gait", "activity", "formation", "travels", "gathers", "min_people"),
    (("f8", MAX_STATES), "log_start", "log_concentration"),
    (("f8", (MAX_STATES, MAX_STATES)), "log_next"),
    (("f8", (SIZES, MAX_STATES, MAX_STATES)), "next_together"),
    # From the grammar, by definition. Only the collective ones have a formation here.
    ("i8", "definitions"),
    (("i8", DEFINITIONS), "collective_formation", "collective_gaits", "collective_people"),
    (("i8", len(FORMATIONS)), "fewest_in", "is_named"),
    # From chosen.toml and fitted.toml, which say what each is.
    (
        "f8",
        "agility",
        "smoothing_seconds",
        "noise_gain",
        "run_margin",
        "jitter_margin",
    ),
    (("f8", len(GAITS)), "speed_shape", "speed_mean", "group_noise", "own_noise"),
    ("f8", "speed_power", "speed_floor", "motion_power", "inertia", "damping", "spring"),
    ("f8", "regroup_cost", "affinity_floor", "apart_from", "apart_cost", "seating_power"),
    (
        "f8",
        "affinity_offset",
        "ring_margin",
        "ring_power",
        "outsider_cost",
        "rank_power",
        "rank_gain",
        "slowing",
        "least_effort",
    ),
    (("f8", 2), "affinity_power", "ring_radius", "ring_gain", "ring_scale", "rank_scale"),
    (("f8", len(affinity.FEATURES)), "affinity"),
    (("f8", len(approach.FEATURES)), "approach"),
    ("f8", "quiet_people", "narrowing"),
    ("i8", "search_ticks", "nearest_standing", "nearest_moving"),
    ("f8", "recency", "pair_recency", "forecast_recency", "hysteresis", "join_margin"),
    ("f8", "join_above", "part_below", "firm_above", "forecast_above", "forecast_below"),
    (("f8", 2), "group_calibration", "state_calibration"),
    # Worked out from those.
    ("f8", "regroup_odds"),
    (("f8", len(GAITS)), "speed_constant"),
    (("f8", (len(GAITS), SIZES)), "centre_variance", "log_normaliser"),
    (("f8", SIZES), "log_seats", "ring_radii", "ring_scales", "ring_gains", "rank_scales"),
)


@cache
def default_model() -> FittedModel:
    return load_model(Path(__file__).with_name("fitted.toml"))


@cache
def default_parameters() -> Parameters:
    """Read the numbers that were chosen, and those that were fitted."""
    chosen = Path(__file__).with_name("chosen.toml").read_text(encoding="utf-8")
    return tomllib.loads(chosen) | default_model().parameters()


def build_model(parameters: Parameters, grammar: Grammar = GRAMMAR) -> Record:
    model: Record = np.zeros(1, MODEL)[0]
    features = {"affinity": affinity.FEATURES, "approach": approach.FEATURES}
    for name, value in parameters.items():
        named = isinstance(value, Mapping)
        model[name] = [value[key] for key in features[name]] if named else value
    _add_states(model, grammar)
    _add_collectives(model, grammar)

    shape = model.speed_shape
    model.speed_constant = shape * np.log(shape / model.speed_mean) - [lgamma(k) for k in shape]
    sizes = np.arange(SIZES).clip(1)
    own = model.own_noise[:, None] ** 2
    model.centre_variance = centre = sizes * model.group_noise[:, None] ** 2 + own
    model.log_normaliser = (
        np.log(2 * np.pi * centre) + (sizes - 1) * np.log(2 * np.pi * own)
    ) / sizes
    model.regroup_odds = np.exp(-model.regroup_cost)
    model.log_seats = model.seating_power * np.log(sizes)
    model.ring_radii = model.ring_margin + model.ring_radius[0] + model.ring_radius[1] * sizes
    model.ring_scales = model.ring_scale[0] + model.ring_scale[1] * sizes
    model.rank_scales = model.rank_scale[0] + model.rank_scale[1] * sizes
    each, over_two = model.ring_gain
    model.ring_gains = (each * (sizes - 1) + over_two * (sizes > 2)) / sizes
    return model


def _add_states(model: Record, grammar: Grammar) -> None:
    leaves = states(grammar)
    model.states = n = len(leaves)
    start, transitions = leaf_chain(grammar)
    model.log_start[:n] = np.log(start)
    with np.errstate(divide="ignore"):
        model.log_next[:n, :n] = np.log(transitions)
    model.next_together[:, :n, :n] = transitions ** np.arange(SIZES)[:, None, None]
    for k, (activity, gait) in enumerate(leaves):
        formation = grammar[activity].formation
        model.gait[k], model.activity[k] = GAITS.index(gait), list(grammar).index(activity)
        model.formation[k] = FORMATIONS.index(formation) if formation else NOBODY
        model.min_people[k] = grammar[activity].min_people
        model.log_concentration[k] = np.log(grammar[activity].concentration)
        for j, (goal, last_gait) in enumerate(leaves):
            if may_precede(grammar[goal], activity, last_gait):
                model.travels[k] = model.gathers[j] = True
                model.forecast_activity = list(grammar).index(goal)


def _add_collectives(model: Record, grammar: Grammar) -> None:
    model.definitions, model.collective_formation = len(grammar), NOBODY
    for k, definition in enumerate(grammar.values()):
        if definition.formation and definition.is_collective:
            kind = model.collective_formation[k] = FORMATIONS.index(definition.formation)
            gaits = sum(1 << GAITS.index(gait) for gait in set(definition.gaits))
            any_gait = set(definition.gaits) == set(GAITS)  # which suits an unknown gait too
            model.collective_gaits[k] = gaits | any_gait << len(GAITS)
            fewest = model.collective_people[k] = definition.min_people
            model.fewest_in[kind] = min(model.fewest_in[kind] or fewest, fewest)
    model.is_named = model.fewest_in > 0
    model.fewest_in[FORMATIONS.index("ring")] = 2
