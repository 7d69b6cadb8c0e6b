"""The numbers of the identity model, gathered in one record for compiled code."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from streamact.core.compiled.records import Record, record
from streamact.tracking.identity.evidence import TERM_COUNT, TERMS
from streamact.tracking.identity.line_fit import AXES

type Parameters = Mapping[str, Mapping[str, Any]]  # for "boxes" and for "points"

PARAMETERS = record(
    # A track is cut at a step that is `jump` times its usual error, and `least_jump` metres.
    ("f8", "jump", "least_jump"),
    ("f8", "smoothing_seconds"),  # of the position that a step is measured from
    ("f8", "memory_seconds"),  # of the motion at a tracklet's end
    (("f8", AXES), "first_noise", "first_speed"),  # in m and m/s, until the feed shows its own
    # A position's variance is the square of `least_noise` plus `noise_factor` times the feed's, and
    # at least `own_noise_factor` times its track's.
    (("f8", AXES), "least_noise"),
    ("f8", "noise_factor", "own_noise_factor"),
    (("f8", AXES), "least_speed"),  # m/s; even where most stand, anyone may start to walk
    # How much a velocity changes in a second, and at a break, as shares of the feed's usual speed.
    ("f8", "drift", "drift_per_speed", "turn"),
    ("f8", "exit_weight"),  # of the log odds that someone lost at that place comes back
    ("f8", "longest_wait", "wait_per_log_odds"),  # seconds, which those odds shorten
    ("f8", "longest_overlap"),  # the seconds for which a tracker may show one person twice
    ("f8", "least_trust"),  # the least log odds of a link that the tracker's id bears out
    (("f8", TERM_COUNT), "weights"),
)


@cache
def default_parameters() -> Parameters:
    return tomllib.loads(files(__package__).joinpath("parameters.toml").read_text())


def as_record(parameters: Mapping[str, Any]) -> Record:
    numbers: Record = np.zeros(1, PARAMETERS)
    for name, value in parameters.items():
        numbers[name] = [value[term] for term in TERMS] if name == "weights" else value
    return numbers
