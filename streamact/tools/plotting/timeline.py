"""Draws an activity tree's boxes along a time axis, with as much of each caption as fits."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from streamact.core.event import is_unix_time
from streamact.tools.plotting.layout import Box, Window, flatten, is_plain
from streamact.tools.plotting.style import FAINT, GAIT_COLOURS, MEET, SOFT, short_id

ROW_INCHES = 0.2
FILLS = {"MEET": "#f7ebf5", "MOVE_TO": "#dfe3e9", **GAIT_COLOURS}
_INKS = {"MEET": MEET, **dict.fromkeys(GAIT_COLOURS, "white")}
_PADDING = 3  # points


def draw_timeline(
    axes: Axes, boxes: Sequence[Box], window: Window, rows: float, letters: Mapping[str, str]
) -> None:
    zero, label = 0.0, "t (s)"
    if is_unix_time(window.start):
        zero = window.start // 1
        label = f"seconds after {datetime.fromtimestamp(zero, UTC):%Y-%m-%d %H:%M:%S} UTC"
    span = window.end - window.start
    axes.set_xlim(window.start - zero - span / 200, window.end - zero + span / 200)
    axes.set(ylim=(rows + 0.3, -0.3), yticks=[], xlabel=label, axisbelow=True)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.grid(axis="x", linewidth=0.5)
    axes.add_collection(PatchCollection([_patch(box, zero) for box in boxes], match_original=True))
    meetings = [_patch(box, zero) for box in boxes if box.activity.label == "MEET"]
    axes.add_collection(PatchCollection(meetings, facecolor="none", edgecolor=MEET, linewidth=1.2))

    axes.figure.canvas.draw()  # the layout decides how wide a second is
    points_per_second = axes.bbox.width * 72 / axes.figure.dpi / span
    for box in boxes:
        kind = box.activity.label
        font = FontProperties(size=7.5, weight="bold" if kind == "MEET" else "normal")
        room = (box.right - box.left) * points_per_second - 1.5 * _PADDING
        for caption in _captions(box, letters):
            if text_to_path.get_text_width_height_descent(caption, font, False)[0] <= room:
                x, y = box.left - zero + _PADDING / points_per_second, box.top + 0.53
                axes.text(x, y, caption, font=font, color=_INKS.get(kind, SOFT), va="center")
                break


def _patch(box: Box, zero: float) -> Rectangle:
    kind = box.activity.label
    return Rectangle(
        (box.left - zero, box.top),
        box.right - box.left,
        box.height,
        facecolor=FILLS.get(kind, FILLS["MOVE_TO"]),
        edgecolor="white" if kind in GAIT_COLOURS else FAINT,
        linewidth=0.5,
    )


def _captions(box: Box, letters: Mapping[str, str]) -> list[str]:
    """Return what a box could say, fullest first."""
    activity = box.activity
    # A long meeting also has people who come after the picture ends.
    shown = {id for one in flatten([box]) if not one.inside for id in one.activity.members}
    members = sorted(shown, key=lambda id: (isinstance(id, str), id))
    who = ", ".join(short_id(id) for id in members[:12])
    who += f" and {len(members) - 12} more" if len(members) > 12 else ""
    role = f"  {activity.role.lower()}" if activity.role in ("APPROACHER", "WAITER") else ""
    if activity.label == "MEET":
        name = f"MEET {letters[activity.id]}"
        return [f"{name}  {{{who}}}{role}", f"{name}  {{{who}}}", name, letters[activity.id]]
    name = activity.label
    if name == "MOVE_TO":
        return [] if is_plain(activity) else [f"{name}{role}", name, "→"]
    captions = [f"{name}  {{{who}}}{role}", f"{name}  {{{who}}}", f"{{{who}}}", who]
    return [*captions, f"{len(members)} people"] if len(members) > 1 else captions
