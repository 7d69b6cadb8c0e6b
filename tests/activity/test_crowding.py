"""Crowds that fill every fixed-size list. These also run with numba's bounds checks on."""

from collections import Counter

import numpy as np
import pytest

from streamact import Engine, Frame, explain
from streamact.activity.window import LENGTH
from streamact.service.overload.needs import budget_for
from tests.activity.windows import Run
from tests.engine.feeds import check_life_cycle, pick, play, site


def crush(people, side, seconds=16):
    """People jostle in a square and drift off together. A tenth are replaced every second."""
    rng = np.random.default_rng(0)
    xy, ids = rng.uniform(0, side, (people, 2)), np.arange(people)
    for k in range(seconds * 5):
        ids = np.where(rng.random(people) < 0.02, ids + people, ids)
        xy = xy + rng.normal(0, 0.02, xy.shape) + [0.25 * (k > 40), 0]
        yield Frame(k / 5, ids, xy)


@pytest.mark.parametrize(("people", "side"), [(1000, 0.0), (300, 1.0), (400, 10.0)])
def test_a_crush_is_one_crowd(people, side):
    events, _ = play(crush(people, side))
    assert max(len(event.members) for event in pick(events, label="CROWD")) > 0.9 * people
    walkers = {id for event in pick(events, label="WALK") for id in event.members}
    assert len(walkers) >= people


@pytest.mark.parametrize("seed", range(4))
def test_the_tree_stays_valid_as_a_crush_is_set_aside_and_taken_back(seed):
    rules = site({"group_size": 3, "zone": "bay"}, {"activity": "RUN"})
    engine, rng, events = Engine(config=rules, seed=seed), np.random.default_rng(seed), []
    run = Run(engine._models.activities.recogniser, people=[None] * LENGTH)
    for number, frame in enumerate(crush(150, 25.0, seconds=30)):
        if number % 5 == 0:
            share = rng.choice([1, 0.25, 0.06]), rng.choice([1, 0.4, 0])
            engine.budget = budget_for(rules, "default", *share)
        events += engine.push(frame)
        if number % 50 == 49:
            run.tree()
    check_life_cycle(events + engine.close())
    assert pick(events, reason="overload")


def test_a_crush_can_be_explained():
    frames = list(crush(100, 2.0))
    explanation = explain(frames)
    sightings = Counter(name for states in explanation.states for name in states["person"])
    placed = {
        name
        for states in explanation.states
        for name, gait in zip(states["person"], states["gait"], strict=True)
        if gait
    }
    assert placed >= {name for name, n in sightings.items() if name and n > 2}
    assert "CROWD" in {activity.label for activity in explanation.tree.children}


@pytest.mark.parametrize("people", [3, 6, 10])
def test_a_ring_of_people_is_one_meeting(people):
    angles, rng = np.arange(people) * 2 * np.pi / people, np.random.default_rng(0)
    ring = max(0.5, people * 0.13) * np.column_stack([np.cos(angles), np.sin(angles)])
    events, _ = play(Frame(k / 10, np.arange(people), rng.normal(ring, 0.03)) for k in range(200))
    assert [len(e.members) for e in pick(events, label="MEET", reason="closed")] == [people]
