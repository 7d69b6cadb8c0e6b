"""The `[feeds.NAME]` sections: what one tracker's numbers mean."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from streamact.config.validation.section import Name, Section
from streamact.core.arrays import Floats
from streamact.core.geometry.homography import MOST_PAIRS, facing_the_ground, fit_homography
from streamact.core.message import folded

Row = tuple[float, float, float]


class PointPair(Section):
    pixel: tuple[float, float]
    ground: tuple[float, float]


class FeedSettings(Section):
    homography: tuple[Row, Row, Row] | None = None
    """Maps a pixel (x, y, 1) to metres on the ground."""

    points: tuple[PointPair, ...] | None = Field(default=None, min_length=4, max_length=MOST_PAIRS)
    """Places known both in the picture and on the ground."""

    scale: float | None = Field(default=None, gt=0)
    """Metres per pixel, for a camera that looks straight down."""

    anchor: Literal["feet", "centre"] = "feet"
    """The point of a box that stands on the ground: the middle of its lower edge, or its centre."""

    people: tuple[str | int, ...] = ("person", "pedestrian", "people", "human", 0)
    """The classes that are people. COCO, which most detectors follow, numbers them 0."""

    classes: tuple[str | int, ...] | None = Field(default=None, min_length=1)
    """The classes to follow, if not just the people. "all" follows every class."""

    min_score: float | None = None
    """Rows with a lower score are skipped."""

    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    """The unit of the feed's `t`."""

    scene: Name | None = None
    """Feeds with one scene share a ground plane and a clock, and are followed as one."""

    fixed_ids: bool = False
    """An id always means the same person, as a badge's or a tag's does."""

    @model_validator(mode="after")
    def _has_one_usable_ground(self) -> Self:
        given = [key for key in ("homography", "points", "scale") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each map pixels to metres: keep one")
        self.ground()
        return self

    def ground(self) -> Floats | None:
        """Return the matrix that takes pixels to metres, if this feed has one."""
        if self.homography is not None:
            return facing_the_ground(np.array(self.homography))
        if self.points is not None:
            pixels = np.array([pair.pixel for pair in self.points])
            return fit_homography(pixels, np.array([pair.ground for pair in self.points]))
        if self.scale is not None:
            return np.diag([self.scale, self.scale, 1.0])
        return None


def settings_for(feeds: Mapping[str, FeedSettings], name: str) -> FeedSettings:
    """Return a feed's own section, or else `[feeds.default]`."""
    sections = {folded(key): section for key, section in feeds.items()}
    return (
        feeds.get(name) or sections.get(folded(name)) or sections.get("default") or FeedSettings()
    )
