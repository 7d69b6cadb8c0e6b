"""Times that are written as text."""

import re
from datetime import UTC, datetime, time, tzinfo

from dateutil import parser

from streamact.core.errors import Refusal

_ELAPSED = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:[.,]\d+)?)")
# The standard library reads these about a hundred times as fast as dateutil.
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T _]\d\d[\d:.,]+(Z|[-+][\d:]+)?")
# dateutil would fill in a missing date from today, and guess at a zone such as CST.
_WRITTEN = re.compile(r"(?=.*\d{4}.*:)(\w+[-/., ]+){2}\d+[T, ]+\d+:[\d:.,]+ ?([AP]M)? ?[-+\d:Z]*")


def parse_time(text: str, zone: tzinfo = UTC) -> float | None:
    """Return the seconds of a date and time (in `zone` if it has none), or of [H:]MM:SS."""
    text = text.strip().upper()
    if elapsed := _ELAPSED.fullmatch(text):
        hours, minutes, seconds = elapsed.groups("0")
        return round(int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")), 9)
    try:
        if _ISO.fullmatch(text):
            moment = datetime.fromisoformat(text)
        elif _WRITTEN.fullmatch(text := re.sub("UTC|GMT", "", text[:80]).replace("_", " ")):
            moment = parser.parse(text, dayfirst=bool(re.match(r"\d\d?\.", text)))
        else:
            return None
        epoch = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except ValueError, OverflowError:
        return None
    if re.match(r"\d\d?[-/ ]\d", text) and moment != parser.parse(text, dayfirst=True):
        raise Refusal(f"{text} may have the day or the month first: write dates as 2026-03-01")
    return epoch


def start_epoch(given: datetime | str, zone: tzinfo | None) -> float:
    """Return the Unix time of a date and time, or of a time of day today."""
    text, zone = str(given).strip(), zone or UTC
    if re.fullmatch(r"([01]?\d|2[0-3])(:[0-5]\d){1,2}", text):
        of_day = time.fromisoformat(text if text[2] == ":" else f"0{text}")
        return datetime.combine(datetime.now(zone), of_day, zone).timestamp()
    if _ELAPSED.fullmatch(text) or (epoch := parse_time(text, zone)) is None:
        raise Refusal(f"{text[:40]!r} is no start time: give one like 2026-03-01T22:00, or 22:00")
    return epoch
