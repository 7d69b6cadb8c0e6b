"""What the engine gives up under overload, and what it must not."""

from collections import Counter

import numpy as np
import pytest

from streamact import Engine, Frame
from streamact.core.budget import FULL, Budget
from streamact.service.overload.needs import budget_for
from streamact.simulation import simulate
from tests.engine.feeds import ROUTES, alerts, check_life_cycle, film, pick, site

FPS = 10
WAY = ROUTES.names[0]


def overloaded(
    frames, config, effort, breadth, between=(4, np.inf), step=0.4, routes=None, given_up=0
):
    """Play a feed as an overloaded service hands it over. Returns its events and the engine."""
    engine, events, last = Engine(routes, config), [], -np.inf
    for f in frames:
        pressed = between[0] <= f.t < between[1]
        engine.budget = (
            budget_for(config, "default", effort, breadth, given_up) if pressed else FULL
        )
        if not pressed or f.t - last > step - 1e-6:
            events += engine.push(f)
            last = f.t
    return events, engine


def all_events(*arguments, **options):
    events, engine = overloaded(*arguments, **options)
    check_life_cycle(events := events + engine.close())
    return events


def commuters(t):
    """Two hundred people who walk alone, far from the bay."""
    return {100 + k: (40 + 1.3 * t + k % 2 * 5, 40 + 4.0 * k) for k in range(200)}


def incidents(t):
    people = {1: (0, 5), 2: (1.7, 5), 3: (0.85, 6.4)} if t < 28 else {}  # as far apart as may be
    if t >= 8:
        people |= {4: (-40, 0), 5: (-39.2, 0), 6: (-39.6, 0.7)}
    if 10 <= t < 18:
        people[7] = (-80 + 3.8 * t, -30)
    if t >= 6:
        people |= {id: (-60 + 1.2 * t, -50 + 0.75 * id) for id in (11, 12, 13, 14)}
    if 12 <= t < 26:
        people[20] = (-4, -6 + 1.1 * (t - 12))
    return commuters(t) | people


CASES = [
    ({"activity": "MEET", "min_people": 3, "for_seconds": 5}, [{1, 2, 3}, {4, 5, 6}]),
    ({"activity": "MEET", "zone": "bay", "for_seconds": 5}, [{1, 2, 3}]),
    ({"activity": "STAND", "group_size": 3, "for_seconds": 15}, [{1, 2, 3}, {4, 5, 6}]),
    ({"activity": "RUN", "for_seconds": 1}, [{7}]),
    ({"activity": "WALK", "zone": "bay"}, [{20}]),
    ({"activity": "MOVE_TO", "min_people": 4, "for_seconds": 3}, [{11, 12, 13, 14}]),
    ({"group_size": 4, "for_seconds": 3}, [{11, 12, 13, 14}]),
    ({"min_people": 4, "zone": "bay", "for_seconds": 2}, [{1, 2, 3, 20}]),
    ({"zone": "bay", "for_seconds": 20}, [{1}, {2}, {3}]),
    ({"line": "door"}, [{20}]),
]


@pytest.mark.parametrize("effort, breadth", [(1, 1), (0.25, 1), (0.25, 0), (0.25, 0.5)])
@pytest.mark.parametrize("rule, expected", CASES)
def test_each_kind_of_rule_raises_its_alerts_once(rule, expected, effort, breadth):
    events = all_events(film(incidents, 30, FPS), site(rule), effort, breadth, between=(4, 27))
    assert sorted(sorted(alert.members) for alert in alerts(events)) == [*map(sorted, expected)]


def test_a_meeting_is_still_foreseen():
    def approach(t):
        return commuters(t) | {1: (0, 5), 2: (max(20 - 1.2 * t, 0.9), 5)}

    config = site({"activity": "MEET", "phase": "forming", "zone": "bay"})
    (alert,) = alerts(all_events(film(approach, 20, FPS), config, 0.25, 0))
    assert set(alert.members) == {1, 2} and alert.t < 14


@pytest.fixture(scope="module")
def lobby():
    return simulate("lobby", seed=5, fps=FPS)


@pytest.mark.parametrize("effort", [0.25])
def test_a_route_rule_keeps_its_alerts_and_other_routes_go_unsaid(lobby, effort):
    frames, config = list(lobby.frames()), site({"route": WAY})
    events = all_events(frames, config, effort, 0, routes=ROUTES)
    on_the_way = {
        id
        for id, track in lobby.tracks().items()
        if lobby.route_labels.get(id) == WAY and track[0, 0] > 0 and track[-1, 0] < frames[-1].t
    }
    assert on_the_way and on_the_way <= {alert.members[0] for alert in alerts(events)}
    assert {e.label for e in pick(events, type="route", change="start") if e.t >= 4} == {WAY}


def test_someone_going_the_wrong_way_is_still_unusual(lobby):
    track = max((t for id, t in lobby.tracks().items() if id in lobby.route_labels), key=len)
    sideways = [Frame(t, [1], [(y, x)]) for t, x, y in track]
    for effort, breadth in ((1, 1), (0.25, 0)):
        events = all_events(sideways, site({"route": "unusual"}), effort, breadth, routes=ROUTES)
        assert len(alerts(events)) == 1


@pytest.fixture(scope="module")
def crowd():
    return list(simulate("crowd", 0, FPS, people=400, seconds=40).frames())


def test_the_models_work_on_a_tenth_of_the_crowd_and_all_are_still_tracked(crowd):
    config = site({"activity": "MEET", "min_people": 3}, {"activity": "RUN"})
    work = []
    for effort, breadth in ((1, 1), (0.25, 0)):
        events, engine = overloaded(crowd, config, effort, breadth, (0, np.inf), routes=ROUTES)
        stats = engine.stats()
        work.append((len(events), sum(proposed for proposed, _ in stats.move_counts.values())))
        assert {person["id"] for person in engine.state()["people"]} >= set(crowd[-4].ids)
    assert work[1][0] < work[0][0] / 10 and work[1][1] < work[0][1] / 3
    assert stats.rows_skipped["overload"] > 0.85 * 400 * stats.frames


def test_a_crowds_ends_are_spread_over_frames_and_say_when_it_was_given_up(crowd):
    events, engine = overloaded(crowd, site({"line": "door"}), 0.25, 0, between=(10, np.inf))
    ends = pick(events, reason="overload")
    assert len(ends) > 500 and max(Counter(end.t for end in ends).values()) < len(ends) / 10
    assert all(end.until <= 10.4 for end in ends)
    assert not engine.state()["open"]


def test_ends_that_are_put_off_stay_in_the_state_and_come_on_closing(crowd):
    early = [f for f in crowd if f.t < 11]
    events, engine = overloaded(early, site({"line": "door"}), 0.25, 0, between=(10, np.inf))
    unended = {e.id for e in events} - {e.id for e in pick(events, change="end")}
    assert len(unended) > 400 and unended == {event["id"] for event in engine.state()["open"]}
    check_life_cycle(events + engine.close())


def test_part_of_a_crowd_is_taken_back_as_one_strip_of_ground(crowd):
    _, engine = overloaded(crowd[:101], site({"line": "door"}), 0.25, 0.25, between=(0, np.inf))
    people = [p for p in engine.state()["people"] if p["id"] in crowd[100].ids]
    people.sort(key=lambda person: person["x"])
    assert np.mean([bool(person["gait"]) for person in people[:90]]) > 0.9
    assert not any(person["gait"] for person in people[110:])


@pytest.mark.parametrize("rule", [{"line": "door"}, {"route": WAY}])
def test_afterwards_everyone_has_a_gait_again_and_a_route_if_a_rule_kept_routes(lobby, rule):
    frames = [f for f in lobby.frames() if f.t < 50]
    told = []
    for effort, breadth in ((1, 1), (0.25, 0)):
        _, engine = overloaded(frames, site(rule), effort, breadth, (10, 45), 0.4, ROUTES)
        routed = {e["members"][0] for e in engine.state()["open"] if e["type"] == "route"}
        told.append((engine.states()["gait"], routed))
    # Someone who shuffles forward in a queue may be called either.
    before = dict(zip(frames[-20].ids, frames[-20].xy, strict=True))
    for id, xy, full, after in zip(
        frames[-1].ids, frames[-1].xy, told[0][0], told[1][0], strict=True
    ):
        is_plain = id in before and not 0.3 < np.hypot(*xy - before[id]) < 1.8
        assert after == full if is_plain else bool(after) == bool(full)
    assert (len(told[0][1] & told[1][1]) > len(told[0][1]) / 2) == ("route" in rule)


@pytest.mark.parametrize(
    "effort, gap, stays", [(0.25, 9, 1), (0.25, 50, 1), (0.25, 70, 2), (1, 9, 2)]
)
def test_tracks_and_alerts_outlast_a_gap_only_if_frames_are_being_shed(effort, gap, stays):
    frames = [f for f in film(lambda t: {1: (0, 5)}, gap + 8, FPS) if not 4 < f.t < 4 + gap]
    events = all_events(frames, site({"zone": "bay"}), effort, 1, between=(0, np.inf))
    assert len(alerts(events)) == stays


def test_few_proposals_make_no_runners_of_a_packed_crowd_of_walkers():
    def procession(t):  # ten come in at every tick
        first = max(int((t - 8) / 0.04), 0)
        return {k: (1.2 * (t - k * 0.04), k % 10 * 1.5) for k in range(first, int(t / 0.04) + 1)}

    events = all_events(film(procession, 60, 2.5), site(), 0.25, 1, between=(0, np.inf))
    assert len(pick(events, label="WALK", change="start")) > 500
    assert not [e for e in pick(events, label="RUN", change="end") if e.t - e.since > 1]


def test_a_feed_event_names_the_rules_that_may_miss_things_while_that_lasts():
    engine, events = Engine(), []
    for t, rules in enumerate([(), ("a",), ("a",), ("a", "b"), ()]):
        engine.budget = Budget(degraded=rules)
        events += engine.push(Frame(float(t)))
    assert {(event.type, event.label) for event in events} == {("feed", "degraded")}
    told = [(event.change, event.t, event.detail.rpartition(": ")[2]) for event in events]
    assert told == [("start", 1, "a"), ("update", 3, "a, b"), ("end", 4, "a, b")]


def degraded_spans(events):
    return [(end.since, end.until) for end in pick(events, label="degraded", change="end")]


def test_a_group_that_is_given_up_and_taken_back_raises_no_second_alert():
    config = site({"group_size": 4, "for_seconds": 3})
    events = all_events(film(incidents, 45, FPS), config, 0.25, 0, (15, 22), given_up=1)
    assert [(set(e.members), e.reason) for e in alerts(events, "end")] == [
        ({11, 12, 13, 14}, "overload")
    ]
    ((since, until),) = degraded_spans(events)
    assert 15 <= since < 15.4 and 22 <= until < 40


@pytest.mark.parametrize("route", [WAY, "unusual"])
def test_a_route_picked_up_half_way_invents_no_alert_and_every_miss_is_announced(lobby, route):
    frames, config = list(lobby.frames()), site({"route": route})
    replayed = alerts(all_events(frames, config, 1, 1, (0, 0), routes=ROUTES))
    events = all_events(frames, config, 0.25, 0, (10, 50), routes=ROUTES, given_up=1)
    raised = {alert.members for alert in alerts(events)}
    assert raised <= {alert.members for alert in replayed}
    ((since, until),) = degraded_spans(events)
    missed = [alert.t for alert in replayed if alert.members not in raised]
    assert all(since <= t <= until for t in missed) and (missed or route == "unusual")


def test_those_who_arrive_under_overload_are_counted_but_make_no_visit():
    def walkers(t):
        return {k: (k - 4, 1.2 * (t - 2 * k) - 3) for k in range(8) if 0 <= t - 2 * k < 7}

    def totals(breadth):
        config = site()
        engine = Engine(config=config, interval=60, visits=True)
        engine.budget = budget_for(config, "default", 1, breadth)
        for f in film(walkers, 30):
            engine.push(f)
        engine.close()
        return [tally.measures() for tally in engine.totals()], len(engine.take_visits())

    (counts, visits), (overloaded_counts, overloaded_visits) = totals(1), totals(0)
    assert counts[0]["entries"] == 8 and overloaded_counts == counts
    assert (visits, overloaded_visits) == (8, 0)
