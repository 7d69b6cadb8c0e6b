"""What a rule's condition hands to its alerts."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

from streamact.core.geometry.shapes import Point
from streamact.core.sighting import Person


class Match(NamedTuple):
    """One instance of a condition."""

    people: tuple[Person, ...]
    position: Point | None
    detail: str
    p: float = 1.0
    is_still: bool = False  # known only where some rule asks about speed or has a long gap


class Matches(NamedTuple):
    """All instances at one moment. Most lead to no event, so each is described only on demand."""

    rows: Mapping[Any, Any]  # by key: a person, an event's id, or a constant for a count
    describe: Callable[[Any], Match]  # takes a row, and may be called after later frames

    def of(self, key: Hashable) -> Match:
        return self.describe(self.rows[key])


def described(matches: Mapping[Any, Match]) -> Matches:
    return Matches(matches, lambda match: match)


NOTHING = described({})
