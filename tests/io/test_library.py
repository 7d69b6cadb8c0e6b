"""`streamact.replay`, data frames and Parquet."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import supervision as sv
from polars.testing import assert_frame_equal

from streamact import Engine, Frame, Refusal, load_site, replay
from streamact.io.outputs import records, states
from streamact.io.tables.labels import read_labels
from tests.io.helpers import csv_rows, json_lines, pair_walking, refusal, run, saved, table

SITE = """
timezone = "Europe/Berlin"
[[zones]]
name = "=middle"
polygon = [[2.6, -2], [7.8, -2], [7.8, 2], [2.6, 2]]
[[lines]]
name = "door"
points = [[5, -2], [5, 2]]
"""
NIGHT = '[[rules]]\nname = "night"\nzone = "=middle"\nhours = "22:00-06:00"\n'
NAMES = ("events", "states", "counts", "visits")
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def tracks():
    """Two companions, and a minute later someone alone. Each takes 4 s to cross the zone."""
    saved(SITE, "site.toml")
    return table([*pair_walking(), *pair_walking(ids=(9,), start=70)])


def test_the_tables_say_what_happened(tracks):
    found = replay(tracks, config="site.toml")
    crossings = found.counts.filter(measure="left-to-right")
    assert crossings.rows() == [
        (0, 60, "default", "door", "left-to-right", 2),
        (60, 120, "default", "door", "left-to-right", 1),
    ]
    first, second, alone = found.visits.to_dicts()
    assert first["visit"] == second["visit"] != alone["visit"]
    assert alone["seconds_in_=middle"] == pytest.approx(4, abs=0.3)
    assert set(found.visits["person"]) == set(found.states["person"])
    assert found.states.select("t", "id").equals(pl.read_csv(tracks).select("t", "id"))
    assert found.events.filter(type="group")["members"][0].to_list() == [3, 7]
    assert found.states.schema["route_p"] == found.events.schema["until"] == pl.Float64


@pytest.mark.parametrize("given_as", [Frame, sv.Detections])
def test_an_engine_reads_boxes_by_the_site_file_as_the_command_does(given_as):
    """Two people, a forklift, a dog that is not followed, and a box with too low a score."""
    settings = 'scale = 0.01\nclasses = ["person", "forklift"]\nmin_score = 0.5\n'
    site = saved(f"{SITE}[feeds.default]\n{settings}", "site.toml")
    ids, scores = np.arange(5), np.array([0.9, 0.9, 0.9, 0.9, 0.2])
    classes = np.array(["person", "person", "forklift", "dog", "person"])
    engine, events, lines = Engine(config=load_site(site)), [], []
    for k in range(40):
        boxes = np.array([[26 * k, 60 * id, 26 * k + 40, 60 * id + 110] for id in ids], float)
        if given_as is Frame:
            events += engine.push(Frame(k / 5, ids, boxes=boxes, classes=classes, scores=scores))
        else:
            named = {"class_name": classes}
            tracked = sv.Detections(boxes, confidence=scores, tracker_id=ids, data=named)
            events += engine.push(tracked, t=k / 5)
        rows = zip(ids, *boxes.T, classes, scores, strict=True)
        lines += (",".join(map(str, (k / 5, *row))) for row in rows)
    assert engine.stats().rows_skipped == {"other_class": 40, "low_score": 40}
    tracks = table(lines, "t,id,left,top,right,bottom,class,score")
    said = json_lines(run("replay", tracks, "--config", site).stdout)
    assert [event.as_dict() for event in events + engine.close()] == said
    assert {tuple(e["members"]) for e in said if e["type"] == "group"} == {(0, 1)}


def test_the_command_writes_the_same_tables(tracks, monkeypatch):
    right = replay(tracks, config="site.toml", interval=30)
    monkeypatch.setattr(records, "_BUFFERED", 2)
    monkeypatch.setattr(states, "_BUFFERED", 50)
    for suffix in ("parquet", "txt"):
        outputs = [word for name in NAMES for word in (f"--{name}", f"{name}.{suffix}")]
        run("replay", tracks, "--config", "site.toml", "--interval", 30, *outputs)
    for name in NAMES:
        assert_frame_equal(pl.read_parquet(f"{name}.parquet"), getattr(right, name))
    events = [{k: v for k, v in row.items() if v is not None} for row in right.events.to_dicts()]
    assert json_lines(Path("events.txt").read_text()) == events
    counts = csv_rows(Path("counts.txt").read_text())
    assert [float(row["value"]) for row in counts] == right.counts["value"].to_list()
    assert {row["place"] for row in counts} == {"door", "'=middle"}
    assert_frame_equal(pl.read_csv("visits.txt", schema=right.visits.schema), right.visits)


def parquet(frame):
    frame.write_parquet("[x].data")
    return "[x].data"


def pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False))


def milliseconds(frame):
    return pl.duration(milliseconds=(frame["t"] * 1000).round().cast(pl.Int64))


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.lazy(),
        lambda frame: frame.cast({"t": pl.Float32, "id": pl.Float64}),
        lambda frame: frame.with_columns(t=milliseconds(frame), pose=[1, 2]),
        lambda frame: parquet(frame.rename({"t": "Time (s)", "id": "Track ID"})),
        lambda frame: pandas(frame).astype({"id": "Int64", "x": "Float64"}),
        lambda frame: pandas(frame).astype({"id": "category"}).set_index(["t", "id"]),
        lambda frame: pandas(frame.with_columns(t=milliseconds(frame))),
    ],
)
def test_a_frame_or_parquet_reads_as_its_csv_does(tracks, convert):
    assert_frame_equal(replay(convert(pl.read_csv(tracks))).events, replay(tracks).events)


@pytest.mark.parametrize("convert", [parquet, pandas])
def test_dates_keep_their_time_zone(tracks, convert):
    frame = pl.read_csv(tracks)
    dated = frame.with_columns(t=(NOON + milliseconds(frame)).dt.convert_time_zone("Asia/Tokyo"))
    seconds = replay(convert(dated)).states["t"] - NOON.timestamp()
    assert seconds.to_list() == pytest.approx(frame["t"].to_list(), abs=1e-5)


def test_ids_are_text_if_any_is():
    found = replay(table(pair_walking(ids=("007", "4.0"))))
    assert (
        set(found.states["id"])
        == set(found.events.filter(type="group")["members"][0])
        == {"007", "4"}
    )


def test_the_largest_ids_keep_every_digit():
    ids = [str(2**64 - 2), str(2**64 - 3)]
    found = replay(table(pair_walking(ids=ids)))
    assert set(found.events.filter(type="group")["members"][0]) == set(ids)


def test_other_tables_may_be_parquet_too():
    labels = pl.DataFrame({"ID": [1.0, 2.0], "Label": ["in", None], "more": [[1], [2]]})
    assert read_labels(parquet(labels)) == {1: "in"}


@pytest.mark.parametrize(
    ("start", "alerts"),
    [("2026-07-01T21:59", 1), ("21:59", 1), ("9:00", 0), (NOON + timedelta(hours=9), 3)],
)
def test_a_start_time_gives_a_feed_its_time_of_day(tracks, start, alerts):
    site = saved(SITE + NIGHT, "site.toml")
    events = replay(tracks, site, start_time=start).events
    assert len(events.filter(type="alert", change="start")) == alerts
    assert "--start-time" in refusal("replay", tracks, "--config", site, "--events", "out")


@pytest.mark.parametrize(
    ("tracks", "options", "cause"),
    [
        ([(0, 1, 0, 0)], {}, "not a list"),
        (pl.DataFrame({"t": [0], "id": [1]}), {}, "the data frame: found no column for x"),
        (pl.DataFrame({"t": [0], "id": [[1]], "x": [0], "y": [0]}), {}, "one number or text"),
        (pl.DataFrame(schema=["t", "id", "x", "y"]), {}, "no rows"),
        ("x.csv", {"config": {}}, "config must be"),
        (pl.DataFrame(dict.fromkeys(["t", "id", "x", "y"], 1)), {"interval": 0.5}, "interval"),
        ("x.csv", {"unit": "inch"}, "one of m, cm"),
        ("x.csv", {"start_time": "25:00"}, "no start time"),
    ],
)
def test_refusals(tracks, options, cause):
    with pytest.raises(Refusal, match=cause):
        replay(tracks, **options)
