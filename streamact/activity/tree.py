"""The activity tree as users see it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from streamact.core.frame import TrackId

COLUMNS = ("gait", "group", "activities", "party")  # a person's place in it, in `--states`


@dataclass(frozen=True, slots=True)
class Activity:
    """What some people do for a while. `role` is the part that they play in the parent."""

    id: str
    label: str
    role: str | None
    members: tuple[TrackId, ...]
    since: float
    until: float | None = None  # None while it goes on
    children: tuple[Activity, ...] = ()

    def walk(self) -> Iterator[tuple[int, Activity]]:
        """Yield this activity and all below it, each with its depth, parents first."""
        stack = [(0, self)]
        while stack:
            depth, activity = stack.pop()
            yield depth, activity
            stack += [(depth + 1, child) for child in reversed(activity.children)]

    def as_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "label": self.label,
            "role": self.role,
            "members": list(self.members),
            "since": self.since,
            "until": self.until,
            "children": [child.as_dict() for child in self.children],
        }
