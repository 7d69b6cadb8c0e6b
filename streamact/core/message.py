"""A tracker's message: one frame in its own units, whether it came by wire, file or call."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from streamact.core import limits
from streamact.core.arrays import AnyArray, Floats
from streamact.core.errors import Refusal

type Ids = list[Any] | AnyArray

# How many of each unit make one.
SECONDS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
METRES = {"m": 1, "cm": 100, "mm": 1000, "ft": 1 / 0.3048}

IGNORED = "ignored"  # the class of a row that its own source says to leave out
NON_PERSON = "non_person"  # the class of a row that its sender wants followed, though no person
_JOINERS = dict.fromkeys((0x200C, 0x200D))  # Persian and emoji are spelt with these.


class BadMessage(Refusal):
    """A message that is refused whole. `cause` comes from a short fixed list, to label a metric."""

    def __init__(self, cause: str, text: str) -> None:
        super().__init__(cause, text)
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[1])


@dataclass(slots=True, eq=False)
class Message:
    """One frame as its tracker gave it, with positions, pixel boxes or both."""

    t: float
    ids: Ids
    xy: Floats | None = None  # (n, 2)
    boxes: Floats | None = None  # (n, 4) left, top, right, bottom
    classes: list[Any] | None = None
    scores: Floats | None = None
    feed: str = "default"
    seq: int | None = None
    parts: Sequence[Message] = ()  # the messages that it was put together from, if several


def check_count(count: int) -> int:
    if count > limits.MAX_PEOPLE:
        raise too_many_people()
    return count


def check_feed(name: Any) -> str:
    """Return the name of a feed, which goes into topics, metric labels and logs."""
    if name is None or name == "default":
        return "default"
    name = str(name) if type(name) is int else name
    if type(name) is not str or not 0 < len(name) <= limits.MAX_FEED_NAME_LENGTH:
        raise BadMessage(
            "bad_feed", f"a feed's name must be 1 to {limits.MAX_FEED_NAME_LENGTH} characters"
        )
    if not (name.isprintable() or name.translate(_JOINERS).isprintable()):
        raise BadMessage("bad_feed", f"the feed name {name!r} has a control character")
    return name


def folded(name: str) -> str:
    """Spell a name so that letter case and odd spaces do not matter."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def too_many_people() -> BadMessage:
    return BadMessage("too_many_people", f"a frame may have at most {limits.MAX_PEOPLE:,} rows")


def class_name(value: Any) -> str:
    """Spell a class so that 0, 0.0 and "0" agree, and so do "Person" and "person"."""
    return "" if value is None else folded(str(value)).removesuffix(".0")
