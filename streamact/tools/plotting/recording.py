"""A recording: its tracks beside its activity tree, after Figure 1 of Brau et al."""

import math
from collections.abc import Mapping
from string import ascii_uppercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from streamact.activity.tree import Activity
from streamact.core.arrays import Floats
from streamact.core.frame import TrackId
from streamact.tools.plotting.layout import Box, Window, flatten, lay_out
from streamact.tools.plotting.style import FAINT, GAIT_COLOURS, INK, MEET, RULE, short_id
from streamact.tools.plotting.timeline import FILLS, ROW_INCHES, draw_timeline

Tracks = Mapping[TrackId, Floats]

LONGEST_WHOLE = 150.0  # seconds; in a longer picture most boxes would be too narrow to read
EXCERPT = 60.0
CONTEXT = 30.0  # seconds on either side, so that a meeting's approach is not cut off
READABLE = 5.0  # seconds; a longer box says no more
MOST_ROWS = 46
MOST_NAMED = 15
# A halo would turn the text of an SVG into outlines.
_BACKING = {"boxstyle": "round,pad=0.08", "facecolor": "white", "alpha": 0.8, "linewidth": 0}


def needed_for(start: float | None, end: float | None) -> Window:
    """Return the time that has to be explained before `choose_window` can be asked."""
    if start is None:
        start = -math.inf if end is None else end - LONGEST_WHOLE
    if end is None:
        end = math.inf if start == -math.inf else start + LONGEST_WHOLE
    return Window(start - CONTEXT, end + CONTEXT)


def choose_window(tree: Activity, whole: Window, start: float | None, end: float | None) -> Window:
    """Show what was asked for, else all of a short recording, else its busiest minute."""
    if start is not None and end is not None:
        return Window(max(start, whole.start), min(end, whole.end))
    rest = Window(
        whole.start if start is None else max(start, whole.start),
        whole.end if end is None else min(end, whole.end),
    )
    if rest.end - rest.start <= LONGEST_WHOLE:
        return rest
    if start is not None:
        return Window(rest.start, rest.start + EXCERPT)
    company = [one for one in tree.children if len(one.members) > 1]
    if end is not None or not company:
        return Window(rest.end - EXCERPT, rest.end)
    # What counts is change: people who stand together for an hour make a dull picture.
    parts = [(part, one) for one in company for _, part in one.walk()]
    since, until = np.array([whole.clip(part) for part, _ in parts]).T
    weight = np.array([3 if one.label == "MEET" else 1 for _, one in parts])

    def busyness(start: float) -> float:
        shown = until.clip(start, start + EXCERPT) - since.clip(start, start + EXCERPT)
        return weight @ np.minimum(shown, READABLE)

    candidates = np.unique((since - 2).round().clip(whole.start, whole.end - EXCERPT))
    best = float(max(candidates, key=busyness))
    return Window(best, best + EXCERPT)


def draw_recording(tree: Activity, tracks: Tracks, window: Window, title: str) -> Figure:
    outermost = lay_out(tree, window, MOST_ROWS)
    boxes = list(flatten(outermost))
    meetings = sorted((box for box in boxes if box.activity.label == "MEET"), key=lambda b: b.left)
    letters = {box.activity.id: _letters(number) for number, box in enumerate(meetings)}
    rows = max([12, *(box.top + box.height for box in boxes)])

    figure = Figure((17, max(rows * ROW_INCHES, 4) + 1.2), layout="constrained")
    ground, timeline = figure.subplots(1, 2, width_ratios=[2, 3])
    _draw_tracks(ground, tracks, boxes, window)
    for box in meetings:
        _mark_meeting(ground, tracks, box, letters[box.activity.id])
    ground.set_title(title)
    left_out = len(window.within(tree.children)) - len(outermost)
    note = (
        f" ({left_out:,} more activities are left out: their tracks are grey)" if left_out else ""
    )
    timeline.set_title(f"Activity tree{note}")
    figure.legend(handles=_keys(), loc="outside lower center", ncols=7)
    draw_timeline(timeline, boxes, window, rows, letters)
    return figure


def _letters(number: int) -> str:
    """Meetings are called A to Z, then AA and so on, since numbers would be taken for ids."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + ascii_uppercase[number % 26]


def _keys() -> list[Patch | Line2D]:
    return [
        *(Patch(color=colour, label=gait) for gait, colour in GAIT_COLOURS.items()),
        Patch(facecolor=FILLS["MOVE_TO"], edgecolor=FAINT, label="MOVE_TO"),
        Patch(facecolor=FILLS["MEET"], edgecolor=MEET, label="MEET"),
        Line2D([], [], color=MEET, marker="o", ls="", ms=11, mfc=FILLS["MEET"], label="its place"),
        Line2D([], [], color=INK, marker="o", ls="", ms=3.5, label="where a track begins"),
    ]


def _part(track: Floats, since: float, until: float) -> Floats:
    return track[track[:, 0].searchsorted(since) : track[:, 0].searchsorted(until, "right"), 1:]


def _parts(tracks: Tracks, box: Box) -> list[Floats]:
    known = (tracks[id] for id in box.activity.members if id in tracks)
    return [part for track in known if len(part := _part(track, box.left, box.right))]


def _draw_tracks(axes: Axes, tracks: Tracks, boxes: list[Box], window: Window) -> None:
    seen = {id: part for id, track in tracks.items() if len(part := _part(track, *window))}
    few = len(seen) <= MOST_NAMED
    axes.add_collection(LineCollection(list(seen.values()), colors="#cdd3da", linewidths=0.7))
    for gait, colour in GAIT_COLOURS.items():
        parts = [p for box in boxes if box.activity.label == gait for p in _parts(tracks, box)]
        width = (1.3 if few else 0.8) * {"STAND": 2.2, "WALK": 1, "RUN": 1.6}[gait]
        layer = 2 if gait == "WALK" else 3
        lines = LineCollection(parts, colors=colour, linewidths=width, zorder=layer)
        lines.set(capstyle="round", joinstyle="round", alpha=1 if few or layer == 3 else 0.7)
        axes.add_collection(lines)
    drawn = {id for box in boxes for id in box.activity.members}
    starts = {id: part[0] for id, part in seen.items() if id in drawn}
    xs, ys = np.reshape([*starts.values()], (-1, 2)).T
    axes.scatter(xs, ys, s=12 if few else 4, c=INK, zorder=4)
    for id, (x, y) in starts.items() if few else ():
        name = axes.annotate(short_id(id), (x, y), (4, 3), textcoords="offset points")
        name.set(bbox=_BACKING, zorder=6)
    axes.autoscale_view()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="x (m)", ylabel="y (m)", axisbelow=True)
    axes.grid(color=RULE, linewidth=0.5)


def _mark_meeting(axes: Axes, tracks: Tracks, meeting: Box, name: str) -> None:
    standing = (box for box in meeting.inside if box.activity.label == "STAND")
    if parts := [part for box in standing for part in _parts(tracks, box)]:
        x, y = np.concatenate(parts).mean(axis=0)
        ring = {"boxstyle": "circle,pad=0.2", "facecolor": FILLS["MEET"], "edgecolor": MEET}
        style = {"color": MEET, "weight": "bold", "size": 8, "bbox": ring, "zorder": 5}
        axes.text(x, y, name, style, ha="center", va="center_baseline")
