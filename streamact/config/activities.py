"""The `[[activities]]` sections, with which a site adds to the grammar."""

import re
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from streamact.config.grammar import GAITS, GRAMMAR, Formation, Grammar, collective
from streamact.config.validation.mistakes import likely_fix
from streamact.config.validation.section import Section

MAX_ACTIVITIES = 16
USUAL_PEOPLE = {d.formation: d.min_people for d in GRAMMAR.values() if d.is_collective}


def _as_label(typed: str) -> str:
    label = "_".join(typed.upper().replace("-", " ").split())
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,31}", label):
        raise ValueError(f"{typed[:40]!r} is no label: use up to 32 letters A to Z, digits and _")
    return label


Label = Annotated[str, AfterValidator(_as_label)]


class ActivityEntry(Section):
    name: Label
    formation: Formation
    gaits: tuple[Label, ...] = Field(default=GAITS, min_length=1)
    """Most of its people must have one of these."""

    roles: tuple[Label, ...] = Field(default=("MEMBER",), min_length=1, max_length=2)
    """Of two, the first is for whoever is in front."""

    min_people: int | None = Field(default=None, ge=2)

    @field_validator("name")
    @classmethod
    def _is_new(cls, name: str) -> str:
        if name in GRAMMAR or name in GAITS:
            raise ValueError(f"{name} is built in: choose another name")
        return name

    @field_validator("gaits")
    @classmethod
    def _are_gaits(cls, gaits: tuple[str, ...]) -> tuple[str, ...]:
        for gait in gaits:
            if gait not in GAITS:
                raise ValueError(f"{gait} is no gait; {likely_fix(gait, GAITS)}")
        return gaits

    @model_validator(mode="after")
    def _has_a_front(self) -> Self:
        if len(self.roles) > 1 and self.formation not in ("file", "trail"):
            raise ValueError(f"nobody is in front in a {self.formation}, so give it one role")
        return self


def grammar_with(entries: Iterable[ActivityEntry]) -> Grammar:
    """Add a site's activities. Where several fit the same people, the last one names them."""
    added = {
        entry.name: collective(
            entry.formation,
            entry.roles,
            entry.min_people or USUAL_PEOPLE.get(entry.formation, 2),
            entry.gaits,
        )
        for entry in entries
    }
    return {**GRAMMAR, **added}
