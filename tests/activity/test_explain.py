import csv
import json

import pytest
from click.testing import CliRunner

from streamact import Frame, explain
from streamact.cli import main
from streamact.config.grammar import GAITS, GRAMMAR, START
from streamact.scoring import pooled, score, states_table
from streamact.simulation import simulate
from tests.engine.feeds import film


def check_tree(activity):
    """Children lie within their parent, and each person's sequence is one that a role allows."""
    if activity.label in GAITS:
        assert not activity.children
        return
    assert {id for child in activity.children for id in child.members} == set(activity.members)
    for child in activity.children:
        assert activity.since <= child.since <= child.until <= activity.until
        definition = GRAMMAR[activity.label]
        parts = definition.roles[child.role].then.keys() - {START}
        assert activity.label == "FFA" or definition.is_collective or child.label in parts
        check_tree(child)


def check_everyone_is_in_one_leaf(tree, tracks):
    leaves = [activity for _, activity in tree.walk() if not activity.children]
    for id, rows in tracks.items():
        spans = sorted((leaf.since, leaf.until) for leaf in leaves if id in leaf.members)
        if rows[-1, 0] - rows[0, 0] > 1:
            assert (spans[0][0], spans[-1][1]) == pytest.approx(rows[[0, -1], 0], abs=0.9)
            assert [until for _, until in spans[:-1]] == pytest.approx(
                [since for since, _ in spans[1:]], abs=0.9
            )


@pytest.mark.parametrize(
    ("name", "size"), [("nested", {}), ("exchange", {}), ("lobby", {}), ("crowd", {"people": 40})]
)
def test_the_tree_is_valid(name, size):
    scene = simulate(name, seed=7, fps=5, **size)
    tree = explain(scene.frames()).tree
    check_tree(tree)
    check_everyone_is_in_one_leaf(tree, scene.tracks())
    ids = [activity.id for _, activity in tree.walk()]
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize("name", ["exchange", "nested"])
def test_the_papers_scenes_are_recovered(name):
    scenes = [simulate(name, seed) for seed in range(3)]
    tallies = pooled(
        score(states_table(scene.frames(), explain(scene.frames()).states), scene.truth)
        for scene in scenes
    )
    assert min(tally.f1 for tally in tallies.values() if tally.true) >= 0.9


def test_nothing_spans_a_clock_reset():
    walk = film(lambda t: {1: (1.3 * t, 0)}, 10, start=100)
    again = film(lambda t: {1: (0, 0)}, 10)
    top = explain(walk + again).tree.children
    assert [(a.label, round(a.since), round(a.until)) for a in top] == [
        ("MOVE_TO", 100, 110),
        ("STAND", 0, 10),
    ]


@pytest.mark.parametrize("frames", [[], [Frame(0.0, [], [])], [Frame(0.0, [None], [[0, 0]])]])
def test_an_empty_recording_has_an_empty_tree(frames):
    explanation = explain(frames)
    assert (explanation.tree.children, len(explanation.states)) == ((), len(frames))


def test_the_command_prints_the_tree_and_writes_a_state_for_each_row(tmp_path):
    tracks, states = tmp_path / "tracks.csv", tmp_path / "states.csv"
    scene = simulate("nested", seed=0)
    scene.table.write_csv(tracks)

    text = CliRunner().invoke(main, ["explain", str(tracks), "--states", str(states)]).stdout
    tree = json.loads(CliRunner().invoke(main, ["explain", str(tracks), "--json"]).stdout)
    expected = explain(scene.frames()).tree
    assert tree == {"feed": "default", **expected.as_dict()}
    assert len(text.splitlines()) == len(list(expected.walk()))
    rows = list(csv.DictReader(states.read_text().splitlines()))
    assert [int(row["id"]) for row in rows] == scene.ids.tolist()
    assert "MEET/MEET/MOVE_TO" in {row["activities"] for row in rows}
