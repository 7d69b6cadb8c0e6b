"""Positions that are not metres are refused by name, and odd ones in metres are not."""

import numpy as np
import pytest

from streamact.core.message import BadMessage
from streamact.tracking.ground.units import UnitCheck

SEATS = np.array([[300, 400], [450, 400], [300, 550]])
ABREAST = np.array([[5, 2], [5, 3], [5, 9], [5, 20], [5, 30]])
BERLIN = np.array([[13.40, 52.52], [13.403, 52.52]])


def verdict(place, seconds=12, fps=10):
    """Follow `place(k, t, rng)`, which gives each frame's positions."""
    check, rng = UnitCheck(), np.random.default_rng(0)
    try:
        for k in range(seconds * fps):
            xy = np.array(place(k, k / fps, rng), float)
            check.check(k / fps, list(range(len(xy))), xy, None)
    except BadMessage as error:
        assert f"look like {error.cause}" in str(error)
        return error.cause
    return check.verdict


def walking(t):
    return np.add(ABREAST, [1.3 * t, 0])


@pytest.mark.parametrize("fps", [2, 10, 25])
@pytest.mark.parametrize(
    ("place", "right"),
    [
        (lambda k, t, rng: SEATS + rng.integers(-2, 3, (3, 2)), "pixels"),
        (lambda k, t, rng: SEATS + 2 * (k % 2), "pixels"),
        (lambda k, t, rng: SEATS[:1] + rng.integers(-1, 2, (1, 2)), "pixels"),
        (lambda k, t, rng: rng.normal(SEATS, 1.5), "pixels"),
        (lambda k, t, rng: 100 * walking(t), "pixels"),
        (lambda k, t, rng: 1000 * walking(t), "millimetres"),
        (lambda k, t, rng: BERLIN, "degrees"),
        (lambda k, t, rng: BERLIN[:1, ::-1] + 1e-5 * t, "degrees"),
        (lambda k, t, rng: SEATS, "plausible"),
        (lambda k, t, rng: BERLIN[:1], "plausible"),
        (lambda k, t, rng: rng.normal(BERLIN, 0.01), "plausible"),
        (lambda k, t, rng: rng.normal(SEATS, 0.1), "plausible"),
        (lambda k, t, rng: rng.normal(ABREAST + 150, 1), "plausible"),  # radio tags
        (lambda k, t, rng: np.add(SEATS, [k, 0]) if t < 0.5 else SEATS, "plausible"),
    ],
)
def test_units(place, right, fps):
    assert verdict(place, fps=fps) == right


@pytest.mark.parametrize("origin", [0, (391_000, 5_820_000)])
def test_ids_that_change_hands_are_no_sign_of_pixels(origin):
    people = np.array([[60 * id, 0] for id in range(1, 9)]) + origin
    assert verdict(lambda k, t, rng: np.roll(people, t > 3, axis=0)) == "plausible"


def test_frames_that_each_hold_one_person_are_judged_too():
    check = UnitCheck()
    with pytest.raises(BadMessage, match="millimetres"):
        for k in range(2000):
            check.check(k / 200, [k % 100], np.array([[6.5 * k, 1000.0 * (k % 100)]]), None)
