"""Times that are written as text."""

import re
from datetime import UTC, datetime

from dateutil import parser

from streamact.core.errors import Refusal

_ELAPSED = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:[.,]\d+)?)")
# The standard library reads these about a hundred times as fast as dateutil.
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T _]\d\d[\d:.,]+(Z|[-+][\d:]+)?")
# dateutil would fill in a missing date from today, and guess at a zone such as CST.
_WRITTEN = re.compile(r"(?=.*\d{4}.*:)(\w+[-/., ]+){2}\d+[T, ]+\d+:[\d:.,]+ ?([AP]M)? ?[-+\d:Z]*")


def parse_time(text: str) -> float | None:
    """Return the seconds of a date and time (UTC unless it says otherwise), or of [H:]MM:SS."""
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
        epoch = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError, OverflowError:
        return None
    if re.match(r"\d\d?[-/ ]\d", text) and moment != parser.parse(text, dayfirst=True):
        raise Refusal(f"{text} may have the day or the month first: write dates as 2026-03-01")
    return epoch
