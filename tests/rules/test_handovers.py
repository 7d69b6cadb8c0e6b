"""People who are hidden or mistaken for one another, in sightings that are written by hand."""

import pytest

from tests.engine.feeds import site
from tests.rules.scenes import Bench

BAY, DOOR = {"zone": "bay"}, {"line": "door"}
LOITER = BAY | {"for_seconds": 10}
SPOT = (2, 2)


def crossings(totals):
    return totals["door"].sums["right-to-left"], totals["door"].sums["left-to-right"]


def test_someone_hidden_keeps_their_timer_but_the_alert_waits_until_they_are_seen():
    bench = Bench(site(LOITER))
    bench.run(lambda t: {} if 2 < t < 7 or 9 < t < 12 else {0: SPOT}, 20)
    alerts, totals = bench.close()
    assert [(alert.since, alert.t) for alert in alerts] == [(0, 12)]
    assert (totals["bay"].sums["entries"], totals["bay"].dwell.total) == (1, pytest.approx(19.9))


def test_someone_who_vanishes_for_good_raises_nothing_and_stays_only_as_long_as_they_were_seen():
    bench = Bench(site(LOITER))
    bench.run(lambda t: {0: SPOT} if t <= 8 else {}, 14)
    bench.see({}, ended=[0])
    alerts, totals = bench.close()
    assert (alerts, totals["bay"].dwell.total, totals["bay"].person_seconds) == ([], 8, 8)


def test_people_who_vanish_in_turn_are_never_counted_together():
    bench = Bench(site(BAY | {"min_people": 2}))
    bench.run(lambda t: {int(t): SPOT}, 5)
    assert bench.close()[0] == []


def test_a_head_count_outlasts_one_member_s_hiding():
    bench = Bench(site(BAY | {"min_people": 2, "for_seconds": 10}))
    bench.run(lambda t: {0: SPOT} | ({} if 2 < t < 7 else {1: (3, 3)}), 12)
    assert [alert.t for alert in bench.close()[0]] == [10]


@pytest.mark.parametrize(
    ("gap", "speed", "aside", "count"), [(10, 0, 0, 1), (7, 0, 0, 0), (10, 1, 0, 0), (10, 0, 3, 0)]
)
def test_a_long_gap_outlasts_the_memory_of_someone_who_stood_there(gap, speed, aside, count):
    bench = Bench(site(BAY | {"for_seconds": 15, "gap_seconds": gap}))
    bench.run(lambda t: {0: (speed * (t - 4), 2)} if t <= 4 else {}, 10)
    bench.see({}, ended=[0])
    bench.run(lambda t: {1: (aside, 2)} if t > 12 else {}, 17)
    assert len(bench.close()[0]) == count


@pytest.mark.parametrize("rule", [BAY, BAY | {"for_seconds": 1}, LOITER])
def test_someone_who_is_taken_for_new_for_a_while_is_one_alert_and_one_entry(rule):
    bench = Bench(site(rule))
    bench.run(lambda t: {0: SPOT} if t < 4 else {1: SPOT} if t >= 6.5 else {}, 8.5)
    bench.see({0: SPOT}, ended=[1], handovers=[(1, 0)])
    bench.run(lambda t: {0: SPOT}, 12)
    alerts, totals = bench.close()
    assert [(a.persons, a.t) for a in alerts] == [(("p0",), rule.get("for_seconds", 0))]
    assert (totals["bay"].sums["entries"], totals["bay"].peak, totals["bay"].dwell.count) == (
        1,
        1,
        1,
    )
    assert [visit.person for visit in bench.analytics.take_visits()] == ["p0"]


@pytest.mark.parametrize("stays_for", [0.5, 5])
def test_a_newcomer_beside_someone_hidden_is_announced_once_known_to_be_new(stays_for):
    bench = Bench(site(BAY))
    bench.run(lambda t: {0: SPOT} if t < 4 else {1: SPOT} if 5 <= t < 5 + stays_for else {}, 10)
    assert [alert.persons for alert in bench.close()[0]] == [("p0",), ("p1",)]


@pytest.mark.parametrize("hidden", [(1, 3), (0.2, 1.2), (1, 1.9), (2.05, 2.6), (2.5, 3.2)], ids=str)
@pytest.mark.parametrize("delay", [0, 0.3, 1.5])
def test_a_walk_through_the_door_is_one_crossing_wherever_the_track_breaks(hidden, delay):
    """The walker is on the line at t = 2, and is known again `delay` seconds after hiding."""
    (lost, found), bench = hidden, Bench(site(DOOR, BAY))
    bench.run(lambda t: {0: (0, t - 2)} if t < lost else {}, found)
    if delay:
        bench.run(lambda t: {1: (0, t - 2)}, found + delay)
        bench.see({0: (0, bench.t - 1.9)}, ended=[1], handovers=[(1, 0)])
    bench.run(lambda t: {0: (0, t - 2)}, 8)
    alerts, totals = bench.close()
    assert sorted(alert.label for alert in alerts) == ["r0", "r1"]
    assert (crossings(totals), totals["bay"].sums["entries"]) == ((1, 0), 1)
    assert totals["bay"].dwell.total == pytest.approx(5.9, abs=0.15)


def test_undoing_a_swap_crosses_no_line_and_gives_each_their_own_stay():
    def passing(t):
        return (0, t - 3), (0.5, 3 - t)

    bench = Bench(site(DOOR, BAY))
    bench.run(lambda t: dict(enumerate(passing(t))), 2.9)
    bench.run(lambda t: dict(enumerate(passing(t)[::-1])), 4.5)
    bench.see(dict(enumerate(passing(4.5))), handovers=[(0, 1), (1, 0)])
    bench.run(lambda t: dict(enumerate(passing(t))), 10)
    _, totals = bench.close()
    stays = {visit.person: visit.zones["bay"] for visit in bench.analytics.take_visits()}
    assert stays == pytest.approx({"p0": 6.9, "p1": 3}, abs=1.6)
    assert (totals["bay"].sums["entries"], totals["bay"].peak) == (2, 1)
    assert sum(crossings(totals)) <= 2


def test_a_stolen_id_hands_its_crossing_and_its_alert_to_the_thief():
    def thief(t):
        return 0, t - 4

    bench = Bench(site(DOOR, BAY))
    bench.run(lambda t: {0: (0, -1) if t < 3 else thief(t)}, 4.8)
    bench.see({1: thief(4.8)}, handovers=[(0, 1)], put_back={0: (2.9, (0, -1))})
    bench.run(lambda t: {1: thief(t)} | ({0: (0, -1)} if t > 6 else {}), 9)
    alerts, totals = bench.close()
    assert (len(alerts), crossings(totals), totals["bay"].sums["entries"]) == (2, (1, 0), 1)
    assert bench.events[-1].persons == ("p1",)
    assert {v.person: list(v.zones) for v in bench.analytics.take_visits()} == {
        "p0": [],
        "p1": ["bay"],
    }


@pytest.mark.parametrize(("noise", "count"), [(0.0, 9), (0.25, 0)])
def test_a_shaky_box_has_to_get_further_past_the_line(noise, count):
    bench = Bench(site(DOOR))
    for step in range(50):
        bench.see({0: (0, 0.35 if step // 5 % 2 else -0.35)}, noise=noise)
    assert len(bench.close()[0]) == count
