import csv
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from streamact import load_routes
from streamact.cli import main
from tests.routes.sites import traffic


def run(line):
    return CliRunner().invoke(main, line.split())


def read(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def labels(tmp_path, monkeypatch):
    """Work in a folder that holds tracks.csv, labels.csv and old.routes."""
    monkeypatch.chdir(tmp_path)
    tracks, labels = traffic(6, fps=2.5)
    rows = sorted((t, id, x, y) for id, track in tracks.items() for t, x, y in track.tolist())
    for name, table in (
        ("tracks.csv", [("t", "id", "x", "y"), *rows]),
        ("labels.csv", [("id", "label"), *labels.items(), (999, "up")]),
    ):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows(table)
    shutil.copy(Path(__file__).with_name("junction-v1.routes"), "old.routes")
    return {str(id): name for id, name in labels.items()}


def test_train_reports_and_replay_names_the_routes(labels):
    result = run("train tracks.csv --labels labels.csv --out a.routes --false-alarms 0.02")
    assert result.exit_code == 0, result.output
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "Skipped: labels with no track: 1" in lines
    assert any(line.startswith("Unusual: set to announce at most 2% of") for line in lines)
    assert "100.0% after 100%" in lines[-1]
    assert run("replay tracks.csv --routes a.routes --states states.csv").exit_code == 0
    assert {row["id"]: row["route"] for row in read("states.csv")} == labels


def test_discovered_labels_can_be_saved_and_trained_from():
    assert run("train tracks.csv --out a.routes --save-labels found.csv").exit_code == 0
    assert len(read("found.csv")) == 24
    assert run("train tracks.csv --labels found.csv --out b.routes").exit_code == 0
    assert Path("a.routes").read_bytes() == Path("b.routes").read_bytes()


def test_rename_changes_only_the_names():
    result = run("rename old.routes up=down down=up left=café --out new.routes")
    assert result.stdout.split() == ["ahead", "up", "café", "down"]
    assert run("rename new.routes up=down down=up café=left --out back.routes").exit_code == 0
    back, old = load_routes("back.routes"), load_routes("old.routes")
    assert back.names == old.names
    assert (back.densities.occupancy.log_density == old.densities.occupancy.log_density).all()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train empty.csv --out new.routes", "empty"),
        ("train tracks.csv --labels empty.csv --out new.routes", "empty"),
        ("train tracks.csv --out tracks.csv", "tracks.csv"),
        ("train tracks.csv --out nowhere/new.routes", "no folder nowhere"),
        ("train tracks.csv --out new.routes --false-alarms 5", "between 0 and 1"),
        ("rename old.routes up=down --out new.routes", "two routes are named 'down'"),
        ("rename old.routes up=unusual --out new.routes", "kept for tracks"),
        ("rename old.routes up=Unusual --out new.routes", "kept for tracks"),
        ("rename old.routes up= --out new.routes", "1 to 128"),
        ("rename old.routes uq=a --out new.routes", "there are ahead, down, left, up"),
        ("rename old.routes up --out new.routes", "looks like"),
        ("rename old.routes up=a --out old.routes", "old.routes"),
        ("replay tracks.csv --routes labels.csv", "not a route model"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(line, cause):
    Path("empty.csv").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    assert result.exit_code != 0
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
