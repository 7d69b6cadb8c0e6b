"""What all sections of the site file have in common."""

from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator

from streamact.config.validation.mistakes import likely_fix
from streamact.core.limits import MAX_FEED_NAME_LENGTH


def _as_text(name: object) -> object:
    return str(name) if type(name) is int else name


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_FEED_NAME_LENGTH),
    BeforeValidator(_as_text),
]


class Section(BaseModel):
    """Immutable, and strict about unknown keys, since a misspelt key must not pass silently.

    Keys and fixed words may be typed in any letter case, with a hyphen or space for `_`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _as_spelt_here(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        spelt = {}
        for typed, value in given.items():
            key = _folded(str(typed))
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key[:40]!r}; {likely_fix(key, cls.model_fields)}")
            if key in spelt:
                raise ValueError(f"{key} is given twice: remove one")
            kind = cls.model_fields[key].annotation
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                raise ValueError(f"{key} is not a matter of true or false")
            spelt[key] = _words(kind).get(_folded(value), value) if type(value) is str else value
        return spelt


def _folded(word: str) -> str:
    return "_".join(word.lower().replace("-", " ").split())


def _words(kind: Any) -> dict[str, str]:
    """Return the fixed words that a field takes, by their folded form."""
    return {
        _folded(word): word
        for option in (kind, *get_args(kind))
        if get_origin(option) is Literal
        for word in get_args(option)
    }
