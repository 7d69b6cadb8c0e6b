"""Rules that need only tracks: stays, head counts and lines."""

import math

import numpy as np
import pytest

from streamact.core.frame import Frame
from tests.engine.feeds import alerts, film, frame, play, site

STAY = {"zone": "bay", "for_seconds": 30}
DOOR = {"line": "door"}
EPOCH = 1_772_359_200.0


def along(ys, x=0.0):
    return [frame(i / 10, {2: (x, y)}) for i, y in enumerate(ys)]


@pytest.mark.parametrize(("fps", "start"), [(10, 0.0), (10, EPOCH), (1, 0.0), (0.2, EPOCH)])
def test_a_stay_alerts_once_when_its_time_is_up(fps, start):
    events, _ = play(film(lambda t: {3: (2, 2), 4: (2, -5)}, 40, fps, start), site(STAY))
    (alert,) = alerts(events)
    assert (alert.t - start, alert.since) == (pytest.approx(30), start)
    assert (alert.label, alert.members, alert.zone, alert.position) == ("r0", (3,), "bay", (2, 2))


def test_a_stay_is_reported_where_the_person_is_by_then():
    (alert,) = alerts(play(film(lambda t: {3: (t / 10, 2)}, 32, fps=5), site(STAY))[0])
    assert alert.position == (3, 2)


@pytest.mark.parametrize("empty_frames", [True, False])
def test_a_short_occlusion_does_not_restart_a_stay(empty_frames):
    frames = film(lambda t: {} if 19.5 <= t <= 20.3 else {3: (2, 2)}, 40)
    events, _ = play([f for f in frames if f.ids or empty_frames], site(STAY))
    assert [alert.t for alert in alerts(events)] == [pytest.approx(30, abs=0.2)]


def test_someone_who_left_just_in_time_raises_no_alert():
    assert not alerts(play(film(lambda t: {3: (2, 2)} if t < 29.5 else {}, 35), site(STAY))[0])


@pytest.mark.parametrize(("gap", "count"), [(2, 0), (6, 1)])
def test_stepping_out_for_less_than_the_gap_keeps_the_timer(gap, count):
    frames = film(lambda t: {3: (2, -0.5 if 15 < t < 19 else 0.5)}, 35)
    assert len(alerts(play(frames, site(STAY | {"gap_seconds": gap}))[0])) == count


@pytest.mark.parametrize("rule", [DOOR, {"zone": "bay"}], ids=["line", "zone"])
@pytest.mark.parametrize("flick", [0.05, 0.8])
def test_jitter_at_an_edge_is_nothing_and_the_walk_over_it_is_one_alert(rule, flick):
    ys = [-1, -1, flick, -1, -1, *[0.05, -0.05] * 100, *np.arange(0, 2, 0.14)]
    (alert,) = alerts(play(along(ys), site(rule))[0])
    assert 20.5 < alert.t < 21.2


def test_standing_just_inside_counts_after_a_moment():
    assert len(alerts(play(along([0.1] * 30), site({"zone": "bay"}))[0])) == 1


def test_a_car_is_caught_passing_through_between_two_looks():
    frames = film(lambda t: {1: (0, 55 * t - 11.5)}, 1, fps=50)
    assert len(alerts(play(frames, site({"zone": "bay"}))[0])) == 1


@pytest.mark.parametrize(("x", "count"), [(0, 1), (4.9, 1), (5.1, 0), (-7, 0)])
def test_a_line_is_crossed_only_between_its_ends_and_in_its_direction(x, count):
    rules = DOOR | {"direction": "right-to-left"}, DOOR | {"direction": "left-to-right"}, DOOR
    up = np.arange(-2, 2, 0.14)
    events, _ = play(along([*up, *up[::-1]], x), site(*rules))
    assert [alert.label for alert in alerts(events)] == ["r0", "r2", "r1", "r2"] * count


def test_unconfirmed_objects_are_not_one_walker():
    rows = [(-1, -2), (-1, 2), (-1, -2), (None, 1), (2**64 - 1, -2), (2**64 - 1, 2)]
    frames = [frame(i / 2, {id: (0, y)}) for i, (id, y) in enumerate(rows)]
    events, engine = play(frames, site(DOOR))
    assert (events, engine.stats().rows_skipped) == ([], {"missing_id": 6})


def test_a_teleport_crosses_no_line():
    events, engine = play(along([-10, -9.9, 15, 15.1, 15.2, 15.3, 15.4]), site(DOOR))
    assert (alerts(events), engine.stats().tracks_broken) == ([], {"jump": 1})


def test_a_reused_id_inherits_no_stay():
    frames = film(lambda t: {1: (2, 2)}, 20) + film(lambda t: {1: (2, 2)}, 20, start=300)
    assert not alerts(play(frames, site(STAY))[0])


FOUR = {id: (2 * id, 5) for id in range(4)}


@pytest.mark.parametrize("is_seen_outside", [False, True])
def test_a_head_count_hovering_at_its_limit_is_one_alert(is_seen_outside):
    def pacing(t):
        y = 0.6 * math.cos(2 * t)
        return FOUR | ({9: (0, y)} if y > 0 or is_seen_outside else {})

    frames = film(pacing, 60, fps=20)
    events, engine = play(frames, site({"zone": "bay", "min_people": 5}))
    assert [e.change for e in events if e.type == "alert"] == ["start", "end"]
    assert engine.stats().alerts_held_back["r0"] == 19


def test_a_head_count_ignores_changes_of_id_and_objects():
    frames = film(lambda t: {f"{id}-{t // 1}": xy for id, xy in FOUR.items()} | {"car": (0, 9)}, 5)
    frames = [Frame(f.t, f.ids, f.xy, [id != "car" for id in f.ids]) for f in frames]
    events, _ = play(frames, site({"min_people": 5}, {"min_people": 4}))
    assert [(alert.label, alert.detail) for alert in alerts(events)] == [("r1", "4 people in view")]


def test_a_head_count_does_not_span_a_gap_in_a_file():
    frames = film(lambda t: FOUR, 6) + film(lambda t: FOUR, 6, start=100)
    assert not alerts(play(frames, site({"min_people": 4, "for_seconds": 10}))[0])


def test_an_alert_follows_its_members_sparingly():
    frames = film(lambda t: {id: (id, 5) for id in range(int(t) + 1)}, 12, fps=5)
    events, _ = play(frames, site({"min_people": 1}))
    assert [len(e.members) for e in events if e.type == "alert"] == [1, 6, 11, 12]


def test_a_cooldown_holds_back_what_passes_and_delays_what_lasts():
    def visitors(t):
        return (
            {1: (0, 5)} if t < 2 else {2: (-8, 5)} if 6 <= t < 8 else {3: (8, 5)} if t > 15 else {}
        )

    events, engine = play(film(visitors, 25, 5), site({"zone": "bay", "cooldown_seconds": 20}))
    assert [(a.members, a.t, a.since) for a in alerts(events)] == [((1,), 0, 0), ((2, 3), 20, 15.2)]
    assert [(a.reason, a.until) for a in alerts(events, "end")] == [
        ("cleared", 1.8),
        ("closed", 24.8),
    ]
    assert engine.stats().alerts_held_back == {"r0": 2}


def test_a_cooldown_outlives_a_clock_reset_by_what_was_left_of_it():
    frames = film(lambda t: {1: (0, 5)}, 4, start=5000) + film(lambda t: {1: (0, 5)}, 10)
    events, _ = play(frames, site({"zone": "bay", "cooldown_seconds": 10}))
    assert [alert.t for alert in alerts(events)] == [5000, pytest.approx(6.1, abs=0.25)]


def test_a_rule_for_one_feed_leaves_the_others_alone():
    config, frames = site({"zone": "bay", "feed": "gate"}), along([5, 5])
    assert alerts(play(frames, config, feed="gate")[0])
    assert not alerts(play(frames, config, feed="hall")[0])
