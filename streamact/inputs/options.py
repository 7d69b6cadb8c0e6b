"""What a user says about a source of tracks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamact.settings.feeds import FeedSettings
    from streamact.settings.site import Site


@dataclass(frozen=True)
class ReadOptions:
    """How to get messages out of a file or a live feed."""

    format: str = "table"
    fps: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the table's
    unit: str | None = None  # of positions: m, cm, mm or ft
    time_unit: str | None = None  # of numeric times: s, ms, us or ns
    image_size: tuple[int, int] | None = None  # for boxes given as shares of the picture


@dataclass(frozen=True)
class TrackOptions:
    """How to get frames out of a file."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    site: Site | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)  # of every feed's settings
    feed: str | None = None  # the name for rows that give none

    def feed_settings(self, feed: str) -> FeedSettings:
        from streamact.settings.feeds import settings_for

        settings = settings_for(self.site.feeds if self.site else {}, feed)
        return settings.model_copy(update=self.overrides)
