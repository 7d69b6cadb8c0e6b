"""Lays an activity tree out as boxes within boxes, with time running to the right."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streamact.activity.tree import Activity

# Heights are in rows. A leaf is one row high.
HEADING = 0.95
GAP = 0.15
MOST_BOXES = 1000


class Window(NamedTuple):
    start: float
    end: float

    def clip(self, activity: Activity) -> tuple[float, float]:
        until = self.end if activity.until is None else activity.until
        return max(activity.since, self.start), min(until, self.end)

    def within(self, activities: Sequence[Activity]) -> list[Activity]:
        return [one for one in activities if self.clip(one)[0] < self.clip(one)[1]]


class Box(NamedTuple):
    activity: Activity
    left: float
    right: float
    top: float  # below the top of the box around it
    height: float
    inside: list[Box]


def lay_out(root: Activity, window: Window, rows: float) -> list[Box]:
    """Place the root's activities while there is room: meetings, runners, groups, the rest."""
    ranked = sorted(window.within(root.children), key=_rank)
    boxes = _pack(ranked[:MOST_BOXES], window, 0, rows)
    notable = [activity for activity in ranked if not all(_rank(activity)[:3])]
    if len(boxes) < len(ranked) and notable:  # then the loners who do fit would only be clutter
        return _pack(notable[:MOST_BOXES], window, 0, rows)
    return boxes


def flatten(boxes: Sequence[Box], top: float = 0) -> Iterator[Box]:
    """Yield each box before those inside it, with `top` measured from the top of the picture."""
    for box in boxes:
        yield box._replace(top=top + box.top)
        yield from flatten(box.inside, top + box.top)


def is_plain(activity: Activity) -> bool:
    """A MOVE_TO that plays no part in a meeting is a frame around its leaves, with no heading."""
    return activity.label == "MOVE_TO" and activity.role != "APPROACHER"


def _rank(activity: Activity) -> tuple[bool, bool, bool, float]:
    runs = any(one.label == "RUN" for _, one in activity.walk())
    return activity.label != "MEET", not runs, len(activity.members) < 2, activity.since


def _pack(activities: Sequence[Activity], window: Window, first: float, rows: float) -> list[Box]:
    """Put each box as high as it will go."""
    placed: list[Box] = []
    for activity in activities:
        box = _box(activity, window)
        top = first
        # Boxes that follow one another may touch, give or take rounding.
        beside = (b for b in placed if min(b.right, box.right) - max(b.left, box.left) > 1e-6)
        for other in sorted(beside, key=lambda other: other.top):
            if top + box.height <= other.top:
                break
            top = max(top, other.top + other.height + GAP)
        if top == first or top + box.height <= rows:
            placed.append(box._replace(top=top))
    return placed


def _box(activity: Activity, window: Window) -> Box:
    children = sorted(window.within(activity.children), key=lambda child: child.since)
    inside = _pack(children, window, GAP if is_plain(activity) else HEADING, float("inf"))
    height = max((box.top + box.height + GAP for box in inside), default=1.0)
    return Box(activity, *window.clip(activity), 0, height, inside)
