"""What a message for people says besides the alert itself: its time, and a link to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any
from urllib.parse import quote, urlencode

from streamact.core.event import is_unix_time

_DAY = 86_400  # A feed that is further ahead of the wall clock does not tell the date.


@dataclass(frozen=True)
class Wording:
    timezone: tzinfo | None  # None is this machine's
    page_url: str | None

    def time(self, event: Mapping[str, Any]) -> str:
        # A silent feed's clock stands still, so an alert about nobody goes by the wall clock.
        dated = event["members"] and is_unix_time(event["t"]) and event["t"] < event["time"] + _DAY
        seconds = event["t"] if dated else event["time"]
        moment = datetime.fromtimestamp(seconds).astimezone(self.timezone)
        return f"{moment:%H:%M:%S %Z} on {moment:%a} {moment.day} {moment:%b %Y}"

    def link(self, event: Mapping[str, Any]) -> str | None:
        if self.page_url is None:
            return None
        key = {field: event[field] for field in ("run", "feed", "id")}
        return f"{self.page_url.rstrip('/')}/#{urlencode(key, quote_via=quote, errors='replace')}"
