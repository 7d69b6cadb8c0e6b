"""An alert's `detail`: what is happening, in words for someone who has never read the rule."""

import math
from collections.abc import Sequence

from streamact.config.grammar import GAITS, phrase
from streamact.config.rules import COMPASS, PERSON, Rule
from streamact.core.message import NON_PERSON
from streamact.core.sighting import Person
from streamact.routes.model import UNUSUAL
from streamact.rules.open_events import Topic


class Wording:
    def __init__(self, rule: Rule, topic: Topic | None, area: float) -> None:
        self._rule, self._area = rule, area
        self._doing = _doing(rule, topic)
        circumstances = [
            rule.heading is not None and f"heading {COMPASS[round(rule.heading / 45) % 8]}",
            rule.near and f"within {rule.distance:g} m of {_any_of(rule.near, 'a ')}",
            rule.away_from and f"with no {_any_of(rule.away_from)} within {rule.distance:g} m",
            rule.zone and f"in {rule.zone}",
        ]
        self._circumstances = " ".join(str(words) for words in circumstances if words)

    def of(
        self,
        people: Sequence[Person],
        are_people: bool,
        speed: float = math.nan,
        wait: float | None = None,
        remark: str | None = None,
    ) -> str:
        rule = self._rule
        words = [self._doing, self._pace(speed), self._circumstances]
        words = [word for word in words if word] or ([] if rule.line else ["in view"])
        if rule.min_density:
            words.append(f"({len(people) / self._area:.1f} to a square metre)")
        if wait is not None:
            words.append(f"(the first has waited {duration(wait)})")
        if remark:
            words.append(f"({remark})")
        return " ".join([self._who(people, are_people), *words])

    def _who(self, people: Sequence[Person], are_people: bool) -> str:
        if are_people:
            return {0: "nobody", 1: "1 person"}.get(len(people), f"{len(people)} people")
        if not people:
            return f"no {_any_of(self._rule.classes)}"
        kinds = {person.kind for person in people}
        noun = _noun(kinds.pop()) if len(kinds) == 1 else "object"
        if len(people) > 1:
            noun += "es" if noun.endswith(("s", "x", "ch", "sh")) else "s"
        return f"{len(people)} {noun}"

    def _pace(self, speed: float) -> str:
        least, most = self._rule.min_speed, self._rule.max_speed
        if least is None and most is None:
            return ""
        if not math.isnan(speed):
            return f"at {speed:.1f} m/s"
        return f"at under {most:g} m/s" if least is None else f"at over {least:g} m/s"


def duration(seconds: float) -> str:
    """Name a time by its two largest units, as in "12 s", "3 min 57 s" or "2 h"."""
    parts, rest = [], round(seconds) if seconds < 3570 else round(seconds / 60) * 60
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        count, rest = divmod(rest, length)
        if count:
            parts.append(f"{count} {unit}")
    return " ".join(parts[:2]) or "0 s"


def _doing(rule: Rule, topic: Topic | None) -> str:
    match topic:
        case "activity", label:
            words = "about to meet" if rule.phase == "forming" else phrase(label)
            return words + " together" * bool(rule.group_size and label in GAITS)
        case "group", _:
            return "together"
        case "route", label:
            return "on an unusual route" if label == UNUSUAL else f"on route {label}"
    return ""


def _noun(kind: str) -> str:
    """A class can be a bare number, or missing."""
    if kind.isdecimal():
        return f"class {kind} object"
    return kind if kind and kind != NON_PERSON else "object"


def _any_of(classes: Sequence[str], article: str = "") -> str:
    nouns = " or ".join(PERSON if kind == PERSON else _noun(kind) for kind in classes)
    return ("an " if article and nouns[0] in "aeiou" else article) + nouns
