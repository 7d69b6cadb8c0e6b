"""Tables as people save them."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from streamact import Refusal
from streamact.io import files
from streamact.io.reading import read_tracks
from streamact.io.tables.cells import parse_id
from streamact.io.tables.delimited import read_table
from streamact.io.tables.labels import read_labels
from streamact.io.tables.times import parse_time
from tests.io.helpers import rows, saved, table

CLEAN = "t,id,x,y\n0.0,1,0.5,-1.25\n0.0,2,1200.125,2\n0.4,1,0.875,-1.5\n"
RIGHT = [(0.0, 1, 0.5, -1.25), (0.0, 2, 1200.125, 2.0), (0.4, 1, 0.875, -1.5)]
OBJECTS = [dict(zip(("t", "id", "x", "y"), row, strict=True)) for row in RIGHT]
SEMICOLONS = CLEAN.replace(",", ";")
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.125", '"1,200.125"'),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "aligned with spaces": "# " + CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "byte-order mark": "\ufeff" + CLEAN,
    "capitals and units": CLEAN.replace("t,id,x,y", "Time (s),Track ID,X [m],Y [m]"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Tracks of x and y, by id and t\n\nsep=,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "joined files": CLEAN.replace("0.4,", "t,id,x,y\n0.4,"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "wide digits": CLEAN.replace("1", "\uff11"),
    "ids as floats": CLEAN.replace(",1,", ",1.0e+00,").replace(",2,", ",2.0,"),
    "centimetres": "t (ms),id,x (cm),y (cm)\n0,1,50,-125\n0,2,120012.5,200\n400,1,87.5,-150",
    "a row of units": "t,id,x,y\n[ms],-,cm,cm\n0,1,50,-125\n0,2,120012.5,200\n400,1,87.5,-150",
    "a row of dashes": CLEAN.replace("y\n", "y\n-,,-,-\n"),
    "units in names": "t_ms,id,x/cm,y/cm\n0,1,50,-125\n0,2,120012.5,200\n400,1,87.5,-150",
    "pixels as well": CLEAN.replace("\n", ",9,9\n").replace("y,9,9", "y,x_px,y_px"),
    "sizes in metres": CLEAN.replace("\n", ",.5,1.8\n").replace("y,.5,1.8", "y,w,h"),
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    "json lines with NaN": "\n".join(json.dumps(row | {"z": float("nan")}) for row in OBJECTS),
    "json lines of text": "\n".join(json.dumps(row | {"x": str(row["x"])}) for row in OBJECTS),
    "json array": json.dumps(OBJECTS, indent=0),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(way):
    assert rows(saved(SAVED[way])) == RIGHT


def test_utf16_is_read_and_a_legacy_encoding_is_named():
    assert rows(saved(CLEAN.replace(",", "\t"), encoding="utf-16")) == RIGHT
    with pytest.raises(Refusal, match="save it as UTF-8"):
        rows(saved(CLEAN + "1,Zoë,0,0", encoding="cp1252"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("t,id,x,y\n", "no rows"),
        ("0,1,2,3\n", "no header"),
        ("t,x,y\n0,1,2\n", "--columns id=NAME"),
        ("t,id,x,y,X\n0,1,2,3,4\n", "two columns are named 'x'"),
        ("t,id,track_id,x,y\n0,1,2,3,4\n", "id or track_id may be the track"),
        ('{"t": 0, "id": 1, "x": 0, "y": 0}\n{"t": 1, "id"', "is not JSON"),
        ("frame,id,x,y\n1,1,0,0\n", "--fps"),
        ("t,id,x,y\n0,1,0,5,1,25\n", "decimal comma"),
        ('t,id,x,y\n0,1,"1,250",2\n', "decimal comma or a thousands mark"),
        ("t;id;x;y\n0.5;1;0,25;2\n", "different decimal marks"),
        ('t,id,x,y\n0,"a,1,2\n1,b,1,2\n2,b,1,2\n', "quote"),
        ("t,id,x,y\n0,1,left,2\n", "column x holds 'left'"),
        ("t (min),id,x,y\n0,1,50,20\n", "unit that is not read"),
        ("t,id,x (px),y (px)\n0,1,50,20\n", "in pixels"),
        ("t,id,x,y,w,h\n0,1,50,20,30,80\n", "corner"),
        ("t,id,x,y\n03/04/2026 10:00:00,1,0,0\n", "day or the month"),
        ("t,id,x,y\n46095.41666667,1,0,0\n46095.41667824,1,0,0\n", "count of days"),
        ("t,id,lon,lat\n0,1,391000,5820000\n", "no longitude and latitude"),
        ("PAR1 and no more", "Parquet file is damaged"),
        ("PK\x03\x04", "save the sheet as CSV"),
        ('{"t": 0, "ids": [1], "x": [0], "y": [0]}', "--format json"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_the_cause(content, cause):
    with pytest.raises(Refusal, match=f"^tracks.csv: .*{cause}"):
        rows(saved(content))


def test_columns_can_be_mapped_and_frames_timed():
    path = saved("Bild;Wer;Ost;Nord;id\n5;9;1,5;2;0\n")
    columns = {"frame": "Bild", "id": "wer", "x": "Ost", "y": "Nord"}
    assert rows(path, columns=columns, fps=10) == [(0.5, 9, 1.5, 2.0)]


@pytest.mark.parametrize(
    ("columns", "place"),
    [
        ({"left": "x", "top": "y"}, (65, 100)),
        ({"xc": "x", "yc": "y"}, (50, 60)),
        ({"x": "x", "y": "y"}, (50, 20)),
    ],
)
def test_x_and_y_beside_a_size_are_what_the_user_says(columns, place):
    path = saved("t,id,x,y,w,h\n0,1,50,20,30,80\n")
    assert rows(path, {"scale": 1.0}, columns=columns) == [(0, 1, *place)]


@pytest.mark.parametrize(
    ("header", "options"),
    [("t,id,lon,lat", {}), ("t,id,Longitude (deg),Latitude", {}), ("t,id,x,y", {"unit": "deg"})],
)
def test_degrees_are_projected_to_metres(header, options):
    # UTM has its origin 500 km west of a zone's middle, on the equator, at a scale of 0.9996.
    lines = ["0,1,15,0.0", "0,2,15.001,0.0", "0,3,15,-0.001", "0,4,0,0"]
    found = np.array(rows(table(lines, header), **options))[:, 2:]
    right = [(500_000, 0), (500_111.27, 0), (500_000, -110.53), (np.nan, np.nan)]
    assert np.allclose(found, right, atol=0.02, rtol=0, equal_nan=True)


def test_points_in_pixels_are_mapped_to_the_ground():
    assert rows(saved("t,id,x (px),y (px)\n0,1,50,20\n"), {"scale": 0.1}) == [(0, 1, 5, 2)]


def test_neither_a_total_row_nor_another_spelling_is_a_feed_of_its_own():
    path = table(["hall,0,1,0,0", "HALL,0,2,0,0", "Total,,3,0,0"], "feed,t,id,x,y")
    assert [len(message.ids) for message in files.TrackFile(path)] == [2, 1]
    assert {message.feed for message in files.TrackFile(path)} == {"hall"}


def test_a_clock_is_trusted_before_a_frame_rate():
    assert rows(saved("t,frame,id,x,y\n7.5,1,1,0,0\n"), fps=25) == [(7.5, 1, 0, 0)]


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-14T10:00:00.04Z",
        "2026-03-14 11:00:00,040+01:00",
        "2026/3/14 10:00:00.040 UTC",
        "14.03.2026 10:00:00,04",
        "14/03/2026 10:00:00.04",
        "3/14/2026 10:00:00.04 am",
        "14 Mar 2026 10:00:00.04",
        "March 14, 2026 10:00:00.04",
        "20260314T100000.04",
    ],
)
def test_spellings_of_one_moment(written):
    assert parse_time(written) == 1773482400.04


def test_ids_keep_their_identity():
    texts = ["0", "4.0", "-1", "007", "12e3", "1,000", "NA", str(2**64 - 2), str(2**64)]
    assert list(map(parse_id, texts)) == [
        *(0, 4, -1, "007", "12e3", "1,000", None, 2**64 - 2, str(2**64))
    ]


def test_tracks_leave_out_rows_that_name_nobody_or_no_place():
    tracks = read_tracks(
        table(["1,a,1,1", "0,a,0,0", "0,-1,5,5", "0,,5,5", "0,2,nan,1", "1,2,3,4"])
    )
    assert {id: track.tolist() for id, track in tracks.items()} == {
        "a": [[0, 0, 0], [1, 1, 1]],
        2: [[1, 3, 4]],
    }


def test_labels_as_people_type_them():
    typed = "Routes;\n\nID;Label\n1.0; Front  door\n2;front\xa0door\n3;\nb;cafe\u0301\n4;1,5\n"
    expected = {1: "Front door", 2: "Front door", "b": "caf\xe9", 4: "1,5"}
    assert read_labels(saved(typed)) == expected
    assert read_labels(saved("id,label\n'=a,'-b\n'c,d\n")) == {"=a": "-b", "'c": "d"}
    with pytest.raises(Refusal, match="id 1 is labelled both 'a' and 'b'"):
        read_labels(saved("id,label\n1,a\n1,b\n"))


def test_any_table_is_read_as_text_that_casts():
    assert read_table(saved("T;Id;Gait\n0,4;1; WALK\n0,8;1;\n")).to_dicts() == [
        {"t": "0.4", "id": "1", "gait": "WALK"},
        {"t": "0.8", "id": "1", "gait": None},
    ]


CELLS = st.sampled_from(["0", "1", "2.5", "-1", "1,5", "", " ", "nan", "inf", "a", '"', "#", "1e9"])


@settings(
    derandomize=True,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(["table", "mot", "eth", "petrack"]),
    st.sampled_from(",;\t "),
    st.sampled_from([None, 25.0]),
    st.lists(st.lists(CELLS, min_size=3, max_size=10), max_size=6),
)
def test_any_cells_are_read_or_refused(format, separator, fps, cells):
    header = [["t", "id", "x", "y", "class", "score", "feed", "a", "b"]] * (format == "table")
    path = saved("\n".join(separator.join(row) for row in header + cells))
    try:
        found = rows(path, {"scale": 1.0}, format=format, fps=fps, unit="m")
    except Refusal as error:
        assert str(error).startswith("tracks.csv")
    else:
        assert len(found) <= len(cells)
