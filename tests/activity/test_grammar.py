from dataclasses import replace

import numpy as np
import pytest

from streamact import explain
from streamact.activity.grammar import leaf_chain, states
from streamact.config.grammar import END, GRAMMAR, ROOT, START, Definition, Role
from tests.engine.feeds import film, pick, play


def test_every_chain_in_the_table_is_a_distribution():
    for rule in GRAMMAR.values():
        assert sum(role.share for role in rule.roles.values()) == pytest.approx(1)
        for role in rule.roles.values():
            assert [sum(then.values()) for then in role.then.values()] == pytest.approx(
                [1] * len(role.then)
            )
    start, transitions = leaf_chain(GRAMMAR)
    assert [start.sum(), *transitions.sum(axis=1)] == pytest.approx(np.ones(len(start) + 1))


def test_a_journey_cannot_begin_with_a_pause():
    index = {state: k for k, state in enumerate(states(GRAMMAR))}
    _, transitions = leaf_chain(GRAMMAR)
    assert transitions[index["MEET", "STAND"], index["MOVE_TO", "STAND"]] == 0
    assert transitions[index["MEET", "STAND"], index["MOVE_TO", "WALK"]] > 0


def test_a_new_activity_is_a_change_to_the_table(monkeypatch):
    flee = Definition({"FLEER": Role(1.0, {START: {"RUN": 1.0}, "RUN": {END: 1.0}})}, {"RUN": 30.0})
    anyone = {
        START: {"MEET": 0.25, "MOVE_TO": 0.7, "FLEE": 0.05},
        "MEET": {"MOVE_TO": 0.5, "FLEE": 0.5},
        "MOVE_TO": {"MEET": 1.0},
        "FLEE": {"MEET": 1.0},
    }
    monkeypatch.setitem(GRAMMAR, "FLEE", flee)
    monkeypatch.setitem(GRAMMAR, ROOT, replace(GRAMMAR[ROOT], roles={"ANYONE": Role(1.0, anyone)}))
    frames = film(lambda t: {1: (4 * max(t - 8, 0), 0), 2: (4 * max(t - 8, 0), 0.8)}, 30)

    events, _ = play(frames)
    assert (1, 2) in [event.members for event in pick(events, label="FLEE", change="end")]
    told = {(depth, a.label, a.role) for depth, a in explain(frames).tree.walk()}
    assert {(1, "FLEE", "ANYONE"), (2, "RUN", "FLEER")} <= told
