"""Times that are written as text."""

import re
from datetime import UTC, datetime

from streamact.core.errors import Refusal

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_ELAPSED = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:[.,]\d+)?)")
_ISO = re.compile(r"\d{4}-\d\d-\d\dT\d\d:[\d:.]+(Z|[-+][\d:]+)?$")
_WRITTEN = re.compile(
    r"(\w{1,9})([-/. ])(\w{1,9})[-/., ]+(\d{1,4})(?:T|[_, ]+)"
    r"(\d\d?):([\d:.,]+) ?([AP]M)? ?(?:UTC|GMT)?(Z|[-+][\d:]+)?"
)


def parse_time(text: str) -> float | None:
    """Return the seconds of a date and time (UTC unless it says otherwise), or of [H:]MM:SS."""
    text = text.strip().upper()
    if elapsed := _ELAPSED.fullmatch(text):
        hours, minutes, seconds = elapsed.groups("0")
        return round(int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")), 9)
    if not _ISO.match(text) and (written := _WRITTEN.fullmatch(text)):
        hour, rest, half, zone = written.groups("")[4:]
        if half:
            hour = str(int(hour) % 12 + 12 * (half == "PM"))
        text = f"{_iso_date(*written.groups()[:4])}T{hour:0>2}:{rest}{zone}"
    elif "T" not in text:
        return None  # a bare date is no frame's time
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError, OverflowError:
        return None


def _iso_date(first: str, separator: str, second: str, third: str) -> str:
    def number(month: str) -> str:
        return str(_MONTHS.index(month[:3]) + 1) if month[:3] in _MONTHS else month

    if len(first) == 4 and first.isdecimal():
        year, month, day = first, second, third
    elif not first.isdecimal() or (second.isdecimal() and int(second) > 12):
        month, day, year = first, second, third
    elif not second.isdecimal() or separator == "." or int(first) > 12 or int(first) == int(second):
        day, month, year = first, second, third
    else:
        date = separator.join([first, second, third])
        raise Refusal(f"{date} may have the day or the month first: write dates as 2026-03-01")
    return f"{year}-{number(month):0>2}-{day:0>2}"
