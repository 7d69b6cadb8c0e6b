"""The `[[zones]]`, `[[lines]]` and `[[rules]]` sections. docs/rules.md explains them."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from streamact.config.section import Name, Section
from streamact.core.event import Severity
from streamact.core.limits import MAX_COORDINATE, MAX_CORNERS

Kind = Literal["activity", "group", "route", "line", "silence", "feed", "count", "stay"]


Metres = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE, strict=True)]
Seconds = Annotated[float, Field(ge=0)]
Point = tuple[Metres, Metres]


class Zone(Section):
    name: Name
    polygon: tuple[Point, ...] = Field(max_length=MAX_CORNERS)

    @field_validator("polygon")
    @classmethod
    def _encloses_something(cls, corners: tuple[Point, ...]) -> tuple[Point, ...]:
        if len(corners) < 3:
            raise ValueError("needs three or more corners, as in [[0, 0], [4, 0], [4, 3], [0, 3]]")
        edges = list(zip(corners, corners[1:] + corners[:1], strict=True))
        if not any(_turn(corners[0], *edge) for edge in edges):
            raise ValueError("its corners lie on one line, so it encloses nothing")
        for i, (a, b) in enumerate(edges):
            for c, d in edges[:i]:
                if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
                    raise ValueError("its edges cross: list the corners in order around the zone")
        return corners


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


class Line(Section):
    name: Name
    points: tuple[Point, ...]

    @field_validator("points")
    @classmethod
    def _has_two_ends(cls, points: tuple[Point, ...]) -> tuple[Point, ...]:
        if len(points) != 2 or points[0] == points[1]:
            raise ValueError("needs two different ends, as in [[0, 0], [4, 0]]")
        return points


# The key that makes a rule of each kind, in order of precedence, and the keys that may go with it.
_LASTING = {"zone", "for_seconds", "gap_seconds"}
_OF_EVENTS = {*_LASTING, "min_probability"}
_KINDS: dict[str, tuple[Kind, set[str]]] = {
    "activity": ("activity", {*_OF_EVENTS, "min_people", "phase"}),
    "group_size": ("group", _OF_EVENTS),
    "route": ("route", _OF_EVENTS),
    "line": ("line", {"direction"}),
    "silent_seconds": ("silence", set()),
    "feed_event": ("feed", set()),
    "min_people": ("count", _LASTING),
    "zone": ("stay", _LASTING),
}


class Rule(Section):
    name: Name
    feed: Name | None = None
    severity: Severity = "warning"

    activity: Literal["STAND", "WALK", "RUN", "MOVE_TO", "MEET"] | None = None
    group_size: int | None = Field(default=None, ge=2)
    route: Name | None = None
    line: Name | None = None
    silent_seconds: float | None = Field(default=None, gt=0)
    feed_event: Name | None = None
    min_people: int | None = Field(default=None, ge=1)
    zone: Name | None = None

    phase: Literal["forming", "gathered"] = "gathered"
    direction: Literal["either", "left-to-right", "right-to-left"] = "either"
    min_probability: float = Field(default=0.0, ge=0, le=1)
    for_seconds: Seconds = 0.0
    gap_seconds: Seconds = 2.0
    cooldown_seconds: Seconds = 0.0

    @property
    def kind(self) -> Kind:
        return _KINDS[self._condition()][0]

    def _condition(self) -> str:
        for key in _KINDS:
            if getattr(self, key) is not None:
                return key
        raise ValueError(f"needs a condition: one of {', '.join(_KINDS)}")

    @model_validator(mode="after")
    def _has_no_idle_key(self) -> Self:
        condition = self._condition()
        allowed = {"feed", "severity", "cooldown_seconds", *_KINDS[condition][1]}
        for key, field in type(self).model_fields.items():
            if key not in {"name", condition, *allowed} and getattr(self, key) != field.default:
                raise ValueError(
                    f"{key} does not go with {condition}: remove it or write a second rule"
                    f" ({condition} takes {', '.join(sorted(allowed))})"
                )
        if self.phase == "forming" and self.activity != "MEET":
            raise ValueError('phase needs activity = "MEET"')
        return self
