"""Overload, on a simulated clock."""

import random
from dataclasses import dataclass, field
from itertools import pairwise

import pytest

from streamact.config.service import ServiceSettings
from streamact.core.message import Message
from streamact.service.overload.backlog import QUOTA_BYTES, Backlog, Lane, QueuedFrame, Quota
from streamact.service.overload.policy import MAX_LAG_WITH_RULES, Level, Policy
from tests.engine.feeds import site

FPS = 25
RULES = site(
    {"name": "run", "activity": "RUN"},
    {"name": "four", "group_size": 4},
    {"name": "way", "route": "east"},
    {"name": "odd", "route": "unusual"},
    {"name": "walk", "activity": "WALK", "zone": "bay"},
    {"name": "door", "line": "door"},
    {"name": "blind", "silent_seconds": 5},
)


@dataclass
class Run:
    taken: list = field(default_factory=list)
    efforts: list = field(default_factory=list)
    budgets: list = field(default_factory=list)
    lags: list = field(default_factory=list)
    least_free: int = QUOTA_BYTES
    dropped: int = 0
    lost: int = 0


def play(seconds, cost, sent_at=lambda t: t, size=25_000, buffer=None, config=None, stamp=None):
    """Frame `t` is sent at `sent_at(t)` and takes `cost(t)`, or with a site `cost(budget)`.

    A sender with a `buffer` is lossy.
    """
    random.seed(0)
    backlog, quota, lane, run = Backlog(Policy(config or site(), "hall")), Quota(), Lane(), Run()
    unsent = [i / FPS for i in reversed(range(int(seconds * FPS)))]
    on_the_way, now, review_at, last = [], 0.0, 0.0, -1 / FPS
    while unsent or on_the_way or backlog:
        while unsent and sent_at(unsent[-1]) <= now:
            t = unsent.pop()
            if buffer is None or len(on_the_way) < buffer:
                on_the_way.append(t)
            else:
                run.lost += 1
        while on_the_way and quota.free > 0:
            t = on_the_way.pop(0)
            frame = QueuedFrame(Message(t, []), stamp(t) if stamp else t, now, size, quota, lane)
            backlog.add(frame, after_loss=t - last > 1.5 / FPS)
            last = t
        run.least_free = min(run.least_free, quota.free)
        if now >= review_at:
            backlog.review(now)
            review_at = now + 0.5
        frames = backlog.take(1)
        for frame in frames:
            run.taken.append(frame.message.t)
            run.efforts.append(backlog.policy.budget.effort)
            run.budgets.append(backlog.policy.budget)
            run.lags.append(now - sent_at(frame.message.t))
            now += cost(frame.message.t) if config is None else cost(backlog.policy.budget)
        now += 0 if frames else 0.005
    run.dropped = lane.dropped
    assert quota.free == QUOTA_BYTES
    assert len(run.taken) + run.dropped + run.lost == seconds * FPS
    return run


def untouched(run):
    return run.dropped == 0 and set(run.efforts) == {1.0}


@pytest.mark.parametrize("cost", [0.002, 0.04, 0.4])
@pytest.mark.parametrize("speed", [10, 1e9])
@pytest.mark.parametrize("size", [2_500, 25_000, 250_000])
def test_a_fast_sender_that_waits_is_not_overload_however_slow_the_engine(cost, speed, size):
    run = play(120, lambda t: cost, sent_at=lambda t: t / speed, size=size)
    assert untouched(run)
    assert run.least_free > -size


def test_one_stall_of_the_engine_is_not_overload():
    assert untouched(play(30, lambda t: 4.0 if t == 10 else 0.02))


def test_one_stall_of_the_tracker_is_not_overload():
    assert untouched(play(30, lambda t: 0.02, sent_at=lambda t: 14 if 10 < t < 14 else t))


def test_slow_motion_is_not_overload():
    assert untouched(play(30, lambda t: 0.1, sent_at=lambda t: 4 * t))


@pytest.mark.parametrize("times, efforts", [(2, [1, 0.5, 0.25]), (10, [1, 0.25])])
def test_effort_falls_before_any_frame_is_dropped_and_faster_if_need_be(times, efforts):
    run = play(30, lambda t: times / FPS if t > 10 else 0.005)
    first_hole = next(i for i, (a, b) in enumerate(pairwise(run.taken)) if b - a > 1.5 / FPS)
    assert [*dict.fromkeys(run.efforts[: first_hole + 1])] == efforts


def test_ten_times_overload_thins_frames_evenly_and_recovers():
    run = play(120, lambda t: 0.4 if 10 < t < 70 else 0.005)
    assert max(b - a for a, b in pairwise(run.taken)) <= 0.5
    assert max(run.lags) < 5
    assert run.dropped == pytest.approx(0.9 * 60 * FPS, rel=0.1)
    assert run.taken[-40 * FPS :] == [i / FPS for i in range(80 * FPS, 120 * FPS)]
    assert set(run.efforts[-40 * FPS :]) == {1.0}


def test_a_lasting_overload_is_not_tried_at_full_rate_over_and_over():
    run = play(300, lambda t: 0.2)
    relapses = sum(a == 0.25 and b > a for a, b in pairwise(run.efforts))
    at_full_rate = sum(b - a < 1.5 / FPS for a, b in pairwise(run.taken))
    assert relapses < 20 and at_full_rate < 0.2 * len(run.taken)


def test_rules_are_given_up_dearest_first_and_no_further_than_is_needed():
    def cost(budget):
        return 0.15 + 0.3 * len({"four", "way"} - budget.paused) + 0.5 * (budget.breadth > 0)

    run = play(120, cost, config=RULES)
    assert next(budget.degraded for budget in run.budgets if budget.degraded) == ("odd", "way")
    assert max((budget.paused for budget in run.budgets), key=len) == {"four", "odd", "way"}
    assert all(set(budget.degraded) == budget.paused for budget in run.budgets)
    assert max(b - a for a, b in pairwise(run.taken)) < 0.5


def test_no_rule_is_given_up_while_following_only_their_people_is_enough():
    run = play(120, lambda budget: 0.3 + 2 * budget.breadth, config=RULES)
    assert not any(budget.degraded for budget in run.budgets)


def test_every_rule_about_people_is_named_once_frames_go_beyond_the_thinning():
    run = play(120, lambda budget: 1.0, config=RULES)
    gaps = [i for i, (a, b) in enumerate(pairwise(run.taken), 1) if b - a > 0.5]
    assert gaps and max(run.lags) < MAX_LAG_WITH_RULES + 1.1
    assert {run.budgets[gap].degraded for gap in gaps} == {tuple(r.name for r in RULES.rules[:-1])}


def test_frames_are_thinned_further_before_any_is_dropped_for_its_age():
    config = RULES.model_copy(update={"rules": RULES.rules[:1]})
    run = play(120, lambda budget: 0.6 + 2 * budget.breadth, config=config)
    assert 0.7 < max(b - a for a, b in pairwise(run.taken)) < 0.9
    assert max(run.lags) < MAX_LAG_WITH_RULES and not any(b.paused for b in run.budgets)


def test_a_crowd_is_taken_back_by_steps_and_a_failed_try_is_small():
    policy = Policy(RULES, "hall")
    for _ in range(3):
        policy.press(0, severe=True)
    assert (policy.level, policy.budget.breadth) == (Level.FOCUS, 0)
    policy.relax(0.5, lighter=False)
    assert policy.budget.breadth == 0
    policy.relax(30, lighter=False)
    assert 0 < policy.budget.breadth < 0.1
    policy.press(31, severe=False)
    assert policy.budget.breadth == 0

    steps = []
    while policy.level:
        policy.relax(31, lighter=True)
        steps.append((policy.budget.breadth, policy.budget.effort))
    assert steps == sorted(steps) and steps[-1] == (1, 1)


def test_lag_stays_bounded_even_when_tracks_cannot_be_kept():
    run = play(200, lambda t: 2.0)
    assert max(run.lags[10:]) < 7.1


def test_a_long_backlog_that_neither_grows_nor_shrinks_is_not_kept_for_ever():
    run = play(120, lambda t: 20.0 if t == 10 else 0.039)
    assert run.dropped and run.lags[-1] < 1


@pytest.mark.parametrize(
    "trouble",
    [
        {"sent_at": lambda t: 10 if 5 < t < 10 else t},
        {"stamp": lambda t: 1e12 if t == 12 else t},
        {"stamp": lambda t: t - 5000 * (t > 12)},
    ],
    ids=["tracker stalls", "stray time", "clock reset"],
)
def test_a_live_tracker_is_not_mistaken_for_a_recording(trouble):
    run = play(60, lambda t: 0.4 if t >= 10 else 0.02, **trouble)
    assert run.dropped and max(run.lags) < 10


def test_a_tracker_that_opens_with_a_burst_is_seen_to_be_live_in_the_end():
    run = play(300, lambda t: 0.08, sent_at=lambda t: max(t - 4, 0), size=2_500)
    assert max(run.lags) < 15 and run.lags[-1] < 2


def test_a_fast_sender_that_loses_frames_is_overload():
    run = play(1200, lambda t: 0.004, sent_at=lambda t: t / 50, buffer=200)
    assert run.dropped > run.lost > 0
    holes = [i for i, (a, b) in enumerate(pairwise(run.taken), 1) if b - a > 1.5 / FPS]
    assert all(run.efforts[hole] < 1 for hole in holes)  # so tracks outlast them
    assert max(b - a for a, b in pairwise(run.taken[-1000:])) <= 0.5


def test_no_frame_is_dropped_where_none_may_be():
    pulled = site().model_copy(update={"service": ServiceSettings(pull=True)})
    run = play(30, lambda budget: 0.4, config=pulled)
    assert run.dropped == 0 and min(run.efforts) < 1


def test_a_feed_whose_worker_is_away_does_not_fill_the_room_that_it_shares():
    backlog, quota, lane = Backlog(Policy(site(), "hall")), Quota(), Lane()
    for number in range(600 * FPS):
        now = number / FPS
        backlog.add(QueuedFrame(Message(now, []), now, now, 25_000, quota, lane))
        if number % 12 == 0:
            backlog.review(now)
        assert not quota.crowded
