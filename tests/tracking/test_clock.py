from collections import Counter

import numpy as np
import pytest

from streamact.config.feeds import FeedSettings
from streamact.core.message import Message
from streamact.tracking.clock import Clock
from streamact.tracking.ground.intake import Intake

EPOCH = 1_772_359_200.0
NAN = float("nan")


class Run:
    """Offers frames at the given times, by default with the same people in each."""

    def __init__(self, times, same_people=True, flush=True):
        self.rejected, self.taken, self.faults = Counter(), [], []
        self.clock = Clock(1.5, self.rejected)
        for t in times:
            self.taken += self.clock.admit(
                Intake(FeedSettings()).rows(Message(float(t), [1], np.ones((1, 2)))),
                lambda ids: same_people,
            )
            self.faults += filter(None, [self.clock.fault])
        if flush:
            self.taken += self.clock.flush()
            assert len(self.taken) + self.rejected.total() == len(times)
        self.times = [taken.rows.t for taken in self.taken]
        self.resets = sum(taken.after_reset for taken in self.taken)


@pytest.mark.parametrize("origin", [0.0, -50.0, EPOCH])
@pytest.mark.parametrize(
    ("times", "kept", "rejected", "resets"),
    [
        ([1, 1.1, 1.1, 1.2], [1, 1.1, 1.2], {"repeated": 1}, 0),
        ([1, 1.3, 1.1, 1.2, 1.4], [1, 1.3, 1.4], {"late": 2}, 0),
        ([NAN, 1, float("inf"), 1.1], [1, 1.1], {"bad_time": 2}, 0),
        ([1, 1.1, 900, 1.2], [1, 1.1, 1.2], {"stray_time": 1}, 0),
        ([1, 1.1, 5, 1.2], [1, 1.1, 1.2], {"stray_time": 1}, 0),
        ([1, 900, 1.1], [1, 1.1], {"stray_time": 1}, 0),
        ([1, 1.1, 900, 900, 1.2], [1, 1.1, 1.2], {"stray_time": 1, "repeated": 1}, 0),
        ([90, 90.1, 3, 90.2], [90, 90.1, 90.2], {"stray_time": 1}, 0),
        ([90, 90.1, 3], [90, 90.1], {"stray_time": 1}, 0),
        ([1, 1.1, 900, 900.1], [1, 1.1, 900, 900.1], {}, 0),
        ([1, 1.1, 900], [1, 1.1, 900], {}, 0),
        ([90, 90.1, 0, 0.1, 0.2], [90, 90.1, 0, 0.1, 0.2], {}, 1),
        ([900, 1, 1.1], [900, 1, 1.1], {}, 1),
    ],
)
def test_which_frames_are_believed(origin, times, kept, rejected, resets):
    run = Run([origin + t for t in times])
    assert (run.times, run.rejected, run.resets) == ([origin + t for t in kept], rejected, resets)


def test_a_gap_with_new_people_after_it_is_believed_at_once():
    assert Run([1, 1.1, 5000], same_people=False, flush=False).times == [1, 1.1, 5000]


@pytest.mark.parametrize("period", [1, 2, 5, 10])
def test_a_slow_feed_loses_no_frame_and_no_track(period):
    times = [EPOCH + period * i for i in range(8)]
    run = Run(times, flush=False)
    assert (run.times, run.faults) == (times, [])
    assert all(taken.patience > period for taken in run.taken[1:])


def test_patience_follows_the_frame_rate_but_not_one_gap():
    assert Run([0, 0.1, 0.2, 5.2, 5.3]).taken[3].patience == pytest.approx(1.5, abs=0.01)
    assert Run([0, 0.1, 0.2, 3, 6, 9, 12]).clock.patience > 6


@pytest.mark.parametrize(
    ("times", "kept", "words"),
    [
        ([EPOCH * 1e3, EPOCH * 1e3 + 40], [], "milliseconds"),
        ([EPOCH * 1e6], [], "microseconds"),
        ([EPOCH * 1e9], [], "nanoseconds"),
        ([EPOCH, (EPOCH + 0.04) * 1e3, EPOCH + 0.08], [EPOCH, EPOCH + 0.08], "milliseconds"),
        ([12.3, 12.4, 12500, 12.6], [12.3, 12.4, 12.6], "milliseconds"),
        ([EPOCH / 1e3 + i * 4e-5 for i in range(99)], [EPOCH / 1e3], "milliseconds"),
        ([0, 40, 80, 120], [0, 40, 80, 120], "milliseconds"),
    ],
)
def test_a_wrong_unit_is_named(times, kept, words):
    run = Run(times)
    assert run.times == kept
    assert run.faults[0].label == "time_unit"
    assert words in run.faults[0].detail
    assert all(taken.patience < 40 for taken in run.taken)


def test_whole_second_stamps_work_but_a_frozen_clock_is_a_fault():
    coarse = Run([i // 60 for i in range(600)])
    assert (coarse.times, coarse.faults) == (list(range(10)), [])
    assert Run([1.0] * 300).faults[0].label == "clock_stuck"
