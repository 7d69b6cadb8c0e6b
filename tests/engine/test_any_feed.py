"""What holds whatever the tracker sends."""

import pickle
from itertools import count

import msgpack
import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.config.feeds import FeedSettings
from streamact.core.frame import Frame
from streamact.engine import Engine
from streamact.service.overload.needs import budget_for
from streamact.simulation import simulate
from tests.engine.feeds import ROUTES, check_life_cycle, frame, pick, play, site

RULES = site(
    {"zone": "bay"},
    {"min_people": 2, "cooldown_seconds": 3},
    {"line": "door"},
    {"group_size": 2, "zone": "bay"},
    {"activity": "STAND", "for_seconds": 0.5},
    {"silent_seconds": 3},
)
IDS = st.integers(-1, 5) | st.sampled_from([None, "a", "", "\udc80", 2**64 - 1, 2**70, 3.0, 0.5])
PLACE = st.floats(-2, 2) | st.sampled_from([np.nan, np.inf, 1e8, -1e300, 40.0])
SPEED = st.sampled_from([0, 0, 1.3, -1.3, 4, 60])
# A leap of the clock, then some people filmed for a while.
SHOT = st.tuples(
    st.sampled_from([0, 0, 0, -0.3, -5, -1e4, 2, 12, 1e5, 1.7e9]),
    st.sampled_from([0.04, 0.4, 0.4, 1, 9, 0, 1e-5, 1e-3]),
    st.integers(1, 12),
    st.lists(st.tuples(IDS, PLACE, PLACE, SPEED, st.sampled_from([True, True, False])), max_size=7),
)
MISHAP = st.sampled_from(["silence", "close", np.nan, 1.7e12, -7.0, 1e6])
OVERLOAD = st.fixed_dictionaries(
    {"effort": st.sampled_from([1, 0.25, 0.1, 0]), "breadth": st.sampled_from([1, 0.5, 0])}
)


@settings(derandomize=True, deadline=None, max_examples=250)
@given(st.lists(SHOT | SHOT | MISHAP | OVERLOAD, max_size=10))
def test_no_feed_breaks_the_life_cycle_of_events(script):
    in_metres = RULES.model_copy(update={"feeds": {"default": FeedSettings(scale=1)}})
    engine, t, events, pushed = Engine(ROUTES, in_metres), 0.0, [], 0
    for item in script:
        if item == "silence":
            events += engine.silence(60)
        elif item == "close":
            events += engine.close()
        elif isinstance(item, dict):
            engine.budget = budget_for(RULES, "default", **item)
        elif isinstance(item, float):
            events += engine.push(frame(item, {1: (0, 0)}))
            pushed += 1
        else:
            leap, period, frames, people = item
            t += leap
            for i in range(frames):
                t += period
                xy = [(x, y + speed * period * i) for _, x, y, speed, _ in people]
                events += engine.push(Frame(t, [p[0] for p in people], xy, [p[4] for p in people]))
                assert {len(cells) for cells in engine.states().values()} == {len(people)}
            pushed += frames
        state = engine.state()
        assert orjson.loads(orjson.dumps(state)) == state  # which NaN would not
        assert state["seq"] == len(events)
    check_life_cycle(events := events + engine.close())
    maps = [event.as_dict() for event in events]
    assert msgpack.unpackb(msgpack.packb(maps)) == orjson.loads(orjson.dumps(maps)) == maps
    stats = pickle.loads(pickle.dumps(engine.stats()))
    assert stats.frames + stats.frames_rejected.total() == pushed
    assert (stats.people, stats.open_events, engine.close()) == (0, {}, [])


@pytest.fixture(scope="module")
def lobby():
    return [f for f in simulate("lobby", seed=3, fps=5).frames() if f.t < 60]


@pytest.fixture(scope="module")
def lobby_events(lobby):
    events, _ = play(lobby, RULES, routes=ROUTES)
    assert {event.type for event in events} == {"group", "activity", "route", "alert"}
    return events


def test_half_a_recording_gives_the_first_half_of_its_events(lobby, lobby_events):
    half = lobby[: len(lobby) // 2]
    engine = Engine(ROUTES, RULES)
    events = [event for f in half for event in engine.push(f)]
    assert events == [event for event in lobby_events if event.t <= half[-1].t]


def test_lists_give_the_same_events_as_arrays(lobby, lobby_events):
    lists = [Frame(f.t, np.asarray(f.ids).tolist(), np.asarray(f.xy).tolist()) for f in lobby]
    assert play(lists, RULES, routes=ROUTES)[0] == lobby_events


def test_watching_an_engine_and_reusing_buffers_change_nothing(lobby, lobby_events):
    engine, events = Engine(ROUTES, RULES, timer=count().__next__), []
    buffer = np.empty((100, 2))
    for f in lobby:
        buffer[: len(f.ids)] = f.xy
        events += engine.push(Frame(f.t, f.ids, buffer[: len(f.ids)]))
        buffer[:] = np.nan
        engine.state(), engine.states(), engine.stats(), engine.silence(1)
    assert events + engine.close() == lobby_events
    assert {"tracking", "rules"} < engine.stats().stage_seconds.keys()


def test_states_agree_with_the_open_events(lobby):
    engine, grouped = Engine(), 0
    for f in lobby:
        engine.push(f)
        groups = [e for e in engine.state()["open"] if e["type"] == "group"]
        group_of = {id: group["id"] for group in groups for id in group["members"]}
        assert engine.states()["group"] == [group_of.get(id, "") for id in f.ids]
        grouped += len(group_of)
    assert grouped


def test_an_epoch_clock_gives_the_same_events(lobby, lobby_events):
    epoch = 1_772_359_200.0
    events, _ = play([Frame(epoch + f.t, f.ids, f.xy) for f in lobby], RULES, routes=ROUTES)

    def story(events, origin):
        starts = pick(events, change="start")
        return [(e.label, e.members, round(e.t - origin, 3)) for e in starts]

    assert story(events, epoch) == story(lobby_events, 0)
