"""Time is counted in seconds, never in frames."""

import numpy as np
import pytest

from tests.engine.feeds import film, pick, play


@pytest.mark.parametrize(("fps", "dropped"), [(5, 0), (30, 0.4), (2.5, 0), (1, 0)])
def test_one_walk_reads_the_same_at_any_frame_rate(fps, dropped):
    def story(frames):
        ends = pick(play(frames)[0], change="end")
        return sorted((e.label, e.members, e.since, e.until) for e in ends)

    def walk(t):
        return {1: (1.4 * min(t, 15), 0)}

    rng = np.random.default_rng(0)
    full = story(film(walk, 30, 30))
    sparse = story([f for f in film(walk, 30, fps) if rng.random() >= dropped])
    assert {"WALK", "STAND"} <= {label for label, *_ in full}
    assert [told[:2] for told in sparse] == [told[:2] for told in full]
    for ours, theirs in zip(sparse, full, strict=True):
        assert ours[2:] == pytest.approx(theirs[2:], abs=1 / fps + 0.45)


@pytest.mark.parametrize("fps", [1, 2.5, 10, 30])
def test_a_pair_walking_abreast_is_one_group_at_any_frame_rate(fps):
    events, _ = play(film(lambda t: {3: (1.3 * t, 0), 7: (1.3 * t, 0.6)}, 30, fps))
    assert [e.members for e in pick(events, type="group", change="start")] == [(3, 7)]


@pytest.mark.parametrize("seed", range(20))
def test_a_walk_that_stops_is_one_journey_whatever_the_seed(seed):
    events, _ = play(film(lambda t: {1: (1.4 * min(t, 8), 0)}, 20), seed=seed)
    assert [e.label for e in pick(events, change="start")] == ["MOVE_TO", "WALK", "STAND"]
