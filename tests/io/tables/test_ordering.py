"""Which rows make a frame, and which frames make a run."""

import random

import numpy as np
import pytest

from streamact import Refusal
from streamact.io import files
from streamact.io.options import ReadOptions
from streamact.io.tables import text
from tests.io.helpers import csv_rows, json_lines, pair_walking, refusal, rows, run, table


def by_id(line):
    return line.split(",")[1]


@pytest.mark.parametrize(
    "arrange",
    [
        lambda lines: sorted(lines, key=by_id),
        lambda lines: lines[::-1],
        lambda lines: random.Random(0).sample(lines, len(lines)),
        lambda lines: lines[40:] + lines[:40],
        lambda lines: sorted(lines, key=lambda line: by_id(line) == "9"),
        lambda lines: lines[:3] + lines[6:9] + lines[3:6] + lines[9:],
    ],
    ids=["by id", "backwards", "shuffled", "halves swapped", "files joined", "a late frame"],
)
def test_rows_may_come_in_any_order(arrange):
    lines = pair_walking(ids=(3, 7, 9))[:-1]
    lines = lines[: len(lines) // 3 * 3]
    found = rows(table(arrange(lines)))
    assert [row[0] for row in found] == sorted(row[0] for row in found)
    assert sorted(found) == rows(table(lines))


def test_tracks_one_after_another_are_no_resets_though_one_is_in_pieces():
    starts = [(1, 40), (2, 30), (3, 20), (1, 0), (4, 22), (5, 10)]
    lines = [f"{start + k / 25},{id},0,0" for id, start in starts for k in range(100)]
    times = [row[0] for row in rows(table(lines))]
    assert times == sorted(times)


@pytest.mark.parametrize(("start", "ids"), [(5000, (3, 7)), (5000, (8, 9)), (0, (3, 7))])
def test_a_clock_reset_is_not_sorted_away(start, ids):
    lines = pair_walking(start=start) + pair_walking(ids=ids)
    assert [row[0] for row in rows(table(lines))] == [float(x.split(",")[0]) for x in lines]


def test_frames_are_whole_wherever_blocks_are_cut(monkeypatch):
    lines = [f'{line},"a\nnote",{feed}' for line in pair_walking(2) for feed in "ab"]
    lines.insert(5, ",3,0,0,,a")
    path = table(lines, "t,id,x,y,note,feed")

    def frames():
        return [(m.feed, repr(m.t), list(m.ids)) for m in files.TrackFile(path)]

    whole = frames()
    assert len(whole) == 21 and whole[:2] == [("a", "0.0", [3, 7]), ("b", "0.0", [3, 7])]
    monkeypatch.setattr(text, "_CHUNK", 50)
    monkeypatch.setattr(files, "_KEPT_ROWS", 0)
    assert frames() == whole


def log(people, fps, delay):
    return [
        f"{1772359200 + k / fps + id * delay:.6f},{id},{1.3 * k / fps:.3f},{0.7 * id:.1f}"
        for k in range(4 * fps)
        for id in range(people)
    ]


@pytest.mark.parametrize(
    ("people", "fps", "delay"), [(2, 10, 8e-4), (3, 10, 0.012), (30, 25, 8e-4), (4, 120, 1e-4)]
)
def test_rows_whose_clock_was_read_for_each_are_one_frame(people, fps, delay, monkeypatch):
    right = rows(table(log(people, fps, 0)))
    lines = log(people, fps, delay)
    assert rows(table(lines)) == sorted(rows(table(sorted(lines, key=by_id)))) == right
    monkeypatch.setattr(text, "_CHUNK", len("".join(lines)) // 5)
    assert rows(table(lines)) == right


def test_such_rows_give_the_same_events_and_keep_their_own_times_in_the_states():
    right = run("replay", table(log(2, 10, 0))).stdout
    path = table(lines := log(2, 10, 8e-4))
    assert run("replay", path).stdout == right
    found = csv_rows(run("replay", path, "--states", "-").stdout)
    assert [row["t"] for row in found] == [line.split(",")[0] for line in lines]
    assert found[-1]["gait"] == "WALK"


@pytest.mark.parametrize("people", [20, 100, 1000])
def test_people_with_clocks_of_their_own_keep_their_times(people):
    phases = np.random.default_rng(0).uniform(0, 0.5, people).round(6)
    seen = sorted((k / 2 + phase, id) for k in range(6) for id, phase in enumerate(phases))
    path = table([f"{t},{id},0,{id}" for t, id in seen])
    assert [(m.t, id) for m in files.TrackFile(path) for id in m.ids] == seen


def clip(ids, aside, frames=200):
    return [
        f"{k},{id},{0.05 * k:.2f},{20 * place + aside}"
        for k in range(frames + 1)
        for place, id in enumerate(ids)
    ]


@pytest.mark.parametrize(
    ("options", "feeds"), [((), {"a.mp4", "b.mp4"}), (("--feed", "gate"), {"gate"})]
)
def test_named_clips_are_separate_runs(options, feeds):
    lines = [f"a.mp4,{x}" for x in clip((1, 2), 0)] + [f"b.mp4,{x}" for x in clip((3, 4), 0.5)]
    path = table(lines, "video,frame,id,x,y")
    events = json_lines(run("replay", path, "--fps", 25, *options).stdout)
    walks = [event for event in events if event["label"] == "WALK"]
    assert {tuple(event["members"]) for event in walks} == {(1,), (2,), (3,), (4,)}
    assert {event["feed"] for event in walks} == feeds


def test_a_heading_can_be_told_to_name_nothing():
    path = table(["0,1,0,0,a", "0,2,1,0,b"], "t,id,x,y,camera")
    assert len([*files.TrackFile(path)]) == 2
    assert len([*files.TrackFile(path, ReadOptions(columns={"feed": "-"}))]) == 1


@pytest.mark.parametrize("second", [(3, 4), (3,)])
def test_a_frame_count_that_starts_again_with_new_ids_is_refused(second):
    path = table(clip((1, 2), 0) + clip(second, 0.5), "frame,id,x,y")
    assert "column `video`" in refusal("replay", path, "--fps", 25)


def test_clips_that_are_each_sorted_by_id_are_refused_if_they_share_ids():
    lines = [line for aside in (0, 0.5) for line in sorted(clip(range(9), aside), key=by_id)]
    with pytest.raises(Refusal, match="column `video`"):
        rows(table(lines, "frame,id,x,y"), fps=25)
