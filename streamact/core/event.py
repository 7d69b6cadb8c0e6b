"""What comes out of the engine."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from streamact.core.frame import TrackId

EventType = Literal["group", "activity", "route", "alert", "feed"]
Change = Literal["start", "update", "end"]
Severity = Literal["info", "warning", "critical"]
FEED_LABELS = (
    "silent",
    "clock_reset",
    "clock_stuck",
    "lagging",
    "time_unit",
    "degraded",
    "routes_outdated",
    "two_trackers",
    "never_seen",
)
SURE = 0.8  # An event is updated when its p rises to this, which is what a rule asks by default.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # from the least urgent to the most


@dataclass(frozen=True)
class Event(Mapping[str, Any]):
    """One change to something that the engine has announced. docs/events.md defines the fields.

    It also reads as the map that goes on the wire, which leaves out the fields that are `None`.
    """

    type: EventType
    change: Change
    id: str
    label: str
    members: tuple[TrackId, ...]
    persons: tuple[str, ...]
    t: float
    since: float
    p: float
    position: tuple[float, float] | None
    feed: str
    seq: int
    until: float | None = None
    reason: str | None = None
    phase: Literal["forming", "gathered"] | None = None
    eta: float | None = None
    parent: str | None = None
    zone: str | None = None
    line: str | None = None
    severity: Severity | None = None
    detail: str | None = None
    camera: str | None = None
    length: int | None = None
    wait: float | None = None
    density: float | None = None

    def as_dict(self) -> dict[str, Any]:
        """Return the wire map, made of the types that JSON has."""
        own = self.__dict__.get
        wire = {name: value for name in _FIELDS if (value := own(name)) is not None}
        wire["members"], wire["persons"] = list(self.members), list(self.persons)
        if self.position is not None:
            wire["position"] = list(self.position)
        return wire

    def __getitem__(self, key: str) -> Any:
        return self.as_dict()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_dict())

    def __len__(self) -> int:
        return len(self.as_dict())


_FIELDS = tuple(field.name for field in fields(Event))


def is_unix_time(t: float) -> bool:
    """Tell a clock that gives the date, from the year 2001 on, from one that began at zero."""
    return t >= 1e9
