"""What the engine does when a feed goes wrong as a whole."""

import numpy as np
import pytest

from streamact.core.errors import Refusal
from streamact.core.frame import Frame
from streamact.core.limits import MAX_ID_LENGTH, MAX_PEOPLE
from streamact.engine import Engine
from tests.engine.feeds import alerts, check_life_cycle, film, frame, pick, play, site

INSIDE = {"zone": "bay"}


def pair(t):
    return {1: (0, 5), 2: (0.7, 5)}


def push_all(engine, frames):
    return [event for f in frames for event in engine.push(f)]


def feed_events(events):
    return [(e.label, e.change, e.reason) for e in pick(events, type="feed")]


def test_silence_ends_open_events_and_the_feed_resumes():
    engine = Engine(config=site(INSIDE, {"silent_seconds": 20}))
    events = push_all(engine, film(pair, 10))
    assert engine.silence(4) == []
    events += (ended := engine.silence(5))
    assert {e.reason for e in pick(ended, change="end")} == {"silent"}
    assert [e["label"] for e in engine.state()["open"]] == ["silent"]
    assert (engine.silent, engine.state()["people"], engine.silence(19)) == (True, [], [])
    events += engine.silence(20) + engine.silence(21)
    events += push_all(engine, film(pair, 10, start=31))
    assert not engine.silent
    check_life_cycle(events := events + engine.close())
    assert feed_events(events) == [("silent", "start", None), ("silent", "end", "resumed")]
    assert [(a.reason, a.since, a.until) for a in alerts(events, "end", label="r1")] == [
        ("resumed", 9.9, 31)
    ]
    assert len(alerts(events, label="r0")) == 4


def test_a_camera_that_never_starts_is_silent_too():
    engine = Engine(config=site({"silent_seconds": 2}))
    events = engine.silence(2) + engine.silence(6) + engine.close("shutdown")
    check_life_cycle(events)
    assert [(e.type, e.reason) for e in events if e.reason] == [
        ("alert", "shutdown"),
        ("feed", "shutdown"),
    ]


def test_a_slow_feed_is_not_silent_between_its_frames():
    engine = Engine()
    push_all(engine, film(pair, 40, fps=1 / 8))
    assert engine.silence(9) == []
    assert feed_events(engine.silence(25)) == [("silent", "start", None)]


def test_a_clock_reset_ends_everything_and_loses_no_frame():
    events, engine = play(film(pair, 10, start=5000) + film(pair, 10), site(INSIDE))
    assert feed_events(events) == [
        ("clock_reset", "start", None),
        ("clock_reset", "end", "resumed"),
    ]
    old = [e for e in pick(events, change="end") if e.since >= 5000]
    assert {e.reason for e in old} == {"clock_reset"}
    assert [a.since for a in alerts(events)] == [5000, 5000, 0, 0]
    assert (engine.stats().frames, engine.stats().clock_resets) == (200, 1)


def test_milliseconds_give_a_message_and_no_long_stay():
    frames = [frame(1772359200000 + 40 * i, {1: (0.05 * i, 5)}) for i in range(5)]
    events, engine = play(frames, site({"zone": "bay", "for_seconds": 30}))
    assert [e.label for e in events] == ["time_unit"] * 2
    assert "milliseconds" in events[0].detail
    assert engine.stats().frames_rejected == {"time_in_milliseconds": 5}


def test_milliseconds_from_zero_give_a_message_and_no_long_stay():
    frames = [frame(40 * i, {1: (0.05 * i, 5)}) for i in range(9)]
    events, _ = play(frames, site({"zone": "bay", "for_seconds": 30}))
    assert not alerts(events)
    assert "milliseconds" in pick(events, type="feed")[0].detail


@pytest.mark.parametrize("start", [0.0, 1_772_359_200.0])
def test_one_time_in_milliseconds_costs_one_frame(start):
    frames = film(pair, 12, start=start)
    clean, _ = play(frames[:51] + frames[52:], site(INSIDE))
    frames[51] = frame(frames[51].t * 1000, pair(0))
    events, engine = play(frames, site(INSIDE))
    assert feed_events(events) == [("time_unit", "start", None), ("time_unit", "end", "recovered")]
    assert [(e.label, e.t) for e in events if e.type != "feed"] == [(e.label, e.t) for e in clean]
    assert engine.stats().frames_rejected == {"time_in_milliseconds": 1}


def test_a_frozen_clock_does_not_leave_events_open():
    engine = Engine(config=site(INSIDE))
    frames = film(pair, 5)
    push_all(engine, frames + frames[-1:] * 300)
    assert [e["label"] for e in engine.state()["open"]] == ["clock_stuck"]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (Frame("5", [1], [[0, 0]]), "t must be"),
        (Frame(None), "t must be"),
        (Frame(5, "ab", [[0, 0], [1, 1]]), "ids must be"),
        (Frame(5, 1, [[0, 0]]), "ids must be"),
        (Frame(5, [[1]], [[0, 0]]), "not list"),
        (Frame(5, np.ones((1, 1), int), [[0, 0]]), "not list"),
        (Frame(5, [True], [[0, 0]]), "not bool"),
        (Frame(5, [1, "x" * (MAX_ID_LENGTH + 1)], [[0, 0], [1, 1]]), "limit is 128"),
        (Frame(5, range(MAX_PEOPLE + 1), []), "limit is 100,000"),
        (Frame(5, [1, 2], [[0, 0]]), "shape"),
        (Frame(5, [1], [[0, 0, 0]]), "shape"),
        (Frame(5, [1, 2], [[0, 0], [1]]), "xy must"),
        (Frame(5, [1], [["a", "b"]]), "xy must"),
        (Frame(5, [1], [[0, 0]], ["car"]), "is_person"),
        (Frame(5, [1], [[0, 0]], [True, True]), "is_person"),
        ({"t": 5}, "expected a Frame"),
    ],
)
def test_a_malformed_frame_is_refused_and_changes_nothing(bad, words):
    engine = Engine()
    push_all(engine, film(pair, 1))
    before = engine.state(), engine.states(), engine.stats()
    with pytest.raises(Refusal, match=words):
        engine.push(bad)
    assert (engine.state(), engine.states(), engine.stats()) == before


def test_an_engine_numbers_on_from_the_one_it_replaces():
    (event,) = Engine(seq=40).silence(9)
    assert (event.seq, event.id) == (41, "f41")
