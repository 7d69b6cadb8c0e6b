"""Counts, against what plain numpy makes of the same tracks."""

import gc
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact import Engine, Frame, Refusal
from streamact.analytics.tally import Durations, Tally
from streamact.analytics.visits import Visitor
from streamact.core.sighting import Person
from streamact.rules.announcer import Episode
from streamact.rules.places.stage import Passage
from tests.engine.feeds import PLACES, film, play, site
from tests.rules.scenes import Bench

TWO_ZONES = PLACES.replace(
    "zones = [", 'zones = [{name="yard", polygon=[[-9,-9],[9,-9],[9,-1],[-9,-1]]}, '
)
RNG = np.random.default_rng(3)
STARTS, SPEEDS = np.arange(20) * 3.5 + RNG.uniform(0, 1, 20), RNG.uniform(0.7, 1.6, 20)


def through_the_bay(t):
    """Strangers walk from y = -5 to 14, over the door at 0 and out of the bay at 10."""
    ys = SPEEDS * (t - STARTS) - 5
    return {n: (3 * (n % 4) - 4.5, y) for n, y in enumerate(ys.tolist()) if -5 <= y <= 14}


@pytest.fixture(scope="module")
def counted():
    engine = play(film(through_the_bay, 100, 5), site(places=TWO_ZONES), interval=30)[1]
    return engine.take_counts(), engine.totals()


def test_each_interval_has_the_crossings_entries_occupancy_and_dwell_that_fall_in_it(counted):
    entered, left = STARTS + 5 / SPEEDS, STARTS + 15 / SPEEDS
    measures = {(tally.start, tally.place): tally.measures() for tally in counted[0]}
    assert len(measures) == len(counted[0]) == 4 * 3
    for start in (0, 30, 60):
        moments = np.arange(start, start + 30, 0.005)[:, None]
        present = ((entered <= moments) & (moments < left)).sum(axis=1)
        entries, dwell = (
            np.sum(entered // 30 == start // 30),
            (left - entered)[left // 30 == start // 30],
        )
        door, bay = measures[start, "door"], measures[start, "bay"]
        assert (door["right-to-left"], door["left-to-right"], bay["entries"]) == (
            entries,
            0,
            entries,
        )
        assert bay["occupancy-peak"] == present.max()
        assert bay["occupancy-mean"] == pytest.approx(present.mean(), abs=0.01)
        assert [bay["dwell-median"], bay["dwell-p90"]] == pytest.approx(
            np.quantile(dwell, [0.5, 0.9]), rel=0.02
        )


def test_stored_intervals_add_up_to_the_totals(counted):
    intervals, totals = counted
    stored = [Tally.from_dict(json.loads(json.dumps(tally.as_dict()))) for tally in intervals]
    assert stored == intervals
    for total in totals:
        first, *rest = [tally for tally in stored if tally.place == total.place]
        assert sum(rest, first).measures() == total.measures()
    assert {t.place: t.came_from for t in totals} == {"yard": {}, "bay": {"yard": 20}, "door": {}}


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.floats(0.1, 1e5), min_size=1, max_size=50), st.floats(0, 1))
def test_a_quantile_of_merged_durations_is_within_two_per_cent_of_numpy_s(seconds, share):
    halves = Durations(), Durations()
    for index, duration in enumerate(seconds):
        halves[index % 2].add(duration)
    merged = halves[0] + halves[1]
    assert merged.quantile(share) == pytest.approx(np.quantile(seconds, share), rel=0.02)


def test_crossings_and_occupancy_are_live_and_objects_are_left_out():
    engine = Engine(config=site(), interval=60)
    for t in np.arange(0, 3, 0.1):
        engine.push(Frame(t, [1, 2], [[0, t - 2], [3, t - 2]], is_person=[True, False]))
    counts = engine.state()["counts"]
    assert (counts["lines"]["door"]["right-to-left"], counts["zones"]["bay"]["occupancy"]) == (1, 1)


def test_a_place_with_a_feed_is_counted_on_that_feed_alone():
    config = site({"line": "door"}, places=PLACES.replace('"door",', '"door", feed = "Gate",'))
    for feed, places in ("gate", ["bay", "door"]), ("hall", ["bay"]):
        assert [
            tally.place for tally in Engine(config=config, feed=feed, interval=60).totals()
        ] == places


def test_each_person_s_wait_counts_in_the_zone_where_they_queued():
    def queueing(t):
        return {slot: (slot, 5) for slot in range(4)} | {4: (0, -5)}

    bench = Bench(site(places=TWO_ZONES))
    bench.run(queueing, 1.1)
    queue = bench.open("activity", "QUEUE", (0, 1, 2))
    bench.run(queueing, 11.1)
    bench.log.update(queue, tuple(bench.people[1:4]))
    bench.run(queueing, 31.1)
    bench.log.end(queue, "over", 31)
    bench.run(queueing, 35)
    totals = bench.close()[1]
    assert (totals["bay"].measures()["wait-median"], totals["yard"].wait.count) == (25, 0)
    assert [visit.waited for visit in bench.analytics.take_visits()] == [10, 30, 30, 20, 0]


def test_a_clock_reset_finishes_the_intervals_of_the_old_clock():
    def walker(t):
        return {1: (0, t - 2)}

    engine = play(film(walker, 5, start=600) + film(walker, 5), site(), interval=60)[1]
    doors = [(t.start, t.sums["right-to-left"]) for t in engine.take_counts() if t.place == "door"]
    assert doors == [(600, 1), (0, 1)]


@pytest.mark.parametrize("interval", [0, -1, float("nan"), float("inf")])
def test_an_unusable_interval_is_refused(interval):
    with pytest.raises(Refusal, match="interval"):
        Engine(interval=interval)


def test_memory_stays_flat_while_ever_new_couples_pass_someone_who_never_leaves():
    def couples(t):
        passing = {
            (n, side): (side / 2, t - 4 * n - 4) for n in (t // 4, t // 4 - 1) for side in (0, 1)
        }
        return {str(id): xy for id, xy in passing.items()} | {"guard": (1.2, 1)}

    rules = {"zone": "bay", "cooldown_seconds": 30}, {"group_size": 2}
    engine, held = Engine(config=site(*rules), interval=10, visits=True), []
    for index, frame in enumerate(film(couples, 240, 2.5), 1):
        engine.push(frame), engine.take_counts(), engine.take_visits()
        if index % 300 == 0:
            gc.collect()
            kinds = Person, Visitor, Passage, Episode, Tally
            held.append(sum(type(thing) in kinds for thing in gc.get_objects()))
    assert held[1] <= held[0] + 5
