from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from matplotlib.quiver import Quiver

from streamact import hindsight, load_routes
from streamact.cli import main
from streamact.simulation import simulate
from streamact.tools import bundled
from streamact.tools.plotting.routes import draw_routes


def plot(*words):
    return CliRunner().invoke(main, ["plot", *map(str, words)])


def texts(svg):
    nodes = ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")
    return [node.text for node in nodes if node.text]


@pytest.fixture
def pair(tmp_path):
    """Two people who stand together, on a calendar clock and with awkward ids."""
    ids = {"$a_$": 0, "<b>&": 0.8}
    rows = [(1772359200 + tick / 2, id, x, 0.0) for tick in range(30) for id, x in ids.items()]
    path = tmp_path / "pair.csv"
    pl.DataFrame(rows, {"t": float, "id": str, "x": float, "y": float}, orient="row").write_csv(
        path
    )
    return path


def test_a_recording_shows_its_meeting_with_ids_as_text(pair, tmp_path):
    result = plot(pair, "--out", tmp_path / "pair.SVG")
    assert result.exit_code == 0, result.output
    written = texts(tmp_path / "pair.SVG")
    assert {"MEET A  {$a_$, <b>&}", "A", "$a_$", "<b>&"} <= set(written)
    assert "seconds after 2026-03-01 10:00:00 UTC" in written


def test_a_png_has_the_colours_of_the_gaits_in_the_scene(tmp_path):
    simulate("nested", fps=2.5).table.write_csv(tmp_path / "tracks.csv")
    assert plot(tmp_path / "tracks.csv", "--out", tmp_path / "tree.png").exit_code == 0
    pixels = (255 * imread(tmp_path / "tree.png")[..., :3]).round()
    stand, walk, run = (
        (pixels == colour).all(axis=2).mean()
        for colour in ((0, 114, 178), (0, 158, 115), (213, 94, 0))
    )
    assert min(stand, walk) > 0.01
    assert run < 0.001  # only in the legend


def test_only_the_time_around_a_window_is_explained(tmp_path, monkeypatch):
    times, explain = [], hindsight.explain

    def watched(messages, *more):
        times.extend(message.t for message in messages)
        return explain(messages, *more)

    monkeypatch.setattr(hindsight, "explain", watched)
    pl.DataFrame({"t": range(3600), "id": 7, "x": 1.0, "y": 2.0}).write_csv(tmp_path / "hour.csv")
    plot(tmp_path / "hour.csv", "--start", 1000, "--end", 1020, "--out", tmp_path / "part.svg")
    assert times == [*range(970, 1051)]
    assert "STAND  {7}" in texts(tmp_path / "part.svg")


def test_a_route_model_gets_a_panel_for_each_route(tmp_path):
    assert plot(bundled.ROUTES, "--out", tmp_path / "routes.svg").exit_code == 0
    titles = {text.partition(" (")[0] for text in texts(tmp_path / "routes.svg")}
    assert set(simulate("lobby").route_labels.values()) <= titles


def test_arrows_point_the_way_that_people_go():
    panels = {axes.get_title(): axes for axes in draw_routes(load_routes(bundled.ROUTES), "").axes}
    for name, north in (("street-to-lifts", 1), ("lifts-to-street", -1)):
        arrows = [one for one in panels[name].collections if isinstance(one, Quiver)]
        assert np.median(np.concatenate([one.V for one in arrows])) == pytest.approx(
            1.3 * north, abs=0.3
        )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "a.pdf"], "must end in .png or .svg"),
        (["--out", "a.png", "--feed", "east"], "one of ['default']"),
        (["--out", "a.png", "--start", "5", "--end", "9"], "runs t=1772359200.0 to"),
    ],
)
def test_what_cannot_be_drawn_is_refused(pair, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in plot(pair, *words).stderr
    assert list(tmp_path.iterdir()) == [pair]
