"""Leaving out people who are far from every rule must change no alert."""

import pytest

from streamact import Frame, Site
from streamact.service.focus import Focus
from streamact.simulation import simulate
from tests.engine.feeds import alerts, play

PLACES = {
    "zones": [{"name": "bay", "polygon": [[-4, -4], [4, -4], [4, 4], [-4, 4]]}],
    "lines": [{"name": "door", "points": [[20, -5], [20, 5]]}],
}


def site(*rules):
    return Site(**PLACES, rules=[{"name": f"r{i}", **rule} for i, rule in enumerate(rules)])


def test_stays_counts_and_crossings_are_the_same_without_the_distant_crowd():
    config = site(
        {"zone": "bay", "for_seconds": 3}, {"zone": "bay", "min_people": 4}, {"line": "door"}
    )
    whole = list(simulate("crowd", 0, 2.5, people=300, seconds=20).frames())
    narrowed = list(map(Focus.of(config, "default").narrow, whole))
    assert len(narrowed[-1].ids) < len(whole[-1].ids) / 2

    told = [
        sorted((a.t, a.label, sorted(a.members)) for a in alerts(play(frames, config)[0]))
        for frames in (whole, narrowed)
    ]
    assert told[0] == told[1] and {label for _, label, _ in told[0]} == {"r0", "r1", "r2"}


def test_rows_keep_their_ids_and_classes_and_an_empty_frame_stays_empty():
    focus = Focus.of(site({"zone": "bay"}, {"silent_seconds": 5}), "default")
    near = focus.narrow(Frame(1, ["far", "car", 7], [[99, 0], [0, 0], [1, 1]], [True, False, True]))
    assert (near.ids, near.xy.tolist(), list(near.is_person)) == (
        ["car", 7],
        [[0, 0], [1, 1]],
        [False, True],
    )
    assert focus.narrow(Frame(2)).ids == []


@pytest.mark.parametrize(
    "rules",
    [
        [],
        [{"zone": "bay", "feed": "another"}],
        [{"zone": "bay"}, {"activity": "RUN"}],
        [{"zone": "bay", "route": "unusual"}],
    ],
)
def test_nobody_is_left_out_unless_every_rule_has_a_place_and_needs_no_history(rules):
    assert Focus.of(site(*rules), "default") is None
