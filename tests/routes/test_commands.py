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


def test_found_routes_and_flows_take_the_names_of_zones():
    boxes = {"hall": (-5, -15, 25, 15), "door": (-2, -2, 2, 2), "lifts": (8, 8, 12, 12)}
    Path("site.toml").write_text(
        "".join(
            f'[[zones]]\nname = "{name}"\npolygon = {[[a, b], [c, b], [c, d], [a, d]]}\n'
            for name, (a, b, c, d) in boxes.items()
        )
    )
    result = run("train tracks.csv --config site.toml --out a.routes --flows f.csv --flows f.svg")
    assert result.exit_code == 0, result.output
    names = "door-to-hall", "door-to-lifts", "hall-to-hall-1", "hall-to-hall-2"
    assert load_routes("a.routes").names == names
    flows = {(row["from"], row["to"]): row["journeys"] for row in read("f.csv")}
    assert flows == {("hall", "hall"): "12", ("door", "hall"): "6", ("door", "lifts"): "6"}
    assert "6  25%  door to lifts" in result.stdout
    assert "12 of 24 journeys" in Path("f.svg").read_text()


def test_broken_tracks_are_learned_whole_from_the_label_of_one_piece(labels):
    rows = read("tracks.csv")
    with Path("broken.csv").open("w") as file:
        file.write("t,id,x,y\n")
        for row in sorted(rows, key=lambda row: (int(row["id"]), float(row["t"]))):
            t, id = float(row["t"]), int(row["id"])
            if not 4 < t < 5:
                file.write(f"{t + 30 * id},{id + 100 * (t > 4)},{row['x']},{row['y']}\n")
    result = run("train broken.csv --labels labels.csv --out a.routes --save-labels saved.csv")
    assert "learned from 24 tracks" in result.stdout
    saved = {row["id"]: row["label"] for row in read("saved.csv")}
    assert saved == labels | {str(int(id) + 100): name for id, name in labels.items()}


def test_a_version_1_model_can_be_updated(labels):
    assert run("train tracks.csv --update old.routes --out a.routes").exit_code == 0
    assert run("replay tracks.csv --routes a.routes --states states.csv").exit_code == 0
    assert {row["id"]: row["route"] for row in read("states.csv")} == labels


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
        ("train tracks.csv --out new.routes --flows f.csv", "needs zones"),
        ("train tracks.csv --update old.routes --out old.routes", "overwrite"),
        ("train tracks.csv --update labels.csv --out new.routes", "not a route model"),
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
