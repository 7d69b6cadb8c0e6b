"""Scenes in which there is nothing to say but each person's gait."""

import numpy as np
import pytest

from tests.engine.feeds import film, pick, play

SCENES = {
    "standing apart": lambda t: {1: (0, 0), 2: (2.5, 0)},
    "two couples apart": lambda t: {1: (0, 0), 2: (0, 0.8), 3: (2.8, 0), 4: (2.8, 0.8)},
    "parallel lanes": lambda t: {1: (1.3 * t, 0), 2: (1.3 * t, 2.5)},
    "crossing": lambda t: {1: (1.3 * (t - 10), 0), 2: (0, 1.3 * (t - 10))},
    "passing head on": lambda t: {1: (1.3 * (t - 10), 0), 2: (1.3 * (10 - t), 0.7)},
}


def tracked(where, seconds, fps, noise):
    rng = np.random.default_rng(0)
    return film(lambda t: {id: rng.normal(xy, noise) for id, xy in where(t).items()}, seconds, fps)


@pytest.mark.parametrize("fps", [2.5, 25])
@pytest.mark.parametrize("scene", SCENES)
def test_strangers_are_never_put_together(scene, fps):
    events, _ = play(tracked(SCENES[scene], 90, fps, 0.05))
    assert {e.members for e in events} <= {(1,), (2,), (3,), (4,)} | (
        {(1, 2), (3, 4)} if scene == "two couples apart" else set()
    )
    assert len(pick(events, reason="closed")) >= 2


@pytest.mark.parametrize("fps", [2.5, 10, 25])
def test_a_jittery_tracker_does_not_make_a_standing_group_walk(fps):
    trio = {1: (0, 0), 2: (1, 0), 3: (0.5, 0.87)}
    events, _ = play(tracked(lambda t: trio, 120, fps, 0.1))
    assert [event.label for event in pick(events, change="start") if event.t > 10] == []
    assert [event.members for event in pick(events, label="MEET", reason="closed")] == [(1, 2, 3)]


@pytest.mark.parametrize("others, gaits", [(1.3, {"RUN"}), (9.0, set()), (25.0, set())])
def test_a_running_pace_is_no_run_where_most_tracks_are_too_fast_for_people(others, gaits):
    def street(t):
        tracks = {k: (others * (t - k), 10.0 * k) for k in range(12) if k <= t < k + 5}
        return tracks | ({"slow": (4 * t, -10), "walker": (1.3 * t, -20)} if t >= 12 else {})

    events, _ = play(tracked(street, 20, 10, 0.03))
    said = {(e.members, e.label) for e in pick(events, type="activity") if e.label != "MOVE_TO"}
    assert {label for members, label in said if members == ("slow",)} == gaits
    assert (("walker",), "WALK") in said
