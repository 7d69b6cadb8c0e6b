"""What passes between the service and an engine, which may be in another process."""

from dataclasses import dataclass, field
from typing import Any

from streamact.analytics.history.store import Records
from streamact.analytics.tally import Tally
from streamact.config.site import Site
from streamact.core.budget import FULL, Budget
from streamact.core.message import Message
from streamact.core.stats import Stats
from streamact.io.mirror import EventMap


@dataclass(slots=True)
class Task:
    """What to do next for one feed, in the order of the fields."""

    feed: str
    first_seq: int  # where numbering carries on, should the feed need a new engine
    budget: Budget = FULL
    site: Site | None = None  # given only when it may be news
    messages: list[Message | bytes] = field(default_factory=list)  # large ones still encoded
    epochs: list[float] = field(default_factory=list)  # for each, the Unix time at which t was 0
    silence: float | None = None
    faults: dict[str, str] = field(default_factory=dict)  # details by label
    close: str | None = None
    stats: bool = False
    state: bool = False


@dataclass(slots=True)
class Result:
    feed: str
    new_engine: str | None = None  # where it runs, if one was made
    heard: bool = False  # a frame reached the engine
    silent: bool = False
    closed: bool = False
    events: list[EventMap] = field(default_factory=list)
    refusals: list[tuple[str, str]] = field(default_factory=list)  # cause, text
    notice: str | None = None
    records: Records | None = None
    t: float | None = None
    in_view: int = 0  # people
    stats: Stats | None = None
    counts: list[Tally] = field(default_factory=list)
    state: dict[str, Any] | None = None
    query_seconds: float = 0.0  # spent on those five
    failure: str | None = None  # why the engine is gone
    unfinished: int = 0  # messages that went with it
