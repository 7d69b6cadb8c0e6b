"""What can be asked of history, whether in an address or on the command line."""

from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from streamact.config.validation.mistakes import likely_fix
from streamact.core.errors import Refusal

MAX_PAGE = 1000
_PAGE = r"^-?\d{1,18}(\.\d+)?(e-?\d{1,2})?(_\d{1,18})?$"  # a time, and for events a row


class Query(BaseModel):
    """Each field that is given narrows the answer. Times are Unix times."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    feed: str | None = None
    since: float | None = None
    until: float | None = None

    type: str | None = None
    label: str | None = None
    severity: str | None = None
    run: str | None = None
    id: str | None = None

    place: str | None = None
    measure: str | None = None
    interval: Annotated[float, Field(ge=60)] | None = None
    """Counts are merged into intervals of so many seconds."""

    limit: int = Field(default=100, ge=1, le=MAX_PAGE)
    page: Annotated[str, Field(pattern=_PAGE)] | None = None
    """The `next` of the page before."""

    @classmethod
    def parse(cls, given: dict[str, Any], zone: tzinfo | None = UTC) -> Self:
        """Read a user's words. A time with no offset is in `zone`, or with None the machine's."""
        fields = {key: value for key, value in given.items() if value not in (None, "")}
        for key in fields.keys() - cls.model_fields.keys():
            raise Refusal(f"unknown parameter {key[:40]!r}; {likely_fix(key, cls.model_fields)}")
        for key in fields.keys() & {"since", "until"}:
            fields[key] = _unix_time(key, fields[key], zone)
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            key, text = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"].lower()
            text = "give the `next` of an earlier answer" if key == "page" else text
            raise Refusal(f"{key}: {text}") from None


def _unix_time(key: str, text: str, zone: tzinfo | None) -> float:
    try:
        if text.replace(".", "", 1).removeprefix("-").isdecimal():
            return float(text)
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except ValueError, OverflowError:
        raise Refusal(
            f"{key}: {text[:40]!r} is not a time: give Unix seconds, or one like 2027-01-05T14:05"
        ) from None
