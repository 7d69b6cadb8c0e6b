import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from streamact.config.site import load_site
from streamact.core.geometry.homography import to_ground
from tests.io import filming
from tests.io.helpers import refusal, run, saved, table

PROBES = np.array([[0.0, 20], [1, 20], [0, 21], [-2, 23]])
MOT = ("--format", "mot", "--fps", 5, "--image-size", "1920x1080")


def film(people=30, tall=1.7, speed=1.3, **camera):
    """Save boxes of people of differing heights and paces, a fifth of whom stand."""
    rng, lines = np.random.default_rng(0), []
    for id in range(people):
        pace, heading = rng.normal(1, 0.12) * speed * (id % 5 > 0), rng.uniform(0, 2 * np.pi)
        along = np.outer(np.arange(-15, 15) / 5 * pace, [np.cos(heading), np.sin(heading)])
        boxes = filming.boxes(rng.normal([0, 20], 2) + along, rng.normal(tall, 0.08), **camera)
        for frame, (left, top, right, bottom) in enumerate(rng.normal(boxes, 1.5), 10 * id):
            lines.append(f"{frame},{id},{left},{top},{right - left},{bottom - top},1,-1,-1,-1")
    return saved("\n".join(lines))


def distance_errors(**camera):
    feet = filming.pixels(np.column_stack([PROBES, np.zeros(len(PROBES))]), **camera)
    found, _ = to_ground(load_site("site.toml").feeds["default"].ground(), feet)
    return np.abs(pdist(found) / pdist(PROBES) - 1)


@pytest.mark.parametrize(("view", "tilt", "height"), [(25, 8, 3), (80, 25, 9)])
def test_heights_and_paces_give_the_ground(view, tilt, height):
    camera = {"field_of_view": view, "tilt": tilt, "height": height}
    said = run("calibrate", film(**camera), *MOT, "--out", "site.toml").stderr
    expected = int(re.search(r"error of about (\d+)%", said)[1]) / 100
    assert distance_errors(**camera).max() < 0.1
    assert distance_errors(**camera).mean() < expected < 0.15


def test_a_known_distance_fixes_the_scale_where_people_are_not_of_the_usual_size():
    command = ("calibrate", film(tall=1.5, speed=1.1, tilt=15), *MOT, "--out", "site.toml")
    run(*command)
    assert distance_errors(tilt=15).min() > 0.08
    ends = ",".join(map(str, filming.pixels([[-4, 17, 0], [4, 23, 0]], tilt=15).ravel()))
    assert run(*command, "--distance", f"{ends},10").exit_code == 0
    assert distance_errors(tilt=15).mean() < 0.03
    assert "check the known distance" in refusal(*command, "--distance", f"{ends},33")
    assert "looks like" in refusal(*command, "--distance", "1,2,3,4")


def test_a_fit_that_the_boxes_cannot_support_is_refused():
    standing = film(speed=0, tilt=5, height=2)
    assert "0 clear walkers" in refusal("calibrate", standing, *MOT)
    assert run("calibrate", standing, *MOT, "--fov", 60).exit_code == 0
    sizes = np.random.default_rng(0).uniform(30, 400, 30)
    boxes = [f"1,{id},500,{900 - size - 9 * id},30,{size}" for id, size in enumerate(sizes)]
    assert "no camera fits" in refusal("calibrate", saved("\n".join(boxes)), *MOT)


def test_a_known_field_of_view_is_kept():
    said = run("calibrate", film(10, tilt=15), *MOT, "--fov", 70).stderr
    assert "sees 70 degrees across" in said


def test_point_pairs_give_the_ground():
    ground = np.array([[-3.0, 8, 0], [3, 8, 0], [4, 20, 0], [-5, 18, 0]])
    cells = np.column_stack([filming.pixels(ground), ground[:, :2]])
    path = table([",".join(map(str, row)) for row in cells], "u,v,x,y")
    run("calibrate", "--points", path, "--out", "site.toml")
    assert distance_errors().max() < 1e-6


def test_refusals():
    assert "no boxes" in refusal("calibrate", table(["0,1,0,0"]))
    assert "at least 3" in refusal("calibrate", film(2, tilt=15), *MOT)
    rules = saved('[[rules]]\nname = "gathering"\n', "site.toml")
    assert "other settings" in refusal("calibrate", film(), *MOT, "--out", rules)
    assert "gathering" in Path(rules).read_text()
    pairs = table(["0,0,0,0", "9,0,1,0", "9,9,n/a,1", "0,9,0,1"], "u,v,x,y")
    assert "pair 3 has 'n/a' for x" in refusal("calibrate", "--points", pairs)


def test_a_calibration_replaces_only_its_own_feeds():
    pairs = table(["0,0,0,0", "9,0,1,0", "9,9,1,1", "0,9,0,1"], "u,v,x,y")
    command = ("calibrate", "--points", pairs, "--out", "site.toml", "--feed")
    assert run(*command, "gate").exit_code == run(*command, "gate").exit_code == 0
    assert run(*command, "yard").exit_code and [*load_site("site.toml").feeds] == ["gate"]
