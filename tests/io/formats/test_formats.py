"""Each tracker's own format, from a file and live."""

import json
from pathlib import Path

import msgpack
import numpy as np
import pytest
import supervision as sv

from streamact import Refusal
from streamact.io.decoder import Decoder
from streamact.io.files import TrackFile
from streamact.io.options import ReadOptions
from streamact.io.wire import encode
from tests.io.formats.samples import BOX, MINIMAL, SCENE, full
from tests.io.helpers import rows, saved

PIXELS = {"scale": 1.0}
FEET = (330.5, 230.0)
NOON = 1772359200.04


def test_mot_output_has_boxes_and_sometimes_the_world():
    path = saved("1, 4, 310.5, 120, 40, 110, -1, -1, -1, -1\n")
    assert rows(path, PIXELS | {"min_score": 0.5}, format="mot", fps=25) == [(0.04, 4, *FEET)]
    path = saved("1,4,310.5,120,40,110,1,3.2,1.5,0\n")
    assert rows(path, format="mot", fps=25) == [(0.04, 4, 3.2, 1.5)]
    assert rows(path, PIXELS, format="mot", fps=25) == [(0.04, 4, *FEET)]


@pytest.mark.parametrize("tail", ["0,-1,-1", "0,0,0", "1,1,1"])
def test_a_class_or_a_filler_is_no_place_in_the_world(tail):
    with pytest.raises(Refusal, match="in pixels"):
        rows(saved(f"1,4,310.5,120,40,110,0.9,{tail}\n"), format="mot", fps=25)


@pytest.mark.parametrize(
    ("first", "x"), [("1;4;n/a;0;2;2;1;1;0,5", "nan"), ("1;4;1.310;0;2;2;1;1;", "1311.0")]
)
def test_a_first_row_is_no_title_for_being_odd(first, x):
    found = rows(saved(f"Run 2\n{first}\n2;4;4;0;2;2;1;1;0,5\n"), PIXELS, format="mot", fps=1)
    assert [str(row[2]) for row in found] == [x, "5.0"]


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("mot", "1,4,310.5,120,40,110,0.9,-1,-1,-1"),
        ("eth", "  6.0e+00 4.0e+00  3.2 0 1.5 0.9 0 0.1"),
        ("petrack", "# framerate: 25\n4 25 320.0 150.0 176.0"),
        ("trajnet", '{"scene": {"id": 0}}'),
        ("ultralytics", '[{"name": "person", "box": {"x1": 0}}]'),
        ("deepstream", json.dumps(MINIMAL)),
        ("deepstream", json.dumps(full(4, 40), indent=2)),
        ("scenescape", json.dumps(SCENE)),
    ],
)
def test_a_forgotten_format_is_suggested(format, content):
    with pytest.raises(Refusal, match=f"try --format {format}$"):
        rows(saved(content + "\n"))


def test_units_apply_to_whole_frames_too():
    fields = {"t": 1500, "ids": [3], "x": [50], "y": [100]}
    units = {"unit": "cm", "time_unit": "ms"}
    assert rows(saved(json.dumps(fields)), format="json", **units) == [(1.5, 3, 0.5, 1)]
    (live,) = Decoder(ReadOptions(**units)).decode(msgpack.packb(fields))
    assert (live.t, live.xy.tolist()) == (1.5, [[0.5, 1]])


def test_mot_truth_keeps_people_and_takes_its_rate_from_seqinfo():
    Path("gt").mkdir()
    tails = ["1,1,0.75", "0,1,1", "1,12,1", "0,3,1", "0,7,1"]
    path = saved("".join(f"1,{id},0,0,2,2,{tail}\n" for id, tail in enumerate(tails)), "gt/gt.txt")
    with pytest.raises(Refusal, match="--fps"):
        rows(path, PIXELS, format="mot")
    saved("[Sequence]\nframeRate=10\n", "seqinfo.ini")
    assert rows(path, PIXELS, format="mot") == [(0.1, 0, 1, 2), (0.1, 4, 1, 2)]
    everything = rows(path, PIXELS | {"classes": ("all",)}, format="mot")
    assert [row[1] for row in everything] == [0, 2, 3, 4]


def test_mot_output_with_a_detectors_classes():
    path = saved("1,1,0,0,2,2,0.9,0,-1\n1,2,0,0,2,2,1,1,-1\n")
    assert [row[1] for row in rows(path, PIXELS, format="mot", fps=1)] == [1]


@pytest.mark.parametrize(
    "tails", [("0.9,0,0", "1,0,1", "1,1,2", "1,7,3"), ("1,0,0.9", "1,0,0.8", "1,1,0.9", "1,7,0.5")]
)
def test_a_confidence_of_one_is_no_sign_of_ground_truth(tails):
    """These are BoxMOT's layouts, in which 1 is a bicycle and 7 a truck."""
    path = saved("".join(f"1,{id},0,0,2,2,{tail}\n" for id, tail in enumerate(tails)))
    assert [row[1] for row in rows(path, PIXELS, format="mot", fps=1)] == [0, 1]


def test_an_export_numbers_its_classes_by_its_own_list():
    path = saved("1,1,0,0,2,2,1,2,1.0\n1,2,0,0,2,2,1,1,1.0\n1,3,0,0,2,2,0,2,1.0\n", "gt.txt")
    saved("\ufeffcar\r\nPerson\r\n", "labels.txt")
    assert [row[1] for row in rows(path, PIXELS, format="mot", fps=1)] == [1]


def test_frames_that_left_no_rows_still_move_time_on():
    file = TrackFile(saved("10,1,0,0,2,2\n610,2,0,0,2,2\n"), ReadOptions("mot", 10))
    times = [(message.t, len(message.ids)) for message in file]
    assert times == [(1, 1), *((t, 0) for t in np.arange(1.5, 61, 0.5)), (61, 1)]


@pytest.mark.parametrize("sink", [sv.CSVSink, sv.JSONSink])
def test_what_supervisions_own_sinks_write(sink):
    tracked = sv.Detections(
        np.array([BOX, BOX], np.float32),
        confidence=np.array([0.9, 0.8]),
        class_id=np.array([1, 27]),
        tracker_id=np.array([0, 5]),
        data={"class_name": np.array(["person", "backpack"])},
    )
    with sink("saved") as file:
        file.append(tracked, {"frame_index": 17})
        tracked.tracker_id = None
        file.append(tracked, {"frame_index": 18})
    found = rows("saved", PIXELS, format="supervision", fps=10)
    assert found == [(1.7, 0, *FEET), (1.8, None, *FEET)]


def test_ultralytics_label_files():
    Path("labels").mkdir()
    saved("0 0.5 0.5 0.1 0.2 4\n24 0.5 0.5 0.1 0.2 5\n", "labels/cam_1_9.txt")
    saved("0 0.25 0.5 0.1 0.2 0.91 4\n0 0.5 0.5 0.1 0.2 0.8\n", "labels/cam_1_10.txt")
    options = {"format": "ultralytics", "fps": 10}
    with pytest.raises(Refusal, match="--image-size"):
        rows("labels", PIXELS, **options)
    found = rows("labels", PIXELS, image_size=(1000, 500), **options)
    assert found == [(0.9, 4, 500, 300), (1.0, 4, 250, 300), (1.0, None, 500, 300)]
    saved("0 0.5 0.5 0.1 0.2 1e+06\n", "labels/cam_1_11.txt")
    with pytest.raises(Refusal, match="ids collide"):
        rows("labels", PIXELS, image_size=(1000, 500), **options)


@pytest.mark.parametrize("indent", [None, 2])
def test_ultralytics_json(indent):
    box = dict(zip(("x1", "y1", "x2", "y2"), BOX, strict=True))
    seen = {"name": "person", "class": 0, "confidence": 0.91, "box": box}
    frames = [[seen | {"track_id": 4}], [], [seen]]
    for text in ("\n".join(json.dumps(f, indent=indent) for f in frames), json.dumps(frames)):
        found = rows(saved(text), PIXELS, format="ultralytics", fps=10)
        assert found == [(0.1, 4, *FEET), (0.3, None, *FEET)]


def test_an_oriented_box_is_read_by_all_its_corners():
    corners = [(500, 300), (520, 200), (470, 190), (450, 290)]
    box = {f"{a}{n}": v for n, xy in enumerate(corners, 1) for a, v in zip("xy", xy, strict=True)}
    saved(json.dumps([{"name": "person", "box": box, "track_id": 4}]), "obb.json")
    Path("labels").mkdir()
    saved(f"0 {' '.join(map(str, np.ravel(corners) / 1000))} 0.9 4\n", "labels/v_1.txt")
    options = {"format": "ultralytics", "fps": 1, "image_size": (1000, 1000)}
    for path in ("obb.json", "labels"):
        assert rows(path, PIXELS, **options) == [(1, 4, 485, 300)]
    saved("0 .1 .1 .2 .1 .5 .5 .1 .2 4\n", "labels/v_1.txt")
    with pytest.raises(Refusal, match="no box"):
        rows("labels", PIXELS, **options)


def test_deepstream_writes_an_empty_frame_as_one_empty_object():
    payload = json.dumps(MINIMAL | {"objects": [""]}).encode()
    (message,) = Decoder(ReadOptions("deepstream")).decode(payload)
    assert (message.t, message.ids) == (NOON, [])


@pytest.mark.parametrize(
    "tail",
    [
        "|0.25",
        "|#|male|1|black|||0.25|#|embedding|1|",
        "|#|||||||0.25|#|embedding|0.5,0.75|#|SV3DT|1.000000|3.0,4.0|5.0,6.0|1,2,3,4|",
        "|#|||||||0.25#|SV3DT|1.000000|3.0,4.0|5.0,6.0|1|",
        "|#|male|0|||1|#|pose3D|head,1,2,3,0.5||0.25",
        "|#|||||||0.25|#|pose3D|head,1,2,3,0.5|#|embedding|1,2",
    ],
)
def test_deepstreams_confidence_is_found_among_other_fields(tail):
    payload = json.dumps(MINIMAL | {"objects": [f"4|0|0|9|9|Person{tail}"]}).encode()
    assert Decoder(ReadOptions("deepstream")).decode(payload)[0].scores.tolist() == [0.25]


def test_scenescape_frames_of_cameras_that_lag_are_put_in_order():
    decoder, times = Decoder(ReadOptions("scenescape")), []
    stamps = [10 + k / 10 - lag for k in range(40) for lag in (0, 0.25)]
    for t in stamps:
        stamp = {"timestamp": f"2026-03-01T10:00:{t:06.3f}Z", "rate": {"a": 10, "b": 10}}
        times += [message.t for message in decoder.decode(json.dumps(SCENE | stamp).encode())]
    assert len(times) > 70  # They are not held for long.
    times += [message.t for message in decoder.flush()]
    assert np.subtract(times, NOON - 0.04) == pytest.approx(sorted(stamps), abs=1e-4)


@pytest.mark.parametrize("fps", [15, 25])
def test_walkers_in_four_columns_walk_whichever_scene_it_is(fps):
    path = saved("".join(f"{f}.0\t1.0\t{1.3 * f / fps}\t0\n" for f in range(780, 900, 10)))
    (t0, _, x0, _), *_, (t1, _, x1, _) = rows(path, format="eth")
    assert (x1 - x0) / (t1 - t0) == pytest.approx(1.3)


def test_deepstream_minimal_keeps_every_digit_of_an_id():
    found = rows(saved(json.dumps(MINIMAL)), PIXELS, format="deepstream")
    assert found == [(NOON, 4, *FEET), (NOON, 2**64 - 2, *FEET)]


def test_deepstream_objects_are_gathered_into_each_sensors_frames():
    objects = [full(4, 40), full(1, 40, "yard"), full(5, 42), full(4, 45), full(6, 80)]
    path = saved("\n".join(json.dumps(item, indent=2) for item in objects))
    frames = [(m.feed, m.ids) for m in TrackFile(path, ReadOptions("deepstream"))]
    assert sorted(frames) == [("gate", [4]), ("gate", [4, 5]), ("gate", [6]), ("yard", [1])]


def test_a_damaged_message_costs_only_itself():
    file = TrackFile(
        saved('{"timestamp": "2026\n' + json.dumps(SCENE) + "\n```\n"), ReadOptions("scenescape")
    )
    assert [message.feed for message in file] == ["Hall"]
    assert file.notes[0].startswith("messages left out: 2")
    assert rows(file.name, format="scenescape") == [(NOON, "0b6f", 3.2, 1.5)]
    with pytest.raises(Refusal, match="a SceneScape message needs 'timestamp'"):
        rows(saved('{"objects": []}'), format="scenescape")


@pytest.mark.parametrize(
    ("format", "payload"),
    [
        ("deepstream", json.dumps(MINIMAL)),
        ("deepstream", json.dumps(full(4, 40))),
        ("scenescape", json.dumps(SCENE)),
        ("json", '{"t": 1, "ids": [3], "x": [0], "y": [1]}'),
        ("mot", "1,4,310.5,120,40,110,0.9,-1,-1,-1\n1,5,0,0,9,9,0.9,-1,-1,-1"),
    ],
)
def test_a_live_message_reads_as_its_file_does(format, payload):
    options = ReadOptions(format, fps=25)
    decoder = Decoder(options)
    (live,) = decoder.decode(payload.encode()) + decoder.flush()
    (stored,) = TrackFile(saved(payload), options)
    assert encode(live) == encode(stored)


def test_trajnet_steps_are_samples_and_scenes_are_not_more_people():
    tracks = [{"track": {"f": f, "p": 4, "x": f / 100, "y": 1.5}} for f in (100, 110, 110, 120)]
    lines = [{"scene": {"id": 0, "p": 4, "s": 100, "e": 300, "fps": 2.5}}, *tracks]
    found = rows(saved("\n".join(map(json.dumps, lines))), format="trajnet")
    assert found == [(4.0, 4, 1.0, 1.5), (4.4, 4, 1.1, 1.5), (4.8, 4, 1.2, 1.5)]


def test_eth_ground_y_is_the_fifth_column_and_the_step_comes_from_the_file():
    obsmat = "  6.0e+00 4.0e+00  3.2 0 1.5 0.9 0 0.1\n  1.2e+01 4.0e+00  3.6 0 1.6 0.9 0 0.1\n"
    right = [(0.4, 4, 3.2, 1.5), (0.8, 4, 3.6, 1.6)]
    assert rows(saved(obsmat), format="eth") == right
    assert rows(saved("10.0\t4.0\t3.2\t1.5\n20.0\t4.0\t3.6\t1.6\n"), format="ucy") == right
    with pytest.raises(Refusal, match=r"0\.4 is no frame number"):
        rows(saved("0.4 4 3.2 1.5\n0.8 4 3.6 1.6\n"), format="eth")


@pytest.mark.parametrize(
    ("comments", "options"),
    [
        ("\ufeff# framerate: 25 fps\n# id frame x/cm y/cm z/cm\n", {}),
        ("#framerate: 25.00\n#X,Y,Z: the agents coordinates (in centimetres)\n", {}),
        ("", {"fps": 25, "unit": "cm"}),
    ],
)
def test_petrack(comments, options):
    path = saved(comments + "4 25 320.0 150.0 176.0\n4 50 420.0 150.0 176.0\n5 25 0 0 170\n")
    found = rows(path, format="petrack", **options)
    assert found == [(1, 4, 3.2, 1.5), (1, 5, 0, 0), (2, 4, 4.2, 1.5)]


@pytest.mark.parametrize(("comment", "option"), [("# framerate: 25", "--unit"), ("# x/m", "--fps")])
def test_petrack_never_guesses(comment, option):
    with pytest.raises(Refusal, match=option):
        rows(saved(f"{comment}\n4 25 320.0 150.0 176.0\n"), format="petrack")
