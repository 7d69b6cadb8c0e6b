"""Times and numbers as a reader would say them."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from streamact.core.event import is_unix_time
from streamact.rules import wording

_LAST_DATE = 1e11  # the year 5138, well within what `datetime` holds
_DAY = 86400


@dataclass(frozen=True)
class Clock:
    """`epoch` is the Unix time at which a feed that counts from zero began, if that is known."""

    zone: tzinfo = UTC
    epoch: float | None = None

    def local(self, t: float) -> float:
        """Shift a date by its offset from UTC, so that hours and days start at round numbers."""
        t = t if is_date(t) else t + (self.epoch or 0)
        offset = datetime.fromtimestamp(t, self.zone).utcoffset() if is_date(t) else None
        return t + offset.total_seconds() if offset else t


def is_date(t: float) -> bool:
    return is_unix_time(t) and t < _LAST_DATE


def moment(local: float, step: float = 1, with_day: bool = False) -> str:
    """Name a time from `Clock.local`, no more finely than a `step` of so many seconds needs."""
    if not is_date(local):
        minutes, seconds = divmod(abs(round(local)), 60)
        hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
        return f"{'-' * (local < 0)}{hours}:{seconds:02}"
    time = datetime.fromtimestamp(local, UTC)
    day, hour = f"{time:%a} {time.day} {time:%b}", f"{time:%H:%M}" if step >= 60 else f"{time:%T}"
    return day if step >= _DAY else f"{day}, {hour}" if with_day else hour


def period(start: float, end: float, zone: tzinfo) -> str:
    if not (is_date(start) and is_date(end)):
        return f"A recording of {duration(end - start)}"
    step = 60 if end - start > 600 else 1
    first, last = (datetime.fromtimestamp(t, UTC) for t in (start, end))
    day = "" if first.date() == last.date() else f"{last:%A} {last.day} {last:%B %Y}, "
    since = f"{first:%A} {first.day} {first:%B %Y}, {moment(start, step)}"
    return f"{since} to {day}{moment(end, step)} ({datetime.fromtimestamp(start, zone):%Z})"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return "\N{EN DASH}"
    words = f"{round(seconds, 1):g} s" if seconds < 10 else wording.duration(seconds)
    return words.replace(" ", "\N{NO-BREAK SPACE}")


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 1 if value >= 1 else 2):g}"
