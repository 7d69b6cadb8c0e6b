"""Who came with whom, settled over each whole stay."""

from functools import partial

import pytest

from tests.engine.feeds import PLACES, film, play, site
from tests.rules.scenes import Bench, tracked


def couple_and_stranger(t):
    return {1: (0, 1.2 * t - 8), 2: (0.6, 1.2 * t - 8), 3: (4, 1.4 * t - 12)}


@pytest.mark.parametrize("filmed", [film, tracked])
def test_a_couple_and_a_stranger_are_three_people_and_two_visits(filmed):
    engine = play(filmed(couple_and_stranger, 18), site(), interval=60, visits=True)[1]
    rows = engine.take_visits()
    assert (sorted(row.size for row in rows), len({row.visit for row in rows})) == ([1, 2, 2], 2)
    assert sorted(row.zones["bay"] for row in rows) == pytest.approx([7.14, 8.33, 8.33], abs=0.2)
    bay, door = engine.totals()
    assert (bay.sums["entries"], bay.sums["visits"], bay.sizes) == (3, 2, {1: 1, 2: 1})
    assert (door.sums["right-to-left"], door.sums["visits-right-to-left"]) == (3, 2)


def test_visits_need_no_site_and_are_not_kept_unless_asked_for():
    frames = film(couple_and_stranger, 5)
    assert len(play(frames, visits=True)[1].take_visits()) == 3
    assert play(frames, site(), interval=60)[1].take_visits() == []


@pytest.mark.parametrize(
    ("spells", "visits"),
    [([(0, 25)], 1), ([(0, 8), (22, 30)], 1), ([(12, 16)], 2), ([], 2)],
    ids=["mostly together", "part for a while", "a short chat", "never together"],
)
def test_a_visit_is_judged_over_the_whole_stay(spells, visits):
    def both(t):
        return {0: (0, 5), 1: (1, 5)}

    bench = Bench(site())
    for since, until in spells:
        bench.run(both, since + 0.1)
        group = bench.open("group", "GROUP", (0, 1))
        bench.run(both, until)
        bench.log.end(group, "over", bench.t)
    bench.run(both, 30)
    bench.close()
    assert len({row.visit for row in bench.analytics.take_visits()}) == visits


def test_a_row_comes_once_the_last_companion_has_left():
    bench = Bench(site())
    bench.run(lambda t: {0: (0, 5), 1: (1, 5)}, 0.1)
    bench.open("group", "GROUP", (0, 1))
    bench.open("route", "exit", (0,))
    bench.run(lambda t: {0: (0, 5), 1: (1, 5)}, 30)
    bench.see({1: (1, 5)}, ended=[0])
    bench.run(lambda t: {1: (1, 5)}, 45)
    assert bench.analytics.take_visits() == []
    bench.see({}, ended=[1])
    bench.run(lambda t: {}, 58)
    assert [row[1:7] for row in bench.analytics.take_visits()] == [
        ("p0", "v1", 2, 0, 29.9, "exit"),
        ("p1", "v1", 2, 0, 44.9, ""),
    ]


@pytest.mark.parametrize("away", [9, 15, 60])
def test_a_badge_that_comes_back_makes_another_visit(away):
    frames = film(lambda t: {} if 5 < t < 5 + away else {"badge": (2, 2)}, away + 30, fps=2)
    badges = site(places=f"{PLACES}feeds.default.fixed_ids = true")
    engine = play(frames, badges, interval=60, visits=True)[1]
    first, second = engine.take_visits()
    assert (first.person == second.person, first.visit == second.visit) == (True, False)
    assert (first.zones, second.zones) == ({"bay": 5}, {"bay": 24.5})


@pytest.mark.parametrize("old_ends_first", [True, False])
def test_people_who_carry_on_in_another_event_stay_together_and_in_line(old_ends_first):
    def standing(t):
        return {slot: (slot, 5) for slot in range(3)}

    bench, kinds = Bench(site()), [("group", "GROUP"), ("activity", "QUEUE")]
    bench.run(standing, 0.1)
    old = [bench.open(*kind, (0, 1, 2)) for kind in kinds]
    bench.run(standing, 4.1)
    for id, kind in zip(old, kinds, strict=True):
        steps = [partial(bench.log.end, id, "merged", 4), partial(bench.open, *kind, (0, 1))]
        for step in steps if old_ends_first else steps[::-1]:
            step()
    bench.run(standing, 30.1)
    bench.close()
    rows = sorted((row.person, row.size, row.waited) for row in bench.analytics.take_visits())
    assert rows == [("p0", 2, 30), ("p1", 2, 30), ("p2", 1, 4)]


@pytest.mark.parametrize(("fps", "frames", "count"), [(25, 8, 1), (25, 20, 2), (1, 1, 2)])
def test_a_stray_box_is_no_visit_and_no_entry(fps, frames, count):
    def where(t):
        return {1: (0, 5)} | ({2: (8, 5)} if 0 <= round((t - 3) * fps) < frames else {})

    engine = play(film(where, 15, fps), site(), interval=60, visits=True)[1]
    bay = engine.totals()[0]
    assert (len(engine.take_visits()), bay.sums["entries"], bay.dwell.count) == (count,) * 3
