"""The report's figures, read back from its page."""

import re
from collections import Counter
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.analytics.history.schema import FILE_NAME
from streamact.analytics.history.store import Records, Store
from streamact.analytics.report import ground
from streamact.analytics.report.heat import HeatMap
from streamact.analytics.report.timeline import MOST_BARS, Timeline
from streamact.analytics.tally import Tally
from streamact.analytics.visits import Visit
from tests.io.helpers import pair_walking, refusal, run, saved, table

HOSTILE = "<img src=x>{{7*7}}"
SITE = f"""
timezone = "Europe/Berlin"
[[zones]]
name = "{HOSTILE}"
polygon = [[1.3, -2], [3.9, -2], [3.9, 2], [1.3, 2]]
[[zones]]
name = "till"
polygon = [[5, -2], [9, -2], [9, 2], [5, 2]]
[[lines]]
name = "door"
points = [[4.5, -2], [4.5, 2]]
[[rules]]
name = "<b>two"
zone = "till"
min_people = 2
severity = "critical"
"""
LAST_NIGHT_OF_WINTER = 1774738800  # 29 March 2026, 00:00 in Berlin


def report(*arguments):
    result = run("report", *arguments, "--config", saved(SITE, "site.toml"))
    assert result.exit_code == 0, result.output
    return Path("report.html").read_text()


def words(page):
    return " ".join(unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", page)).split())


def bars(page, heading):
    section = page.split(f">{heading}<")[1].split("</section>")[0]
    return [" ".join(tip.split()) for tip in re.findall(r'title="([^"]*)"', section)]


def test_a_recording_gives_every_figure():
    tracks = table([*pair_walking(), *pair_walking(ids=(9,), start=70)])
    page = report(tracks, "--start-time", "2026-03-01T09:00", "--title", HOSTILE)
    for figure in (
        "Sunday 1 March 2026, 09:00:00 to 09:01:17 (CET)",
        "3 people 67% came in company 2 visits",
        "7.8 s typical stay",
        f"{HOSTILE} → till 3",
        "door 3 0 2 0",
        "<b>two critical 1",
    ):
        assert figure in words(page)
    assert [bar for bar in bars(page, "Footfall") if "people 0" not in bar] == [
        "09:00:00: people 2, visits 1",
        "09:01:10: people 1, visits 1",
    ]
    assert bars(page, "Occupancy")[0] == "09:00:00: people 2"
    assert bars(page, "Sizes of visits")[:2] == ["alone: visits 1", "2: visits 1"]
    assert page.count("<polygon") == 6
    assert not re.search(r"<(img|script|link|b>two)|https?:|url\(", page)


def test_a_file_with_nobody_in_it_has_a_report():
    frames = saved('{"t": 0, "ids": []}\n{"t": 5, "ids": []}\n')
    assert "A recording of 5 s 0 people" in words(report(frames, "--format", "json"))


@pytest.fixture
def history():
    """Two feeds, each with someone in every half hour of the night that has no 2 o'clock."""
    Path("state").mkdir()
    store, times = Store(Path("state", FILE_NAME)), range(0, 30 * 3600, 1800)
    for feed in ("east", "west"):
        starts = [LAST_NIGHT_OF_WINTER + t for t in times]
        visits = [Visit(feed, f"p{t}", f"v{t}", 1, t, t + 90, "", 30.0, {}) for t in starts]
        crossing = Counter({"right-to-left": 1})
        tallies = [Tally(t, t + 60, feed, "door", "line", crossing) for t in starts]
        records = Records({}, tallies, visits, [(starts[0], 3, 4, 5.0, 0.0)])
        alert = {"run": "run", "feed": feed, "id": "a1", "type": "alert", "change": "start"}
        alert |= {"label": "late", "severity": "info", "detail": "someone in till"}
        alert |= {"since": starts[4], "t": starts[4] + 12}
        store.write("run", [alert], [(feed, records)], starts[-1])
    store.close()
    return "state"


def test_history_is_reported_in_the_sites_own_hours(history):
    page = report("--state-dir", history, "--feed", "west", "--until", "2026-03-29T05:00")
    assert "8 people" in words(page) and "door 0 8" in words(page) and "east" not in words(page)
    assert "8 queued. Half waited up to 30 s" in words(page)
    assert "03:00:00 late someone in till 12 s" in words(page)
    arrivals = [bar[:5] for bar in bars(page, "Footfall") if "people 1" in bar]
    assert arrivals == ["00:00", "00:30", "01:00", "01:30", "03:00", "03:30", "04:00", "04:30"]
    both = report(history)
    assert words(both).count("60 people") == 2
    assert bars(both, "Footfall")[-1] == "Mon 30 Mar, 06:00: people 2, visits 2"


def test_refusals(history):
    assert "its feeds: east, west" in refusal("report", history, "--since", "2027-01-01")
    assert "--fps is for a file" in refusal("report", history, "--fps", 5)
    assert "for history" in refusal("report", table(pair_walking()), "--since", "2027-01-01")
    assert "history" in refusal("report", history, "--out", Path(history, FILE_NAME))
    assert "overwrite" in refusal("report", "tracks.csv", "--out", "tracks.csv")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(-1000, 10**7), st.integers(1, 10**5)), min_size=1))
def test_bars_hold_what_fell_in_them_however_they_have_widened(stays):
    timeline = Timeline()
    for start, length in stays:
        timeline.cover(start, start + length)
        timeline.add_seconds("present", start, start + length)
        timeline.add_peak("longest", start, length)
    edges = [(bar * timeline.width, (bar + 1) * timeline.width) for bar in timeline.bars]
    assert len(edges) <= MOST_BARS + 1
    assert timeline.values("present") == [
        sum(max(min(b, t + length) - max(a, t), 0) for t, length in stays) for a, b in edges
    ]
    assert timeline.values("longest") == [
        max((length for t, length in stays if a <= t < b), default=0) for a, b in edges
    ]


@pytest.mark.parametrize("fps", [1, 25])
def test_heat_is_the_seconds_spent_in_each_cell(fps):
    heat, xy = HeatMap(), np.array([[-0.1, 0.2], [391_000.6, 5.1], [391_000.7, 5.2]])
    for k in range(100 * fps):
        heat.follow(k / fps, lambda: (xy, np.array([False, True, True])))
    expected = [(-1, 0, 100, 0), (782_001, 10, 0, 200)]
    assert np.allclose(heat.drain(), expected, rtol=0.01, atol=0)
    assert heat.drain() == []


def test_the_map_has_north_up_and_its_shapes_where_the_heat_is():
    rows = [(0, 0, 100.0, 0.0), (40, 30, 0.0, 100.0), (90_000, 0, 0.1, 0.0)]
    found = ground.lay_out(rows, [("north-east", [(20, 15), (20.5, 15), (20.5, 15.5)])])
    (left, low), (right, high) = (
        map(int, re.fullmatch(r"M(\d+) (\d+)h1v1h-1z", paths[-1]).groups())
        for paths in (found.walking, found.standing)
    )
    assert (right - left, low - high) == (40, 30)
    assert found.shapes[0].points.split()[0] == f"{right}.00,{high + 1}.00"
