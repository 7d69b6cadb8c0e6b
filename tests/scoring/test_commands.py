import json

import polars as pl
import pytest
from click.testing import CliRunner

from streamact.cli import main
from streamact.tools import bundled

STATES = """t,id,gait,group,activities,party
0.0,1,WALK,g1,MEET/MOVE_TO,a1
0.0,2,WALK,g1,MEET/MOVE_TO,a1
0.0,3,STAND,,,
0.5,1,WALK,g1,MEET/MOVE_TO,a1
0.5,2,STAND,,,
0.5,3,STAND,,,
"""


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


@pytest.fixture
def judge(tmp_path):
    def judge(truth, states=STATES):
        (tmp_path / "states.csv").write_text(states)
        (tmp_path / "truth.csv").write_text(truth, "utf-8")
        return run("score", tmp_path / "states.csv", tmp_path / "truth.csv", "--json")

    return judge


def counts(result):
    assert result.exit_code == 0, result.output
    scores = json.loads(result.stdout)
    return {name: (one["hit"], one["said"], one["true"]) for name, one in scores.items()}


def test_the_bundled_recording_is_what_simulate_writes(tmp_path):
    tracks, truth = tmp_path / "tracks.csv", tmp_path / "truth.csv"
    assert (
        run("simulate", "lobby", "--faults", 0.2, "--out", tracks, "--truth", truth).exit_code == 0
    )
    assert (pl.read_csv(tracks) - pl.read_csv(bundled.RECORDING)).to_numpy() == pytest.approx(
        0, abs=0.002
    )
    table = run("score", truth, bundled.TRUTH).stdout.splitlines()
    assert [line.split()[-3:] for line in table[1:]] == [["1.000"] * 3] * 10


def test_only_the_labelled_rows_and_columns_are_judged(judge):
    assert counts(judge("t,id,gait\n0.45,2,WALK\n0.45,3,STAND\n0.45,1,\n")) == {
        "STAND": (1, 2, 1),
        "WALK": (0, 0, 1),
        "RUN": (0, 0, 0),
    }


@pytest.mark.parametrize(
    "truth",
    [
        "\ufeffTuesday\n\nT;ID;Activities;Group\n0,5;1;meet / move to;A\n;;;\n0,5;2;-;A\n",
        "t\tid\tactivities\tgroup\r\n0:00.5\t1.0\tMEET/MOVE-TO\t7\r\n0:00.5\t2.0\tn/a\t7\r\n",
    ],
)
def test_labels_read_as_people_save_them(judge, truth):
    assert counts(judge(truth)) == {
        "MOVE_TO": (1, 1, 1),
        "MEET": (1, 1, 1),
        "physical groups": (2, 2, 4),
        "pairs together": (0, 0, 1),
    }


def test_feeds_are_kept_apart(judge):
    states = "t,id,group,feed\n0,1,g1,east\n0,2,g1,east\n0,1,g1,west\n0,2,,west\n"
    assert counts(judge(states, states))["pairs together"] == (1, 1, 1)
    assert "both files need a column feed" in judge("t,id,group\n0,1,a\n", states).stderr


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ("", "is empty"),
        ("t,id,gait\n", "no rows"),
        ("t,id,x,y\n0,1,0,0\n", "none of the columns"),
        ("t,gait\n0,WALK\n", "no column 'id'"),
        ("t,id,gait\n0,1,jog\n", "has 'jog': use STAND, WALK, RUN"),
        ("t,id,gait\nnoon,1,WALK\n", "'noon' is not a time"),
        ("t,id,gait\n,1,WALK\n", "'' is not a time"),
        ("t,id,gait\n0,1,WALK\n0,1,RUN\n", "id '1' twice"),
        ("t,id,gait\n0,1,WALK\n9,1,WALK\n", "1 of 2 rows of the truth have no state"),
    ],
)
def test_a_truth_that_cannot_be_judged_is_refused(judge, truth, cause):
    result = judge(truth)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


def test_simulate_writes_nothing_when_it_refuses(tmp_path):
    result = run("simulate", "nested", "--out", tmp_path / "a.csv", "--labels", tmp_path / "b.csv")
    assert "no --labels" in result.stderr
    assert not list(tmp_path.iterdir())
