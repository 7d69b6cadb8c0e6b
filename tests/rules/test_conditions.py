"""Each condition fires, and its near miss does not, on tracks with gaps and changing ids."""

import math

import pytest

from streamact.simulation import simulate
from tests.engine.feeds import alerts, play, site
from tests.rules.scenes import CLASSES, names, tracked

DESK = '{ name = "desk", polygon = [[20, 0], [22, 0], [22, 2], [20, 2]] }'
PLACES = CLASSES.replace("zones = [", f"zones = [{DESK}, ")


def moving(speed, bearing=90, name=1, start=(-9, 1)):
    east, north = math.sin(math.radians(bearing)), math.cos(math.radians(bearing))
    return lambda t: {name: (start[0] + speed * t * east, start[1] + speed * t * north)}


def at_the_desk(count):
    return lambda t: {n: (20.4 + 0.6 * (n % 3), 0.4 + 0.6 * (n // 3)) for n in range(count)}


def fleeing(runners):
    def where(t):
        speeds = [4 if n < runners else 1.2 for n in range(8)]
        rays = [(2 + speed * t, n * math.pi / 4) for n, speed in enumerate(speeds)]
        return {n: (r * math.cos(a), r * math.sin(a)) for n, (r, a) in enumerate(rays)}

    return where


def forklift_by_person(speed, apart):
    return lambda t: {"forklift-1": (speed * (t - 5), 5 + apart), 1: (0, 5)}


def bag_left(distance):
    return lambda t: {"bag-1": (0, 5), 1: (min(0.5 + 1.2 * t, distance), 5)}


def break_from_desk(seconds):
    return lambda t: {1: (21, 1 - 1.5 * max(min(t - 1, 1 + seconds - t, 3), 0))}


# The rule, what must fire, the near miss, and the alert's words.
CASES = {
    "stay": ({"zone": "bay", "for_seconds": 8}, moving(1), moving(3), "1 person in bay for 8 s"),
    "line": (
        {"line": "door", "direction": "left-to-right"},
        moving(1, 180, start=(0, 3.7)),
        moving(1, 0, start=(0, -3.7)),
        "1 person crossed door left-to-right",
    ),
    "count": (
        {"zone": "desk", "min_people": 3},
        at_the_desk(3),
        at_the_desk(2),
        "3 people in desk",
    ),
    "density": (
        {"zone": "desk", "min_density": 1.5, "for_seconds": 5},
        at_the_desk(6),
        at_the_desk(5),
        "6 people in desk (1.5 to a square metre)",
    ),
    "empty": (
        {"zone": "desk", "max_people": 0, "for_seconds": 6},
        break_from_desk(10),
        break_from_desk(6),
        "nobody in desk for 6 s",
    ),
    "speed": ({"min_speed": 2}, moving(2.5), moving(1.7), "1 person at 2."),
    "slowness": (
        {"zone": "bay", "max_speed": 0.3, "for_seconds": 5},
        moving(0.1),
        moving(0.6),
        "1 person at 0.1 m/s in bay for 5 s",
    ),
    "heading": (
        {"zone": "bay", "heading": "west"},
        moving(1.2, 290, start=(9, 1)),
        moving(1.2, 335, start=(9, 1)),
        "1 person heading west in bay for 1 s",
    ),
    "class": (
        {"zone": "bay", "classes": "Forklift"},
        moving(1.5, name="forklift-1"),
        moving(1.5),
        "1 forklift in bay",
    ),
    "nearness": (
        {"classes": "forklift", "min_speed": 0.5, "near": "person", "distance": 2},
        forklift_by_person(1, 1.5),
        forklift_by_person(1, 2.3),
        "within 2 m of a person",
    ),
    "nearness at rest": (
        {"classes": "forklift", "min_speed": 0.5, "near": "person"},
        forklift_by_person(1, 1.5),
        forklift_by_person(0, 1.5),
        "1 forklift at ",
    ),
    "left alone": (
        {"classes": "bag", "away_from": "person", "distance": 3, "for_seconds": 6},
        bag_left(8),
        bag_left(2.7),
        "1 bag with no person within 3 m for 6 s",
    ),
    "panic": ({"activity": "RUN", "min_people": 5}, fleeing(8), fleeing(4), "people running"),
    "company": (
        {"group_size": 2, "for_seconds": 4},
        lambda t: {1: (1.2 * t, 1), 2: (1.2 * t, 1.6)},
        lambda t: {1: (1.2 * t, 1), 2: (1.2 * t, 4)},
        "2 people together for 4 s",
    ),
}


@pytest.mark.parametrize(("rule", "hit", "miss", "words"), CASES.values(), ids=CASES)
def test_a_condition_fires_once_and_its_near_miss_does_not(rule, hit, miss, words):
    config = site(rule, places=PLACES)
    (alert,) = alerts(play(tracked(hit, 12), config)[0])
    assert words in alert.detail
    assert alerts(play(tracked(miss, 12), config)[0]) == []


def test_an_alert_about_nearness_names_both():
    rule, scene, *_ = CASES["nearness"]
    (alert,) = alerts(play(tracked(scene, 12), site(rule, places=PLACES))[0])
    assert names(alert) == ["1", "forklift-1"]


def test_a_desk_is_empty_through_a_gap_in_a_file():
    def staff(t):
        return {} if 3 < t < 60 else {1: (21, 1)}

    frames = [frame for frame in tracked(staff, 65, every=100) if frame.ids]
    events, _ = play(
        frames, site({"zone": "desk", "max_people": 0, "for_seconds": 30}, places=PLACES)
    )
    (alert,) = alerts(events, "end")
    assert (alert.since, alert.until) == pytest.approx((3, 60), abs=0.3)


LOITERING = {"zone": "bay", "for_seconds": 30}


@pytest.mark.parametrize("empty_frames", [True, False])
def test_a_loiterer_who_keeps_vanishing_raises_one_alert_on_time(empty_frames):
    frames = tracked(lambda t: {1: (2, 2)}, 60, every=9, hidden_for=2.5)
    (alert,) = alerts(play([f for f in frames if f.ids or empty_frames], site(LOITERING))[0])
    assert alert.since == 0
    assert 30 <= alert.t <= 32.6


def test_a_stream_of_passers_by_through_one_spot_raises_none():
    def stream(t):
        return {n: (1.3 * (t - 2 * n) - 4, 2) for n in range(30) if 0 <= t - 2 * n < 6}

    assert alerts(play(tracked(stream, 60, every=9, hidden_for=2.5), site(LOITERING))[0]) == []


@pytest.mark.parametrize("gap", [2, 10])
def test_one_who_leaves_as_another_arrives_raises_none(gap):
    def relay(t):
        if t < 23:
            return {1: (2 + 1.3 * max(t - 20, 0), 2)}
        return {2: (2 + 1.3 * max(27 - t, 0), 2.3)} if t > 24 else {}

    config = site(LOITERING | {"gap_seconds": gap})
    assert alerts(play(tracked(relay, 45, every=100), config)[0]) == []


def test_nobody_is_followed_in_an_excluded_zone():
    mirror = DESK.replace("}", ", exclude = true }")
    config = site({"min_people": 1}, places=f"zones = [{mirror}]")
    events, engine = play(tracked(at_the_desk(3), 5, every=100), config)
    assert (events, engine.stats().rows_skipped) == ([], {"excluded": 150})
    assert len(alerts(play(tracked(moving(1), 5), config)[0])) == 1


def test_a_queue_is_judged_by_its_length_and_wait_and_each_wait_is_counted():
    """About eight people stand in line throughout, and the tracker loses them now and then."""
    till = 'zones = [{ name = "till", polygon = [[-0.6, -1], [10, -1], [10, 1], [-0.6, 1]] }]'
    limits = [{"min_people": 5}, {"min_people": 14}]
    limits += [{"min_wait_seconds": 30}, {"min_wait_seconds": 80}]
    config = site(*({"activity": "QUEUE"} | limit for limit in limits), places=till)
    frames = simulate("queue", fps=5, seconds=50, faults=0.3).frames()
    events, engine = play(frames, config, interval=60)
    assert [alert.label for alert in alerts(events)] == ["r0", "r2"]
    (totals,) = engine.totals()
    assert totals.wait.total == pytest.approx(totals.dwell.total, rel=0.15)
