"""The numbers of the identity model, gathered in one record for compiled code."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from streamact.core.records import Record, record
from streamact.tracking.identity.evidence import TERM_COUNT, TERMS
from streamact.tracking.identity.line_fit import AXES

type Parameters = Mapping[str, Mapping[str, Any]]  # for "boxes" and for "points"

PARAMETERS = record(
    ("f8", "jump", "least_jump", "error_gain", "smoothing_seconds"),
    ("f8", "least_overlap", "shortest_seconds"),
    ("f8", "memory_seconds", "wobble_seconds", "straight_seconds"),
    (("f8", AXES), "least_noise", "first_noise", "first_speed"),
    ("f8", "noise_factor", "own_noise_factor", "drift", "drift_per_speed", "turn"),
    (
        "f8",
        "exit_weight",
        "rough_cost",
        "longest_wait",
        "wait_per_log_odds",
        "longest_overlap",
        "least_trust",
    ),
    (("f8", TERM_COUNT), "weights"),
)


@cache
def default_parameters() -> Parameters:
    return tomllib.loads(files(__package__).joinpath("parameters.toml").read_text())


def as_record(parameters: Mapping[str, Any]) -> Record:
    numbers: Record = np.zeros(1, PARAMETERS)[0]
    for name, value in parameters.items():
        numbers[name] = [value[term] for term in TERMS] if name == "weights" else value
    return numbers
