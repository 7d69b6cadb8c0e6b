"""Queues, crowds, followers and rings, and the scenes that only look like them."""

import tomllib

import numpy as np
import polars as pl
import pytest

from streamact import Engine, Frame, explain
from streamact.config.site import Site
from streamact.scoring import pooled, score, states_table
from streamact.simulation import simulate
from tests.engine.feeds import alerts, check_life_cycle, film, pick, play

COLLECTIVES = {"QUEUE", "CROWD", "FOLLOW"}
CHASE = """
rules = [{ name = "pursuit", activity = "CHASE" }]

[[activities]]
name = "chase"
formation = "trail"
gaits = ["run"]
roles = ["QUARRY", "PURSUER"]
"""


def read_live(frames, config=None):
    engine, events, states = Engine(config=config), [], []
    for frame in frames:
        events += engine.push(frame)
        states.append(engine.states())
    tree = engine.tree()
    check_life_cycle(events := events + engine.close())
    return events, states_table(frames, states), tree


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("name", "label", "least"),
    [("queue", "QUEUE", 0.9), ("crush", "CROWD", 0.9), ("follow", "FOLLOW", 0.75)],
)
def test_each_formation_is_found_and_makes_no_group_of_strangers(name, label, least, seed):
    scene = simulate(name, seed, fps=5)
    _, states, _ = read_live(list(scene.frames()))
    tallies = score(states, scene.truth)
    assert tallies[label].f1 > least
    assert COLLECTIVES & tallies.keys() == {label}
    strangers = states.filter(scene.truth["group"] == "")
    assert (strangers["group"] != "").mean() < 0.12


def test_explain_has_the_queue_too():
    scene = simulate("queue", fps=5, seconds=60)
    explanation = explain(scene.frames())
    assert score(states_table(scene.frames(), explanation.states), scene.truth)["QUEUE"].f1 > 0.9
    (queue,) = (activity for activity in explanation.tree.children if activity.label == "QUEUE")
    assert {child.role for child in queue.children} == {"HEAD", "QUEUER"}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ["corridor", "platform", "reception"])
def test_what_only_looks_like_a_formation_is_none(name, seed):
    events, _ = play(simulate(name, seed, fps=5).frames())
    assert not COLLECTIVES & {event.label for event in events}


def lining_up(t):
    """Five stand in line from the start. From t = 20, the first walks off and the rest move up."""
    step = np.clip(0.6 * (t - 21), 0, 0.8)
    line = {id: (0.8 * id - step, 0.0) for id in range(1, 5)}
    return line | {0: (0.0, 1.3 * max(t - 20, 0))}


def test_a_queue_tells_its_length_and_the_wait_from_front_to_back():
    events, _ = play(film(lining_up, 40))
    queue = pick(events, label="QUEUE")
    assert len({event.id for event in queue}) == 1
    assert (queue[0].length, queue[-1].length, queue[-1].members) == (5, 4, (1, 2, 3, 4))
    assert queue[-1].position == pytest.approx((0, 0), abs=0.3)
    assert all(event.wait == pytest.approx(event.t, abs=1) for event in queue[:-1])


def test_a_crowd_tells_its_density():
    grid = {10 * i + j: (i / 2, j / 2) for i in range(10) for j in range(10)}
    (start,) = pick(play(film(lambda t: grid, 5))[0], label="CROWD", change="start")
    assert len(start.members) == 100
    assert start.density == pytest.approx(4, rel=0.2)


def test_twelve_who_fill_the_ground_are_a_crowd():
    grid = {id: (id % 4 * 0.62, id // 4 * 0.62) for id in range(12)}
    assert [len(e.members) for e in pick(play(film(lambda t: grid, 10))[0], label="CROWD")][
        -1
    ] == 12


@pytest.mark.parametrize(
    ("people", "spacing", "bend"), [(3, 0.8, 99), (8, 1.2, 99), (12, 0.55, 3)], ids=str
)
def test_a_short_loose_or_bent_line_that_moves_up_is_a_queue(people, spacing, bend):
    def moving_up(t):
        """Every 12 s the first is served and vanishes, and someone appears at the back."""
        served, seconds = divmod(t, 12)
        line = {}
        for place in range(people):
            metres = spacing * (place + np.clip(1.5 + 0.3 * place - seconds, 0, 1))
            line[int(served) + place] = min(metres, bend), max(metres - bend, 0)
        return line

    _, states, _ = read_live(film(moving_up, 70))
    assert states.filter(pl.col("t") > 30)["activities"].str.starts_with("QUEUE").mean() > 0.8


def test_companions_stay_a_group_in_a_queue():
    def joining(t):
        x = max(14 - 1.2 * t, 4)
        return {id: (0.8 * id, 0) for id in range(5)} | {"a": (x, -0.3), "b": (x, 0.3)}

    _, states, _ = read_live(film(joining, 40))
    last = states.filter(pl.col("t") == pl.max("t"))
    assert last["activities"].str.starts_with("QUEUE").all()
    assert last.filter(pl.col("group") != "")["id"].to_list() == ["a", "b"]


@pytest.mark.parametrize("people", [14, 51, 200])
def test_a_ring_of_any_size_round_a_speaker_is_one_meeting(people):
    frames = list(simulate("audience", fps=5, people=people, seconds=15).frames())
    for tree in (read_live(frames)[2], explain(frames).tree):
        largest = max(tree.children, key=lambda activity: len(activity.members))
        assert (largest.label, len(largest.members)) == ("MEET", people)


@pytest.mark.parametrize(
    ("people", "spacing", "least"),
    [(12, 0.8, 0.75), (20, 1.0, 0.9), (30, 1.0, 0.9), (12, 1.3, 0.9)],
)
def test_a_reception_is_told_apart_into_its_rings(people, spacing, least):
    """At the closest spacing, rings are as near each other as their own people are."""
    scores = []
    for scene in (simulate("reception", seed, fps=2.5, people=people) for seed in range(10, 14)):
        frames = [Frame(frame.t, frame.ids, frame.xy * spacing) for frame in scene.frames()]
        scores.append(score(read_live(frames)[1], scene.truth))
    assert pooled(scores)["pairs together"].f1 > least


def zigzag(speed):
    """2 keeps to 1's path, 5 m behind, round a corner every 15 m."""
    corners = np.arange(20)

    def at(metres):
        around = (metres + np.linspace(-2, 2, 9)) / 15  # which rounds the corners off
        sides = (corners + 1) // 2, corners // 2
        return [15 * np.interp(around, corners, side).mean() for side in sides]

    return film(lambda t: {1: at(speed * t + 7), 2: at(speed * t + 2)}, 126 / speed)


@pytest.mark.parametrize(
    ("speed", "label", "roles"),
    [(1.3, "FOLLOW", ("LEADER", "FOLLOWER")), (3.6, "CHASE", ("QUARRY", "PURSUER"))],
)
def test_a_site_adds_a_chase_which_is_a_follow_at_a_run(speed, label, roles):
    events, states, tree = read_live(zigzag(speed), Site.model_validate(tomllib.loads(CHASE)))
    (pursuit,) = tree.children
    assert pursuit.label == label
    assert {(child.members, child.role) for child in pursuit.children} == {
        ((1,), roles[0]),
        ((2,), roles[1]),
    }
    assert states["activities"][-1] == f"{label}/MOVE_TO"
    assert [alert.members for alert in alerts(events)] == [(1, 2)] * (label == "CHASE")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"name": "meet", "formation": "ring"}, "built in"),
        ({"name": "a/b", "formation": "ring"}, "no label"),
        ({"name": "rush", "formation": "mass", "gaits": ["sprint"]}, "no gait"),
        ({"name": "rush", "formation": "mass", "roles": ["A", "B"]}, "one role"),
    ],
)
def test_a_wrong_activity_is_refused_with_the_cause(entry, cause):
    with pytest.raises(ValueError, match=cause):
        Site.model_validate({"activities": [entry]})
