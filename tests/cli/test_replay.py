import os
import random
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from streamact import Engine, Frame
from tests.io.helpers import (
    csv_rows,
    json_lines,
    pair_walking,
    process,
    refusal,
    run,
    saved,
    table,
)
from tests.receiver import Receiver

CAMERAS = (("a", 0), ("b", 0.0625))


def states(path, *options):
    return csv_rows(run("replay", path, "--states", "-", *options).stdout)


def test_replay_gives_the_engines_own_events_with_integer_ids():
    engine, expected = Engine(), []
    for k in range(40):
        x = round(1.3 * k / 5, 3)
        expected += engine.push(Frame(k / 5, [3, 7], [[x, 0], [x, 0.6]]))
    expected += engine.close()
    events = json_lines(run("replay", table(pair_walking())).stdout)
    assert events == [event.as_dict() for event in expected]
    assert [3, 7] in [event["members"] for event in events]


def test_states_follow_the_inputs_rows_whatever_their_order_or_faults():
    lines = [f"{line},person" for line in pair_walking()]
    dirt = [
        "1.000,-1,5,5,person",
        "1.000,8,1,0.3,backpack",
        "2.000,9,nan,0,person",
        ",4,0,0,person",
    ]
    lines = random.Random(0).sample(lines + dirt, len(lines) + 4)
    found = states(table(lines, "t,id,x,y,class"))
    assert [[row["t"], row["id"]] for row in found] == [line.split(",")[:2] for line in lines]
    assert not any(row["gait"] for row in found if row["id"] not in ("3", "7"))
    assert {row["gait"] for row in found if row["t"] == "7.000"} == {"WALK"}


def test_the_first_half_of_a_file_gives_the_first_half_of_the_states():
    lines = pair_walking()
    assert states(table(lines[:40])) == states(table(lines))[:40]


def test_ids_are_never_formulas():
    ids = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "-5", "a=b"]
    found = states(table([f"-1.5,{id},0,{9 * k}" for k, id in enumerate(ids)]))
    assert [row["id"] for row in found] == ["'=1+1", "'@SUM(A1)", "'+A1", "'-2+3", "-5", "a=b"]
    assert {row["t"] for row in found} == {"-1.5"}


def test_each_feed_has_an_engine_and_a_clock_of_its_own():
    own = {"a": pair_walking(), "b": pair_walking(start=5000)}
    lines = [f"{own[feed][k]},{feed}" for k in range(80) for feed in own]
    together = json_lines(run("replay", table(lines, "t,id,x,y,feed")).stdout)
    assert [row["feed"] for row in states("tracks.csv")] == ["a", "b"] * 80
    for feed, alone in own.items():
        expected = [e | {"feed": feed} for e in json_lines(run("replay", table(alone)).stdout)]
        assert [event for event in together if event["feed"] == feed] == expected


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("0.0,-1,0,-2; 0.1,-1,0,2; 0.2,-1,0,-2; 0.3,,1,1; 0.3,5,9,9", "rows skipped: 4 "),
        (f"0.0,null,0,-2; 0.1,{2**64 - 1},0,2; 0.2,0,0,-2", "rows skipped: 2 "),
        ("5,1,0,0; 5,1,9,9", "rows skipped: 1 duplicate"),
        ("0.0,7,0,0; 0.1,7,0.1,0; 0.2,7,25,0; 0.3,7,25.1,0", "tracks broken: 1 jump"),
        ("5000.0,1,0,0; 5000.1,1,0.1,0; 0.0,1,5,5; 0.1,1,5.1,5", "clock resets: 1"),
    ],
)
def test_the_summary_counts_faults_by_cause(rows, said):
    result = run("replay", table(rows.split("; ")))
    assert result.exit_code == 0 and said in result.stderr


@pytest.mark.parametrize("row", ["{t},-1,0,0,person", "{t},1,0,0,car", "nan,1,0,0,person"])
def test_a_run_that_skips_every_row_fails(row):
    result = run("replay", table([row.format(t=t) for t in range(5)], "t,id,x,y,class"))
    assert result.exit_code == 1 and "no row could be used" in result.stderr
    assert run("explain", "tracks.csv").exit_code == 1


def test_a_frame_rate_that_makes_everyone_run_is_doubted():
    path = table([f"{k},1,{0.13 * k},0" for k in range(900)], "frame,id,x,y")
    assert "--vid-stride" in run("replay", path, "--fps", 30).stderr
    strided = run("replay", path, "--fps", 30, "--vid-stride", 3)
    assert strided.stdout == run("replay", path, "--fps", 10).stdout
    assert "--vid-stride" not in strided.stderr and "RUN" not in strided.stdout


def test_each_rule_has_its_alerts_an_hour():
    lines = [line for k in range(3) for line in pair_walking(8, (2 * k, 2 * k + 1), 176.1 * k)]
    rule = '[[rules]]\nname = "{0}"\nmin_people = {0}\n'
    site = saved(rule.format(9) + rule.format(2), "site.toml")
    said = run("replay", table(lines), "--config", site).stderr.splitlines()
    assert said[-2:] == ["rule 2: 3 alerts, 30.0 an hour", "rule 9: 0 alerts, 0.0 an hour"]


@pytest.mark.parametrize("command", ["replay", "explain"])
def test_a_scenes_cameras_share_an_engine_and_keep_their_rows(command):
    site = saved('[feeds.a]\nscene = "hall"\n[feeds.b]\nscene = "hall"\n', "site.toml")
    lines = [f"{k / 5 + late},1,{0.26 * k},0,{feed}" for k in range(40) for feed, late in CAMERAS]
    path = table(lines, "t,id,x,y,feed")
    output = ["--json"] if command == "explain" else ["--events", "-"]
    said = json_lines(run(command, path, "--config", site, "--states", "s.csv", *output).stdout)
    assert {line["feed"] for line in said} == {"hall"}
    found = csv_rows(Path("s.csv").read_text())
    assert [row["feed"] for row in found] == ["a", "b"] * 40
    assert found[-1]["gait"] == found[-2]["gait"] == "WALK"


def test_a_walk_reads_the_same_at_any_frame_rate_and_with_frames_dropped():
    def story(frames):
        lines = [f"{k},1,{1.4 * max(k / 30 - 6, 0):.3f},0" for k in frames]
        events = json_lines(run("replay", table(lines, "frame,id,x,y"), "--fps", 30).stdout)
        ends = sorted((e["label"], e["since"], e["until"]) for e in events if e["change"] == "end")
        return [end[0] for end in ends], np.array([end[1:] for end in ends])

    labels, times = story(range(481))
    assert {"STAND", "WALK"} <= set(labels) and "RUN" not in labels
    patchy = [0, *sorted(random.Random(0).sample(range(1, 480), 288)), 480]
    for frames in (range(0, 481, 6), patchy):
        other_labels, other_times = story(frames)
        assert other_labels == labels and np.abs(other_times - times).max() < 0.5


def test_seconds_declared_as_milliseconds_are_named():
    path = table(pair_walking(start=1772359200))
    assert "milliseconds" in refusal("replay", path, "--time-unit", "ms", "--events", "out")


@pytest.mark.parametrize("start", [0, 1772359200000])
def test_milliseconds_are_named_and_can_be_declared(start):
    path = table([f"{start + 40 * k},1,{0.05 * k},0" for k in range(50)])
    assert "--time-unit" in refusal("replay", path, "--events", "out")
    assert states(path, "--time-unit", "ms")[-1]["gait"] == "WALK"


def test_one_stray_time_costs_one_frame():
    lines = pair_walking(4, start=1772359200)
    lines.insert(4, "1772359200300,3,0.4,0")
    result = run("replay", table(lines), "--states", "out")
    assert result.exit_code == 0
    assert "frames: 20;" in result.stderr and "milliseconds" in result.stderr


def test_pixels_are_named_and_can_be_scaled():
    lines = [f"{k / 5},{id},{100 + 26 * k},{300 + 60 * id}" for k in range(40) for id in (0, 1)]
    assert "look like pixels" in refusal("replay", table(lines), "--states", "out")
    matrix = saved("0.01 0 0\n0 0.01 0\n0 0 1\n", "H.txt")
    site = saved("[feeds.default]\nscale = 0.01\n", "site.toml")
    for option in (("--scale", 0.01), ("--homography", matrix), ("--config", site)):
        assert states("tracks.csv", *option)[-1]["gait"] == "WALK"


def test_no_output_overwrites_an_input():
    path, site = table(pair_walking(1)), saved("", "site.toml")
    before = path.read_bytes()
    Path("soft").symlink_to(path)
    os.link(path, "hard")
    for output in (path, path.absolute(), "soft", "hard", site):
        assert "overwrite" in refusal("replay", path, "--config", site, "--states", output)
    assert "two outputs" in refusal("replay", path, "--events", "out", "--states", "./out")
    assert path.read_bytes() == before


def test_standard_output_is_not_added_to_the_input():
    path = table(pair_walking(1)).absolute()
    before = path.read_bytes()
    with path.open("ab") as end, process("-m", "streamact", "replay", path, stdout=end) as child:
        assert "would overwrite" in child.stderr.read()
    assert path.read_bytes() == before


@pytest.mark.parametrize("closed", [False, True])
def test_nobody_reading_the_output_is_no_traceback(closed):
    output = {"preexec_fn": lambda: os.close(1)} if closed else {"stdout": subprocess.PIPE}
    with process("-m", "streamact", "replay", table(pair_walking()).absolute(), **output) as child:
        if child.stdout:
            child.stdout.close()
        assert "Error" not in child.stderr.read()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_replay_ends_its_events_and_leaves_no_draft(ending):
    # So many events that the pipe fills, and the replay waits for the signal.
    lines = [line for k in range(300) for line in pair_walking(4, (2 * k, 2 * k + 1), 4 * k)]
    command = ("replay", table(lines).absolute(), "--events", "-", "--states", Path("s").absolute())
    with process("-m", "streamact", *command, stdout=subprocess.PIPE) as child:
        first = child.stdout.readline()
        child.send_signal(ending)
        events = json_lines(first + child.stdout.read())
        assert child.wait(60) == 1
    starts, ends = ([e["id"] for e in events if e["change"] == c] for c in ("start", "end"))
    assert sorted(starts) == sorted(ends) and events[-1]["t"] < 1190
    assert [path.name for path in Path().iterdir()] == ["tracks.csv"]


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from streamact.cli import main; main(['--help'], standalone_mode=False);"
        "sys.exit(sorted({'numba', 'scipy', 'polars'} & set(sys.modules)) or None)"
    )
    with process("-c", script, stdout=subprocess.DEVNULL) as child:
        assert child.wait(60) == 0, child.stderr.read()


def test_a_refused_run_leaves_an_existing_output_alone():
    output = saved("yesterday's", "out")
    late_fault = table([*pair_walking(), f"9,{'x' * 1000},0,0"])
    assert "limit" in refusal("replay", late_fault, "--events", output, "--states", "new")
    assert output.read_text() == "yesterday's"
    assert sorted(path.name for path in Path().iterdir()) == ["out", "tracks.csv"]


def test_an_unnamed_feed_can_be_given_the_name_that_the_site_file_uses():
    site = saved("[feeds.gate]\nscale = 0.01\n", "site.toml")
    assert "only gate: see --feed" in run("replay", table(["0,1,0,0"]), "--config", site).stderr
    result = run("replay", table(pair_walking()), "--config", site, "--feed", "Gate")
    events = json_lines(result.stdout)
    assert {event["feed"] for event in events} == {"Gate"}
    assert max(event["position"][0] for event in events) < 0.2


def test_standard_input():
    path = table(pair_walking())
    assert run("replay", "-", input=path.read_bytes()).stdout == run("replay", path).stdout


def test_sinks_are_reached_only_when_asked():
    with Receiver() as receiver:
        rule = '[[rules]]\nname = "two"\nmin_people = 2\n'
        site = saved(f'{rule}[[sinks]]\nkind = "webhook"\nurl = "{receiver.url}"\n', "site.toml")
        events = json_lines(run("replay", table(pair_walking()), "--config", site).stdout)
        alerts = [event["seq"] for event in events if event["type"] == "alert"]
        assert alerts and not receiver.bodies()
        assert run("replay", "tracks.csv", "--config", site, "--sinks").exit_code == 0
        assert [body["seq"] for body in receiver.bodies()] == alerts
