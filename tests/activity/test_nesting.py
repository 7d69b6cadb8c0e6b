"""The live tree keeps what led up to an open activity."""

from dataclasses import replace

import numpy as np

from streamact import Engine, explain
from streamact.activity.publish.announcer import MAX_FINISHED
from streamact.config.grammar import GRAMMAR, START, Role
from streamact.simulation import simulate
from tests.engine.feeds import film


def meetings(tree):
    return [(depth, len(a.members)) for depth, a in tree.walk() if a.label == "MEET"]


def readings():
    """Return the meetings of each live tree of the nested scene, and those with hindsight."""
    frames, engine, live = list(simulate("nested", seed=0).frames()), Engine(), []
    for frame in frames:
        if engine.push(frame):
            live.append(meetings(engine.tree()))
    return live, meetings(explain(frames).tree)


def test_a_meeting_that_goes_on_together_to_another_is_nested_in_it():
    live, with_hindsight = readings()
    assert with_hindsight == [(1, 5), (2, 4)]
    assert with_hindsight in live


def test_nothing_nests_unless_the_grammar_says_so(monkeypatch):
    then = {START: {"MOVE_TO": 1.0}, "MOVE_TO": {"STAND": 1.0}, "STAND": {"end": 1.0}}
    roles = {**GRAMMAR["MEET"].roles, "APPROACHER": Role(0.7, then)}
    monkeypatch.setitem(GRAMMAR, "MEET", replace(GRAMMAR["MEET"], roles=roles))
    live, with_hindsight = readings()
    assert {depth for found in (*live, with_hindsight) for depth, _ in found} == {1}


def test_an_open_activity_keeps_only_its_latest_finished_children():
    times = np.arange(0, 200, 5)
    metres = np.cumsum(np.where(times % 10, 6.5, 18))  # 5 s of walking, then 5 s of running
    engine = Engine()
    for frame in film(lambda t: {1: (np.interp(t, times, metres), 0)}, 150):
        engine.push(frame)
    (journey,) = engine.tree().children
    *finished, current = journey.children
    assert (len(finished), current.until) == (MAX_FINISHED, None)
    assert [child.until for child in finished] == sorted(child.until for child in finished)
    assert finished[-1].until > 140
