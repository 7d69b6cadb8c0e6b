"""What holds for every rule and count at once, on a busy scene with a faulty tracker."""

from collections import Counter
from itertools import pairwise

import pytest

from streamact import Engine, Site
from streamact.simulation import simulate
from tests.engine.feeds import alerts, check_life_cycle

KINDS = [
    {"zone": "west"},
    {"zone": "west", "for_seconds": 3, "gap_seconds": 9},
    {"zone": "east", "cooldown_seconds": 5},
    {"zone": "east", "min_people": 3},
    {"zone": "east", "max_people": 1, "cooldown_seconds": 5},
    {"line": "middle"},
    {"line": "middle", "group_size": 2, "min_speed": 0.5, "cooldown_seconds": 5},
    {"activity": "WALK", "zone": "west", "heading": "north", "for_seconds": 0},
    {"activity": "STAND", "min_people": 2},
    {"activity": "MEET", "away_from": "person", "distance": 0.1},
    {"near": "person", "distance": 1},
]


def lobby(kinds, edge=12):
    return Site(
        zones=[
            {"name": "west", "polygon": [(0, 2), (edge, 2), (edge, 15), (0, 15)]},
            {"name": "east", "polygon": [(11, 2), (24, 2), (24, 15), (11, 15)]},
        ],
        lines=[{"name": "middle", "points": [(0, 6), (24, 6)]}],
        rules=[{"name": f"r{n}", **kind} for n, kind in enumerate(kinds)],
    )


@pytest.mark.parametrize("seed", range(2))
def test_alerts_counts_and_visits_agree_with_each_other(seed):
    engine, events, tallies, rows = Engine(config=lobby(KINDS), interval=7, visits=True), [], [], []
    frames = list(simulate("lobby", seed, noise=0.08, seconds=60, faults=3).frames())
    for index, frame in enumerate(frames):
        events += engine.push(frame)
        if index == len(frames) // 2:
            events += engine.reload(lobby(KINDS[:-1], edge=10))
        tallies += engine.take_counts()
        rows += engine.take_visits()
    before_closing = alerts(events)
    events, tallies = events + engine.close(), tallies + engine.take_counts()
    rows += engine.take_visits()

    check_life_cycle(events)
    for label in ("r2", "r4", "r6"):
        times = [alert.t for alert in before_closing if alert.label == label]
        assert all(later - earlier > 4.99 for earlier, later in pairwise(times))
    assert len({(tally.start, tally.place) for tally in tallies}) == len(tallies)
    assert len({row.person for row in rows}) == len(rows)
    for row in rows:
        assert max([row.waited, *row.zones.values()]) <= row.last - row.first + 0.5
    west, east, middle = engine.totals()
    crossings = middle.sums["left-to-right"] + middle.sums["right-to-left"]
    assert crossings == Counter(alert.label for alert in alerts(events))["r5"] > 10
    for zone in west, east:
        assert zone.sums["entries"] == zone.dwell.count >= zone.sums["visits"] > 5
        in_rows = sum(row.zones.get(zone.place, 0) for row in rows)
        assert zone.dwell.total == pytest.approx(in_rows, abs=0.5)
        assert zone.person_seconds == pytest.approx(in_rows, rel=0.05)
