"""The `[[zones]]`, `[[lines]]` and `[[rules]]` sections. docs/rules.md explains them."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from streamact.config.hours import Days, Hours
from streamact.config.validation.section import Name, Section
from streamact.core.event import FEED_LABELS, Severity
from streamact.core.limits import MAX_COORDINATE, MAX_CORNERS

PERSON = "person"  # as a class, it means whichever classes the feed calls people
COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")

_USUAL_GAP = 2.0  # seconds
_SETTLING_SECONDS = 1.0  # most wrong guesses about a gait or a heading are withdrawn within this

Metres = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE, strict=True)]
Seconds = Annotated[float, Field(ge=0)]
Point = tuple[Metres, Metres]


class Zone(Section):
    name: Name
    polygon: tuple[Point, ...] = Field(max_length=MAX_CORNERS)
    feed: Name | None = None
    exclude: bool = False

    @property
    def outline(self) -> tuple[Point, ...]:
        return self.polygon

    @property
    def area(self) -> float:
        fan = zip(self.polygon[1:], self.polygon[2:], strict=False)
        return abs(sum(_turn(self.polygon[0], *edge) for edge in fan)) / 2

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
    feed: Name | None = None

    @property
    def outline(self) -> tuple[Point, ...]:
        return self.points

    @field_validator("points")
    @classmethod
    def _has_two_ends(cls, points: tuple[Point, ...]) -> tuple[Point, ...]:
        if len(points) != 2 or points[0] == points[1]:
            raise ValueError("needs two different ends, as in [[0, 0], [4, 0]]")
        return points


def _class_names(given: object) -> object:
    """Take one class or a list, and spell each as `Person.kind` does."""
    names = given if isinstance(given, list | tuple) else [given]
    if not names:
        raise ValueError('needs a class, as in "forklift"')
    return [name.casefold() if isinstance(name, str) else name for name in names]


def _bearing(given: object) -> object:
    if not isinstance(given, str):
        return given
    letters = "".join(filter(str.isalpha, given.casefold()))
    if not letters:
        return given
    if letters not in (points := [point.replace("-", "") for point in COMPASS]):
        raise ValueError(f"should be degrees clockwise from north, or one of {', '.join(COMPASS)}")
    return 45 * points.index(letters)


Classes = Annotated[tuple[Name, ...], BeforeValidator(_class_names)]
Bearing = Annotated[float, BeforeValidator(_bearing), Field(ge=-360, le=360)]

# The keys of a rule, by the question that they answer.
_FEED = ("silent_seconds", "feed_event")
_WHO = ("activity", "group_size", "route", "line", "zone", "classes")
_HOW = ("min_speed", "max_speed", "heading", "near", "away_from", "min_wait_seconds")
_HOW_MANY = ("min_people", "min_density", "max_people")
# Each of these keys needs one of the others.
_NEEDS = {
    "direction": ("line",),
    "phase": ("activity",),
    "min_wait_seconds": ("activity",),
    "min_probability": ("activity", "group_size", "route"),
    "heading_within": ("heading",),
    "distance": ("near", "away_from"),
    "min_density": ("zone",),
}
# Each of these keys goes with none of the others.
_CLASHES = {
    "activity": ("route",),
    "group_size": ("route",),
    "line": (*_HOW_MANY, "for_seconds", "gap_seconds"),
    "near": ("away_from",),
    "silent_seconds": (*_WHO, *_HOW, *_HOW_MANY, "feed_event", "for_seconds", "gap_seconds"),
    "feed_event": (*_WHO, *_HOW, *_HOW_MANY, "gap_seconds"),
}


class Rule(Section):
    """Every condition that is given must hold."""

    name: Name
    feed: Name | None = None
    severity: Severity = "warning"

    # Who.
    zone: Name | None = None
    line: Name | None = None
    direction: Literal["either", "left-to-right", "right-to-left"] = "either"
    classes: Classes = ()
    activity: Name | None = None
    phase: Literal["forming", "gathered"] = "gathered"
    min_wait_seconds: float | None = Field(default=None, gt=0)
    group_size: int | None = Field(default=None, ge=2)
    route: Name | None = None
    min_probability: float | None = Field(default=None, ge=0, le=1)
    min_speed: float | None = Field(default=None, gt=0)
    max_speed: float | None = Field(default=None, gt=0)
    heading: Bearing | None = None
    heading_within: float = Field(default=45.0, gt=0, le=180)
    near: Classes = ()
    away_from: Classes = ()
    distance: float = Field(default=2.0, ge=0.01, le=MAX_COORDINATE)

    # How many.
    min_people: int | None = Field(default=None, ge=1)
    max_people: int | None = Field(default=None, ge=0)
    min_density: float | None = Field(default=None, gt=0, le=100)

    # Or the feed itself.
    silent_seconds: float | None = Field(default=None, gt=0)
    feed_event: Name | None = None

    # When.
    hours: Hours = ()
    days: Days = ()
    for_seconds: Seconds | None = None
    gap_seconds: Seconds = _USUAL_GAP
    cooldown_seconds: Seconds = 0.0

    @property
    def is_about_feed(self) -> bool:
        return self.silent_seconds is not None or self.feed_event is not None

    @property
    def settling_seconds(self) -> float:
        """How long a rule with no `for_seconds` waits to be sure of what is only inferred."""
        uncertain = self._given(
            ["activity", "group_size", "route", "heading", "away_from", "max_people"]
        )
        # A near miss may be over within the second, so its speed has to be taken on trust.
        uncertain += [] if self.near else self._given(["min_speed", "max_speed"])
        return _SETTLING_SECONDS if uncertain else 0.0

    @property
    def is_instant(self) -> bool:
        """Whether it fires on the very frame of a crossing or an entry, however brief."""
        lasting = self._given(["activity", "group_size", "route", "max_people", *_HOW])
        return self.line is not None or not (lasting or self.for_seconds)

    @property
    def has_long_gap(self) -> bool:
        return self.gap_seconds > _USUAL_GAP

    @property
    def needs_speeds(self) -> bool:
        return self.has_long_gap or (self.min_speed, self.max_speed, self.heading) != (None,) * 3

    def _given(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if getattr(self, key) != _DEFAULTS[key]]

    @field_validator("feed_event")
    @classmethod
    def _is_no_misspelling(cls, typed: str) -> str:
        """Any label will do, since `Engine.flag` takes any, but not one that is nearly ours."""
        if typed not in FEED_LABELS:
            spelt = "_".join(typed.casefold().replace("-", " ").split())
            if spelt in FEED_LABELS:
                return spelt
            for label in get_close_matches(spelt, FEED_LABELS, 1, 0.7):
                raise ValueError(f"no feed event has this label; did you mean {label!r}?")
        return typed

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if not self._given(conditions := (*_WHO, *_HOW, *_HOW_MANY, *_FEED)):
            raise ValueError(f"needs a condition: one or more of {', '.join(conditions)}")
        idle = {key for key in ("for_seconds", "min_probability") if getattr(self, key) == 0}
        for key in self._given(_CLASHES):
            for other in self._given(other for other in _CLASHES[key] if other not in idle):
                raise ValueError(
                    f"{other} does not go with {key}: remove it or write a second rule"
                )
        for key in self._given(key for key in _NEEDS if key not in idle):
            if not self._given(_NEEDS[key]):
                raise ValueError(f"{key} needs {' or '.join(_NEEDS[key])}")
        for what in ("people", "speed"):
            least, most = getattr(self, f"min_{what}"), getattr(self, f"max_{what}")
            if None not in (least, most) and least > most:
                raise ValueError(f"min_{what} is above max_{what}, so the rule can never fire")
        return self


_DEFAULTS = {key: field.default for key, field in Rule.model_fields.items()}
