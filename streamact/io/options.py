"""What a user says about a source of tracks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamact.core.errors import Refusal

if TYPE_CHECKING:
    from streamact.config.feeds import FeedSettings
    from streamact.config.site import Site


@dataclass(frozen=True)
class ReadOptions:
    """How to get messages out of a file or a live feed."""

    format: str = "table"
    fps: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the table's
    unit: str | None = None  # of positions: m, cm, mm, ft, deg or px
    time_unit: str | None = None  # of numeric times: s, ms, us or ns
    image_size: tuple[int, int] | None = None  # for boxes given as shares of the picture
    vid_stride: int = 1  # frames of the video for each that the source counts

    def __post_init__(self) -> None:
        from streamact.core.message import METRES, SECONDS  # not at the top, for a quick --help

        for name, known in (("unit", (*METRES, "deg", "px")), ("time_unit", SECONDS)):
            if getattr(self, name) not in (None, *known):
                raise Refusal(f"{name} must be one of {', '.join(known)}")
        if not (self.fps is None or 0 < self.fps < math.inf) or self.vid_stride < 1:
            raise Refusal("fps and vid_stride must be positive")


@dataclass(frozen=True)
class TrackOptions:
    """How to get frames out of a file."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    site: Site | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)  # of every feed's settings
    feed: str | None = None  # the name for rows that give none

    def with_model(self, path: Path | None) -> TrackOptions:
        return replace(self, site=self.site.with_model(path)) if self.site else self

    def engine_site(self) -> Site:
        """Return the site with the overrides in every feed's settings."""
        from streamact.config.feeds import settings_for
        from streamact.config.site import Site

        site = self.site or Site()
        # The reader converts a unit of time that it is given, so the engine must not.
        overrides = {**self.overrides, **({"time_unit": "s"} if self.reading.time_unit else {})}
        if not overrides:
            return site
        feeds = {"default": settings_for(site.feeds, "default")} | site.feeds
        feeds = {name: own.model_copy(update=overrides) for name, own in feeds.items()}
        return site.model_copy(update={"feeds": feeds})

    def feed_settings(self, feed: str) -> FeedSettings:
        from streamact.config.feeds import settings_for

        return settings_for(self.engine_site().feeds, feed)
