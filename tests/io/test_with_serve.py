"""Trackers driving a real `serve`."""

import numpy as np
import pytest
import supervision as sv

from streamact.core.geometry.homography import fit_homography
from tests.io import filming
from tests.io.helpers import json_lines, pair_walking, run, table
from tests.manual import examples
from tests.servers import eventually
from tests.serving import serving, without_run

FPS = 15
CORNERS = np.array([[-5.0, 10], [5, 10], [5, 20], [-5, 20]])


@pytest.fixture(scope="module")
def service():
    matrix = fit_homography(filming.pixels(np.column_stack([CORNERS, np.zeros(4)])), CORNERS)
    site = f"[engine]\nsilence_seconds = 600\n[feeds.gate]\nhomography = {matrix.tolist()}"
    with serving(config=site) as running:
        yield running


def detections(t, rng):
    """Two friends, one with a backpack, and a stranger who comes the other way."""
    xy = np.array(
        [[1.2 * t - 6, 14], [1.2 * t - 5.4, 14.3], [6 - 1.2 * t, 19], [1.2 * t - 6, 14.1]]
    )
    boxes = filming.boxes(xy, tall=[1.7, 1.8, 1.6, 0.6]) + rng.normal(0, 1.5, (4, 4))
    found = sv.Detections(
        boxes, confidence=rng.uniform(0.6, 0.95, 4), class_id=np.array([0, 0, 0, 24])
    )
    return found[rng.random(4) > 0.05]


def test_the_manuals_tracker_loop_drives_serve(service):
    rng, before, frames = np.random.default_rng(0), service.handled(), 10 * FPS
    (code,) = examples("docs/getting-started.md")
    script = {"fps": FPS, "detect": lambda t: detections(t, rng)}

    def video():
        assert script["sender"].wait(60)
        yield from np.arange(frames) / FPS

    script["video"] = video()
    service.wait_for_free_feed()
    exec(code.replace('"tcp://127.0.0.1:5555"', f'"{service.feed}", "gate"'), script)
    script["sender"].close()
    eventually(lambda: service.handled() == before + frames)

    state = service.get("/state").json()["feeds"]["gate"]
    *friends, stranger = sorted(state["people"], key=lambda person: person["y"])
    assert np.allclose([stranger["x"], stranger["y"]], [-5.9, 19], atol=0.4)
    (group,) = service.events(feed="gate", type="group", change="start")
    assert sorted(group["members"]) == sorted(person["id"] for person in friends)
    assert service.metric("streamact_rows_skipped_total", feed="gate", cause="other_class") > 100


def test_send_gives_the_events_of_replay_on_a_dirty_file(service):
    lines = pair_walking(ids=("a", 7), start=5000) + pair_walking(ids=(1, 2))
    lines[10:10] = ["5000.800,-1,5,5", "5000.800,,5,5", "5000.800,9,nan,0", ",4,0,0"]
    path, before = table(lines), service.handled()
    service.wait_for_free_feed()
    assert run("send", path, "--to", service.feed, "--speed", 0).exit_code == 0
    eventually(lambda: service.handled() == before + 81)

    replayed = json_lines(run("replay", path).stdout)
    before_closing = [event for event in replayed if event.get("reason") != "closed"]
    assert without_run(service.events(feed="default")) == before_closing
    assert {"group", "activity", "feed"} <= {event["type"] for event in before_closing}
