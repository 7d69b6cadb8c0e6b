"""Crowds that fill every fixed-size list. These also run with numba's bounds checks on."""

from collections import Counter

import numpy as np
import pytest

from streamact import Frame, explain
from streamact.activity.window import MAX_LINKS
from tests.engine.feeds import pick, play


def crush(people, side, seconds=16):
    """People jostle in a square and drift off together. A tenth are replaced every second."""
    rng = np.random.default_rng(0)
    xy, ids = rng.uniform(0, side, (people, 2)), np.arange(people)
    for k in range(seconds * 5):
        ids = np.where(rng.random(people) < 0.02, ids + people, ids)
        xy = xy + rng.normal(0, 0.02, xy.shape) + [0.25 * (k > 40), 0]
        yield Frame(k / 5, ids, xy)


@pytest.mark.parametrize(("people", "side"), [(1000, 0.0), (300, 1.0), (400, 10.0)])
def test_a_crush_is_read_as_groups_of_bounded_size(people, side):
    events, _ = play(crush(people, side))
    sizes = [len(event.members) for event in pick(events, type="group")]
    assert 2 < max(sizes) <= MAX_LINKS + 1
    walkers = {id for event in pick(events, label="WALK") for id in event.members}
    assert len(walkers) >= people


def test_a_crush_can_be_explained():
    frames = list(crush(100, 2.0))
    sightings = Counter(id for frame in frames for id in frame.ids.tolist())
    assert set(explain(frames).tree.members) >= {id for id, n in sightings.items() if n > 2}


@pytest.mark.parametrize("people", [3, 6, 10])
def test_a_ring_of_people_is_one_meeting(people):
    angles, rng = np.arange(people) * 2 * np.pi / people, np.random.default_rng(0)
    ring = max(0.5, people * 0.13) * np.column_stack([np.cos(angles), np.sin(angles)])
    events, _ = play(Frame(k / 10, np.arange(people), rng.normal(ring, 0.03)) for k in range(200))
    assert [len(e.members) for e in pick(events, label="MEET", reason="closed")] == [people]
