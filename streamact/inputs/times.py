"""Times that are written as text."""

import re
from datetime import UTC, datetime

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[T_ ]\s*(\d\d?):(.*?)\s*(?:UTC|GMT)?")
_DAY_FIRST = re.compile(r"(\d\d?)\.(\d\d?)\.(\d{4})")  # with dots, the day always comes first
_ELAPSED = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")


def parse_time(text: str) -> float | None:
    """Return the seconds of a date and time (UTC unless it says otherwise), or of [H:]MM:SS."""
    text = text.strip().upper()
    if elapsed := _ELAPSED.fullmatch(text):
        hours, minutes, seconds = elapsed.groups("0")
        return round(int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")), 9)
    if date := _DAY_FIRST.match(text):
        text = f"{date[3]}-{date[2]}-{date[1]}{text[date.end() :]}"
    if parts := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, rest = parts.groups()
        text = f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{rest.replace(' ', '')}"
    elif "T" not in text:
        return None  # a bare date is no frame's time
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
