"""A rule's `hours` and `days`, and the site's `timezone`."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator

from streamact.config.validation.mistakes import likely_fix

_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = 24 * 60  # minutes
_DASH = r"\s*(?:[-\N{EN DASH}\N{EM DASH}]|\bto\b)\s*"
_TIME = r"([01]?[0-9]|2[0-3]|24(?=[:.]00))[:.]([0-5][0-9])"


class Schedule:
    """Times of the week on a wall clock, so summer time needs no care."""

    def __init__(self, hours: Sequence[str], days: Sequence[str]) -> None:
        spans = [_span(text) for text in hours] or [(0, _DAY)]
        weekdays = {day for text in days for day in _weekdays(text)} or range(7)
        self._spans = [(day * _DAY + start, length) for day in weekdays for start, length in spans]

    def includes(self, local: datetime) -> bool:
        minute = local.weekday() * _DAY + local.hour * 60 + local.minute
        return any((minute - start) % (7 * _DAY) < length for start, length in self._spans)


def _span(text: str) -> tuple[int, int]:
    """Return the minute of the day at which a span starts, and its length."""
    if not (match := re.fullmatch(_TIME + _DASH + _TIME, text)):
        raise ValueError('write hours by the 24-hour clock, as in "22:00-06:00"')
    start, end = (int(match[group]) * 60 + int(match[group + 1]) for group in (1, 3))
    if start == end:
        raise ValueError("these hours start and end at once: leave them out for the whole day")
    return start, (end - start) % _DAY or _DAY


def _weekdays(text: str) -> list[int]:
    ends = [
        [day for day, name in enumerate(_DAY_NAMES) if len(word) > 1 and name.startswith(word)]
        for word in re.split(_DASH, text.casefold())
    ]
    match ends:
        case [[day]]:
            return [day]
        case [[first], [last]]:
            return [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    raise ValueError('write days in English, as in "Mon-Fri" or ["Sat", "Sun"]')


def _listed(given: object) -> object:
    """Take a list, or one text with commas between its entries."""
    if given in ([], ""):
        raise ValueError("is empty: leave it out for all the time")
    texts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError('should be text in quotes, as in "22:00-06:00" or "Mon-Fri"')
    return [entry.strip() for text in texts for entry in str(text).split(",")]


def _checked_hours(hours: tuple[str, ...]) -> tuple[str, ...]:
    Schedule(hours, ())
    return hours


def _checked_days(days: tuple[str, ...]) -> tuple[str, ...]:
    Schedule((), days)
    return days


def _known_zone(given: object) -> object:
    if not isinstance(given, str):
        return given
    names = {name.casefold(): name for name in sorted(available_timezones())}
    if name := names.get("_".join(given.casefold().split())):
        return name
    fix = likely_fix(given, names.values())
    fix = fix if fix.endswith("?") else 'name a region and a city, as in "Europe/Berlin"'
    raise ValueError(f"is not a known time zone; {fix}")


Hours = Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_checked_hours)]
Days = Annotated[tuple[str, ...], BeforeValidator(_listed), AfterValidator(_checked_days)]
TimeZone = Annotated[ZoneInfo, BeforeValidator(_known_zone)]
