"""Feeds in which each message holds only some of the people, or rows that stand for nobody."""

import numpy as np
import pytest

from streamact import Engine, Frame
from tests.engine.feeds import alerts, film, pick, play, site


def pair(t):
    return {1: (1, 1.2 * t - 5), 2: (1.7, 1.2 * t - 5)}


def story(events):
    """The first frame is acted on before the feed has shown that it is split."""
    starts = pick(events, change="start")
    return sorted((e.label, e.members, round(max(e.t, 0.4), 1)) for e in starts)


@pytest.mark.parametrize("offset", [0.0, 0.0008, 0.004])
def test_a_clock_that_is_read_for_each_row_changes_nothing(offset):
    whole, config = film(pair, 10), site({"line": "door"})
    rows = [Frame(f.t + offset * k, [f.ids[k]], [f.xy[k]]) for f in whole for k in range(2)]
    events, engine = play(rows, config)
    assert story(events) == story(play(whole, config)[0])
    assert (engine.stats().frames, engine.stats().frames_rejected) == (len(rows), {})


def test_people_who_each_have_their_own_clock_all_cross_and_keep_their_company():
    def row(id, t):  # They come in pairs, ten pairs abreast.
        return Frame(t, [id], [(id // 2 % 10 * 5 + id % 2 * 0.6, 1.2 * t - 6 - id // 20 * 5)])

    phases = np.random.default_rng(0).uniform(0, 0.5, 100)
    rows = [row(id, t + phases[id]) for id in range(100) for t in np.arange(0, 28, 0.5)]
    line = 'lines = [{ name = "door", points = [[-5, 0], [60, 0]] }]'
    events, engine = play(sorted(rows, key=lambda f: f.t), site({"line": "door"}, places=line))
    assert sorted(alert.members[0] for alert in alerts(events)) == list(range(100))
    groups = pick(events, type="group", reason="closed")
    assert sorted(sorted(group.members) for group in groups) == [
        [k, k + 1] for k in range(0, 100, 2)
    ]
    assert not engine.stats().frames_rejected and not pick(events, label="RUN")


def test_a_row_that_waits_for_its_frame_still_has_states():
    engine = Engine()
    for step in range(80):
        engine.push(Frame(step * 0.05, [step % 2], [(0.06 * step, 3 * (step % 2))]))
    assert (engine.states()["person"], engine.states()["gait"]) == (["p2"], ["WALK"])


def test_one_person_after_another_is_no_split_frame():
    frames = film(lambda t: {int(t // 2): (10 * (t // 2) + t, 3)}, 10)
    engine = Engine()
    for frame in frames:
        engine.push(frame)
        assert (engine.sighting.t, len(engine.sighting.slots)) == (frame.t, 1)


@pytest.mark.parametrize("empty", [(0, 0), (-1, -1), (9999, 9999)])
def test_a_radars_empty_slots_are_nobody_and_a_hop_between_slots_is_one_person(empty):
    def radar(t):
        return dict.fromkeys((1, 2, 3), empty) | {1 + (t >= 4): (1.2 * t - 4, 2)}

    events, engine = play(film(radar, 8), site({"line": "door"}))
    assert {(event.label, event.persons) for event in events} == {
        ("WALK", ("p1",)),
        ("MOVE_TO", ("p1",)),
    }
    assert engine.stats().rows_skipped == {"placeholder": 160}


def test_a_single_slot_that_empties_is_nobody_but_someone_may_stand_at_the_origin():
    _, engine = play(film(lambda t: {1: (t + 1, 3) if t < 2 else (0, 0)}, 6))
    assert engine.stats().rows_skipped == {"placeholder": 40}
    assert pick(play(film(lambda t: {1: (0, 0), 2: (4, 1)}, 6))[0], label="STAND", members=(1,))


def test_the_library_reads_boxes_classes_and_scores_as_the_site_file_says():
    config = site().model_copy(
        update={"feeds": site(places="feeds.default = { scale = 0.01, min_score = 0.5 }").feeds}
    )
    engine = Engine(config=config)
    boxes = [[100, 100, 140, 200], [300, 100, 340, 200], [500, 100, 540, 200], [0, 0, 0, 0]]
    kinds, scores = ["person", "car", 0, 0], [0.9, 0.9, 0.2, 0.9]
    engine.push(Frame(0.0, [1, 2, 3, 4], boxes=boxes, classes=kinds, scores=scores))
    assert [(p["id"], p["x"], p["y"]) for p in engine.state()["people"]] == [(1, 1.2, 2.0)]
    assert engine.stats().rows_skipped == {"other_class": 1, "low_score": 1, "placeholder": 1}
    assert engine.states()["person"] == ["p1", "", "", ""]
