"""Narrow zones, lines at the edge of the view, and the grid that finds both."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path

from streamact import Site
from streamact.core.geometry.shapes import index_shapes, locate
from tests.engine.feeds import alerts, film, play, site
from tests.rules.scenes import Bench

STRIP = 'zones = [{ name = "strip", polygon = [[-50, 0], [50, 0], [50, WIDTH], [-50, WIDTH]] }]'


def star(rng, centre, size):
    angles = np.linspace(0, 2 * np.pi, rng.integers(4, 12), endpoint=False) + rng.uniform(0, 1)
    radii = rng.uniform(size / 4, size, (len(angles), 1))
    return centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from([5, 500]))
def test_the_grid_finds_what_matplotlib_does_at_the_depth_of_a_dense_outline(seed, size):
    rng = np.random.default_rng(seed)
    polygons = [star(rng, rng.uniform(-2 * size, 2 * size, 2), size) for _ in range(12)]
    points = rng.uniform(-3 * size, 3 * size, (300, 2))
    rows, found, depths = locate(index_shapes(polygons), points)
    inside = np.array([Path(polygon).contains_points(points) for polygon in polygons]).T
    assert np.column_stack([rows, found])[depths > 0].tolist() == np.argwhere(inside).tolist()
    for row, shape, depth in zip(rows[:10], found, depths, strict=False):
        outline = np.linspace(polygons[shape], np.roll(polygons[shape], 1, 0), 1000).reshape(-1, 2)
        assert abs(depth) == pytest.approx(
            np.hypot(*(outline - points[row]).T).min(), abs=size / 500
        )


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.integers(0, 10_000))
def test_straight_walks_cross_the_lines_that_they_intersect_and_end_in_the_zones_they_reach(seed):
    rng = np.random.default_rng(seed)
    ends, walks = rng.uniform(-20, 20, (30, 2, 2)), rng.uniform(-20, 20, (40, 2, 2))
    polygons = [star(rng, rng.uniform(-15, 15, 2), 12) for _ in range(20)]
    lines = [{"name": f"l{n}", "points": points.tolist()} for n, points in enumerate(ends)]
    zones = [{"name": f"z{n}", "polygon": corners.tolist()} for n, corners in enumerate(polygons)]
    bench = Bench(Site(lines=lines, zones=zones))
    bench.run(
        lambda t: dict(enumerate(walks[:, 0] + min(t / 15, 1) * np.diff(walks, axis=1)[:, 0])), 18
    )
    inside = set(zip(*bench.places.inside(), strict=True))
    for zone, polygon in enumerate(polygons):
        for slot in np.flatnonzero(Path(polygon).contains_points(walks[:, 1])):
            assert (slot, zone) in inside
    rows, found, _ = locate(index_shapes(polygons), walks[:, 1].copy())
    assert inside <= set(zip(rows, found, strict=True))
    totals = bench.close()[1]
    for n, line in enumerate(ends):
        expected = sum(Path(line).intersects_path(Path(walk), filled=False) for walk in walks)
        assert (
            totals[f"l{n}"].sums["left-to-right"] + totals[f"l{n}"].sums["right-to-left"]
            == expected
        )


@pytest.mark.parametrize(("width", "fps"), [(0.5, 10), (0.5, 2), (0.1, 25), (0.1, 1)])
def test_everyone_who_walks_across_a_narrow_zone_enters_it(width, fps):
    frames = film(lambda t: {n: (4 * n, 1.3 * t - 3 - n / 7) for n in range(10)}, 8, fps)
    config = site({"zone": "strip"}, places=STRIP.replace("WIDTH", str(width)))
    events, engine = play(frames, config, interval=60)
    (strip,) = engine.totals()
    assert (len(alerts(events)), strip.sums["entries"]) == (10, 10)
    assert strip.dwell.quantile(0.5) == pytest.approx(width / 1.3, rel=0.02)


@pytest.mark.parametrize("speed", [0, 1.3])
def test_a_wobble_on_the_edge_of_a_narrow_zone_is_no_entry(speed):
    frames = film(lambda t: {1: (speed * t, 0.15 * np.sin(9 * t))}, 20)
    assert not alerts(
        play(frames, site({"zone": "strip"}, places=STRIP.replace("WIDTH", "0.5")))[0]
    )


@pytest.mark.parametrize("fps", [5, 10, 25])
@pytest.mark.parametrize(("first", "last"), [(-3, 0.3), (-0.15, 3), (-3, 0.05), (-0.15, 0.15)])
def test_a_line_at_the_edge_of_the_view_counts_everyone(first, last, fps):
    steps = np.linspace(first, last, max(round((last - first) / 1.3 * fps), 1) + 1)

    def walkers(t):
        number, step = divmod(round(t * fps), 12 * fps)
        return {number: (number - 4.5, steps[step])} if step < len(steps) else {}

    events, _ = play(film(walkers, 36, fps), site({"line": "door", "direction": "right-to-left"}))
    assert len(alerts(events)) == 3


@pytest.mark.parametrize("before", [[], np.arange(-2, 0, 0.13)], ids=["from birth", "walks up"])
@pytest.mark.parametrize("after", [[], np.arange(0, -2, -0.13)], ids=["vanishes", "turns back"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_wobble_on_a_line_is_no_crossing_wherever_the_track_begins_and_ends(before, after, sign):
    ys = [*before, *[0.12 * sign, -0.12 * sign] * 30, *after]
    frames = film(lambda t: {1: (0, ys[round(10 * t)])}, len(ys) / 10)
    assert not alerts(play(frames, site({"line": "door"}))[0])
