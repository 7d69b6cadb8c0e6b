"""A scene reads the same wherever, whenever and however often it is seen."""

import numpy as np
import pytest

from streamact import Engine, Frame
from streamact.scoring import score, states_table
from streamact.simulation import simulate

SECONDS = 240
MEASURES = ("STAND", "WALK", "MOVE_TO", "MEET", "pairs together")
SAMPLING_NOISE = 0.03  # of F1


def lobby(fps=10):
    return list(simulate("lobby", seed=1, fps=fps, noise=0.03, seconds=SECONDS).frames())


def reading(frames, change=lambda frame: frame, seed=0):
    engine, states = Engine(seed=seed), []
    for frame in frames:
        engine.push(change(frame))
        states.append({name: cells[: len(frame.ids)] for name, cells in engine.states().items()})
    return states_table(frames, states)


def agreement(states, reference):
    tallies = score(states, reference)
    return np.array([tallies[name].f1 for name in MEASURES])


@pytest.fixture(scope="module")
def plain():
    """The scene's reading, and how well readings under other seeds agree with it."""
    frames = lobby()
    states = reading(frames)
    others = [agreement(reading(frames, seed=seed), states) for seed in (1, 2, 3)]
    assert np.min(others) > 0.9
    return frames, states, np.min(others, axis=0) - SAMPLING_NOISE


def turned(frame):
    cos, sin = np.cos(1.1), np.sin(1.1)
    return Frame(frame.t, frame.ids, frame.xy @ [[cos, sin], [-sin, cos]])


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: Frame(frame.t, frame.ids, frame.xy + np.array([512_345.6, -5_432_109.8])),
        turned,
        lambda frame: Frame(frame.t + 1_772_359_200, frame.ids, frame.xy),
    ],
    ids=["shifted", "turned", "epoch"],
)
def test_where_and_when_make_no_difference(plain, change):
    frames, states, least = plain
    assert (agreement(reading(frames, change), states) >= least).all()


def test_a_crowd_far_away_makes_no_difference(plain):
    frames, states, least = plain
    crowd = {f.t: f for f in simulate("crowd", fps=10, people=80, seconds=SECONDS).frames()}

    def beside_a_crowd(frame):
        far = crowd[frame.t]
        ids = np.concatenate([frame.ids, far.ids + 1000])
        return Frame(frame.t, ids, np.vstack([frame.xy, far.xy + 500]))

    assert (agreement(reading(frames, beside_a_crowd), states) >= least).all()


@pytest.mark.parametrize("fps", [2.5, 5, 30])
def test_the_frame_rate_makes_little_difference(plain, fps):
    """Another rate also brings other tracker noise, so both are judged against the truth."""
    truth = simulate("lobby", seed=1, fps=2.5, seconds=SECONDS).truth
    ours, usual = (
        np.mean([agreement(reading(frames, seed=seed), truth) for seed in range(3)], axis=0)
        for frames in (lobby(fps), plain[0])
    )
    assert ours == pytest.approx(usual, abs=0.05)
