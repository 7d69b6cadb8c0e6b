"""Files as people have published them, each through the command line, with its right result."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.io.helpers import csv_rows, json_lines, pair_walking, refusal, run, saved, table

DOOR = """
lines = [{ name = "door", points = [[0, -500], [0, 500]] }]
rules = [{ name = "crossed", line = "door" }]
"""
STRIP = """
zones = [{ name = "strip", polygon = [[0, -9], [0.5, -9], [0.5, 99], [0, 99]] }]
rules = [{ name = "entered", zone = "strip" }]
"""


def replayed(tracks, *options, site=None):
    config = ["--config", saved(site, "site.toml")] if site else []
    result = run("replay", tracks, "--events", "-", *config, *options)
    assert result.exit_code == 0, result.stderr
    return json_lines(result.stdout), result.stderr


def started(events):
    return Counter(event["label"] for event in events if event["change"] == "start")


def groups(events):
    return {tuple(sorted(e["members"])) for e in events if e["type"] == "group"}


def in_time_order(rows):
    return table(f"{t:.4f},{id},{x:.7f},{y:.7f}" for t, id, x, y in sorted(rows))


def test_a_clock_that_is_read_for_each_row_changes_no_event():
    def pair(delay):
        steps = np.ndindex(80, 2)
        return in_time_order((k / 10 + delay * n, n, 0.13 * k - 5, 0.7 * n) for k, n in steps)

    events, _ = replayed(pair(0.0008), site=DOOR)
    assert events == replayed(pair(0), site=DOOR)[0]
    assert (started(events)["crossed"], groups(events)) == (2, {(0, 1)})


@pytest.mark.parametrize("seconds_apart", [0, 0.3, 3])
def test_people_with_clocks_of_their_own_all_cross_and_keep_their_company(seconds_apart):
    phases, rows = np.random.default_rng(0).uniform(0, 0.5, 100), []
    for id, phase in enumerate(phases):
        couple, seat = divmod(id, 2)
        for age in np.arange(phase, 12, 0.5):
            rows.append((couple * seconds_apart + age, id, 1.3 * age - 8, 6 * couple + 0.7 * seat))
    events, summary = replayed(in_time_order(rows), site=DOOR)
    assert started(events)["crossed"] == 100
    assert groups(events) == {(id, id + 1) for id in range(0, 100, 2)}
    assert "skipped" not in summary


def two_clips():
    for video, ids, aside in ("a.mp4", (1, 2), 0), ("b.mp4", (3, 4), 0.5):
        for frame, n in np.ndindex(201, 2):
            yield video, f"{frame},{ids[n]},{0.05 * frame:.2f},{20 * n + aside}"


def test_people_from_different_clips_are_no_group():
    events, _ = replayed(table(map(",".join, two_clips()), "video,frame,id,x,y"), "--fps", 25)
    assert (groups(events), started(events)["WALK"]) == (set(), 4)


def test_clips_without_names_are_refused_but_a_file_sorted_by_id_is_one_run():
    unnamed = table((row for _, row in two_clips()), "frame,id,x,y")
    assert "name each in a column `video`" in refusal("replay", unnamed, "--fps", 25)
    by_id = table(sorted(pair_walking(), key=lambda row: row.split(",")[1]))
    assert groups(replayed(by_id)[0]) == {(3, 7)}


@pytest.mark.parametrize("fps", [1, 10, 25])
def test_people_who_sit_still_in_pixels_are_refused(fps):
    wobble = np.random.default_rng(0).integers(-2, 3, (20 * fps, 3, 2))
    rows = [
        f"{k / fps},{n},{300 + 150 * n + wobble[k, n, 0]},{400 + wobble[k, n, 1]}"
        for k, n in np.ndindex(20 * fps, 3)
    ]
    assert "pixels" in refusal("replay", table(rows), "--events", "events.jsonl")


@pytest.mark.parametrize(("speed", "gait"), [(0, "STAND"), (1.3, "WALK")])
def test_degrees_are_projected_under_their_own_headings_and_refused_under_others(speed, gait):
    rows = [
        f"{k / 5},{n},{13.40 + 0.003 * n:.7f},{52.52 + speed * k / 5 / 111_200:.7f}"
        for k, n in np.ndindex(100, 2)
    ]
    said = started(replayed(table(rows, "t,id,lon,lat"))[0])
    assert (said[gait], said.keys() <= {gait, "MOVE_TO"}) == (2, True)
    assert "degrees" in refusal("replay", table(rows), "--events", "events.jsonl")


def test_millimetres_are_named():
    rows = [f"{k / 10},{n},{130 * k},{700 * n}" for k, n in np.ndindex(80, 2)]
    assert "millimetres" in refusal("replay", table(rows), "--events", "events.jsonl")
    assert groups(replayed(table(rows), "--unit", "mm")[0]) == {(0, 1)}


def test_a_radar_s_empty_slots_are_nobody_and_a_hop_between_slots_is_one_person():
    def slots(k):
        walker = 1 if k < 50 else 2
        return [(k / 10, n, *((0.12 * k - 6, 3) if n == walker else (0, 0))) for n in (1, 2, 3)]

    site = DOOR.replace("[[0, -500], [0, 500]]", "[[-9, 1], [9, 1]]")
    tracks = in_time_order(row for k in range(100) for row in slots(k))
    events, summary = replayed(tracks, "--states", "states.csv", site=site)
    assert started(events) == {"MOVE_TO": 1, "WALK": 1}
    assert "rows skipped: 200 placeholder" in summary
    assert {row["person"] for row in csv_rows(Path("states.csv").read_text())} == {"", "p1"}


@pytest.mark.parametrize("fps", [2, 10, 25])
def test_everyone_who_walks_across_a_narrow_zone_enters_it_and_a_wobble_does_not(fps):
    rows = [(n + k / fps, n, 1.3 * k / fps - 3.1, 5 * n) for n, k in np.ndindex(10, 5 * fps)]
    rows += [(k / fps, 10, 0.08 * np.sin(9 * k / fps) - 0.02, 70) for k in range(14 * fps)]
    assert started(replayed(in_time_order(rows), site=STRIP)[0])["entered"] == 10


@pytest.mark.parametrize("fps", [5, 10, 25])
def test_a_line_at_the_edge_of_the_view_counts_those_who_leave_and_those_who_come(fps):
    rows = []
    for n, k in np.ndindex(10, 3 * fps + 1):
        t, walked = 2 * n + k / fps, 1.3 * k / fps
        rows += [(t, n, walked - 3.6, 10 * n), (t, 10 + n, walked - 0.15, 10 * n + 5)]
    assert started(replayed(in_time_order(rows), site=DOOR)[0])["crossed"] == 20


def test_an_export_s_own_classes_say_who_is_a_person():
    rows = [f"{k + 1},{n + 1},{100 + 5 * k},{60 * n},40,110,1,2,1.0" for k, n in np.ndindex(200, 2)]
    tracks, options = saved("\n".join(rows), "gt.txt"), ["--format=mot", "--fps=25", "--scale=0.01"]
    saved("car\nperson\n", "labels.txt")
    assert groups(replayed(tracks, *options)[0]) == {(1, 2)}
    saved("person\ncar\n", "labels.txt")
    failed = run("replay", tracks, *options)
    assert (failed.exit_code, "no row could be used" in failed.stderr) == (1, True)
