"""Hours, cooldowns, reloads, and the rules about the feed itself."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from streamact import Engine, Frame, Refusal
from streamact.core.budget import FULL, Budget
from tests.engine.feeds import PLACES, alerts, check_life_cycle, film, play, site

BERLIN = PLACES + 'timezone = "europe/berlin"'
BAY, NIGHT = {"zone": "bay"}, {"zone": "bay", "hours": "22:00-06:00"}


def unix(text):
    return datetime.fromisoformat(text).timestamp()


def someone(t):
    return {1: (0, 5)}


def pushed(engine, frames):
    return [event for frame in frames for event in engine.push(frame)]


@pytest.mark.parametrize(
    ("rule", "utc", "fires"),
    [
        (NIGHT, "2026-01-15T20:59Z", False),
        (NIGHT, "2026-01-15T21:00Z", True),
        (NIGHT, "2026-01-16T04:59Z", True),
        (NIGHT, "2026-01-16T05:00Z", False),
        (NIGHT, "2026-03-28T04:30Z", True),  # 05:30, the day before summer time
        (NIGHT, "2026-03-29T04:30Z", False),  # 06:30
        (NIGHT | {"days": "Fri"}, "2026-01-17T02:00Z", True),  # Friday's night, on Saturday
        (NIGHT | {"days": "Fri"}, "2026-01-16T02:00Z", False),
        (NIGHT | {"days": "Sun"}, "2026-01-19T02:00Z", True),  # round the end of the week
        (BAY | {"days": "Sat-Mon"}, "2026-01-19T22:59Z", True),
        (BAY | {"days": "Sat-Mon"}, "2026-01-19T23:00Z", False),
        (BAY | {"hours": "02:00-03:00"}, "2026-10-25T00:30Z", True),  # that hour comes twice
        (BAY | {"hours": "02:00-03:00"}, "2026-10-25T01:30Z", True),
        (BAY | {"hours": "9.00 to 12.00, 13:00-24:00"}, "2026-01-15T11:30Z", False),
        (BAY | {"hours": ["9:00-12:00", "13:00-24:00"]}, "2026-01-15T22:30Z", True),
    ],
)
def test_hours_and_days_are_on_the_site_s_wall_clock(rule, utc, fires):
    events, _ = play(film(someone, 1, start=unix(utc)), site(rule, places=BERLIN))
    assert len(alerts(events)) == fires


def test_a_clock_that_starts_at_zero_is_told_the_time_or_refused():
    engine = Engine(config=site(NIGHT | {"for_seconds": 2}, places=BERLIN))
    with pytest.raises(Refusal, match="--start-time"):
        engine.push(Frame(0))
    engine.epoch = datetime(2026, 7, 1, 21, 59, 55, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
    assert [(a.since, a.t) for a in alerts(pushed(engine, film(someone, 10)))] == [(5, 7)]


def test_a_cooldown_ends_with_one_alert_for_all_who_came_and_went():
    def intruders(t):
        return {n: (8 * n - 16, 5) for n in (1, 2, 3) if 10 * n - 10 <= t < 10 * n - 7}

    rule = BAY | {"cooldown_seconds": 40, "severity": "Critical"}
    events, engine = play(film(intruders, 90, 5), site(rule))
    first, summary = alerts(events)
    assert (first.members, summary.members, summary.t, summary.since) == ((1,), (2, 3), 40, 10)
    assert summary.detail == "1 person in bay for 3 s, and 1 more during the cooldown"
    assert (summary.severity, engine.stats().alerts_held_back) == ("critical", {"r0": 2})


@pytest.mark.parametrize("ending", ["close", "silence"])
def test_what_a_cooldown_held_back_is_told_even_if_the_frames_stop(ending):
    engine = Engine(config=site({"line": "door", "cooldown_seconds": 60}))
    events = pushed(engine, film(lambda t: {1: (0, t - 1), 2: (3, t - 3)}, 5))
    events += engine.close() if ending == "close" else engine.silence(10) + engine.silence(60)
    assert [alert.detail for alert in alerts(events)] == [
        "1 person crossed door right-to-left",
        "1 person crossed door right-to-left during the cooldown",
    ]


def test_a_reload_keeps_what_is_unchanged_and_ends_the_rest():
    slow = BAY | {"for_seconds": 8}
    engine, frames = Engine(config=site(BAY, slow, BAY, BAY), interval=60), film(someone, 12)
    events = pushed(engine, frames[:50])
    with pytest.raises(Refusal, match="route model"):
        engine.reload(site({"route": "exit"}))
    places = PLACES.replace("zones = [", 'zones = [{name="new", polygon=[[-1,4],[1,4],[0,7]]}, ')
    events += engine.reload(site(BAY, slow, {"zone": "new"}, places=places))
    events += pushed(engine, frames[50:]) + engine.close()
    check_life_cycle(events)
    assert [(a.label, a.since, a.reason) for a in alerts(events, "end")] == [
        ("r2", 0, "reloaded"),
        ("r3", 0, "reloaded"),
        ("r0", 0, "closed"),
        ("r1", 0, "closed"),
        ("r2", 5.1, "closed"),
    ]
    dwell = {tally.place: tally.dwell.total for tally in engine.totals()}
    assert dwell == pytest.approx({"new": 7, "bay": 11.9, "door": 0})


def test_a_reload_can_bring_the_first_places_and_take_the_last():
    engine, frames = Engine(interval=60), film(lambda t: {1: (0, t - 4)}, 12)
    events = pushed(engine, frames[:20]) + engine.reload(site({"line": "door"}, {"min_speed": 0.5}))
    events += pushed(engine, frames[20:80]) + engine.reload(site(places=""))
    events += pushed(engine, frames[80:]) + engine.close()
    check_life_cycle(events)
    assert [alert.label for alert in alerts(events)] == ["r1", "r0"]
    counted = {tally.place: tally for tally in engine.take_counts()}
    assert (counted["door"].sums["right-to-left"], counted["bay"].dwell.count) == (1, 1)


@pytest.mark.parametrize(("seconds", "count"), [(3, 1), (1, 0)])
def test_a_rule_can_alert_on_a_feed_event(seconds, count):
    engine, events = Engine(config=site({"feed_event": "Degraded", "for_seconds": 2})), []
    for frame in film(someone, 6):
        engine.budget = Budget(degraded=("fights",)) if 1 <= frame.t < 1 + seconds else FULL
        events += engine.push(frame)
    said = [(a.since, a.until, a.reason, "fights" in a.detail) for a in alerts(events, "end")]
    assert said == [(1, 4, "recovered", True)] * count


def test_a_feed_event_that_is_over_at_once_still_gives_its_alert():
    frames = film(someone, 2, start=500) + film(someone, 2)
    (alert,) = alerts(play(frames, site({"feed_event": "clock_reset"}))[0])
    assert "went back" in alert.detail


def test_one_dead_camera_of_a_scene_is_named():
    scene = 'feeds = { north = { scene = "hall" }, south = { scene = "hall" } }'
    rules = [{"silent_seconds": 8} | feed for feed in ({}, {"feed": "South"}, {"feed": "north"})]
    frames = [
        Frame(step / 5, [1], [[x, 0]], feed=camera)
        for step in range(100)
        for camera, x in (("north", 0), ("south", 20))
        if camera == "north" or not 2 < step / 5 < 15
    ]
    events, _ = play(frames, site(*rules, places=scene), feed="hall")
    assert [(a.label, a.detail, a.reason) for a in alerts(events, "end")] == [
        (label, "no frame from south for 8 s", "resumed") for label in ("r0", "r1")
    ]
    assert [a.t for a in alerts(events)] == pytest.approx([10, 10], abs=0.7)
