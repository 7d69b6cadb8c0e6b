"""Words for what is wrong with a site file. None repeats a value, which could be a secret."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_MOST_CHOICES = 20
_TABLES = ("zones", "lines", "rules", "sinks")
_PLAIN_WORDS = {
    "missing": "is missing",
    "model_type": "should be a table: a heading in brackets, with its keys below",
    "dict_type": "should be a table: a heading in brackets, with its keys below",
    "tuple_type": "should be a list in square brackets",
    "float_parsing": "should be a plain number with no unit, as in 1.5",
    "float_type": "should be a plain number with no quotes, as in 1.5",
    "string_type": "should be text in quotes",
}


def likely_fix(word: str, choices: Iterable[str]) -> str:
    """Suggest what was meant by a word that is not among the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    word = word.casefold()
    near = get_close_matches(word, by_folded, 1, 0.7) or [c for c in by_folded if word in c]
    if len(near) == 1:
        return f"did you mean {by_folded[near[0]]!r}?"
    names = list(by_folded.values())
    more = ", ..." if len(names) > _MOST_CHOICES else ""
    return f"choose from {', '.join(names[:_MOST_CHOICES])}{more}" if names else "none is defined"


def describe(error: ValidationError, document: dict[str, Any]) -> str:
    """Put the first mistake in one line: its key, then what is wrong with it."""
    first = error.errors(include_url=False)[0]
    key = _key(first["loc"], document)
    return f"{key}: {_complaint(first)}" if key else _complaint(first)


def _key(location: tuple[int | str, ...], document: dict[str, Any]) -> str:
    """Spell a location such as ("rules", 1, "zone") as `rules[2] ('loiter').zone`."""
    parts = [f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location]
    match location:
        case (str(section), int(index), *_) if section != "sinks":
            entries = document.get(section)
            entry = entries[index] if isinstance(entries, list) else None
            if isinstance(entry, dict) and isinstance(entry.get("name"), str):
                parts[1] += f" ({entry['name'][:40]!r})"
    return "".join(parts).removeprefix(".")


def _complaint(error: ErrorDetails) -> str:
    kind, location = error["type"], error["loc"]
    if kind == "tuple_type" and len(location) == 1 and location[0] in _TABLES:
        return f"head each entry with double brackets: [[{location[0]}]]"
    if {"polygon", "points"} & set(location[:3]) and location[0] in _TABLES and len(location) > 3:
        return "write each point as [x, y], in metres and with no quotes, as in [4, 1.5]"
    plain = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return _PLAIN_WORDS.get(kind, plain)
