"""The site file's keys for the page: the pictures under the scene, and the page's address."""

from collections.abc import Mapping
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, model_validator

from streamact.config.feeds import FeedSettings, settings_for
from streamact.config.validation.paths import SitePath
from streamact.config.validation.section import Section
from streamact.core.errors import Refusal

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".svg")


class Plan(Section):
    """A floor plan, or a still from a camera."""

    image: SitePath

    bounds: tuple[float, float, float, float] | None = None
    """The picture's left, bottom, right and top edges, in metres. A still has none."""

    feed: str | None = None
    """The feed or scene that it belongs to, if not all. For a still, the camera that took it."""

    @model_validator(mode="after")
    def _is_a_picture_with_an_area(self) -> Self:
        if self.image.suffix.lower() not in _SUFFIXES:
            raise ValueError(f"image must end in one of {', '.join(_SUFFIXES)}")
        if self.bounds and (self.bounds[0] == self.bounds[2] or self.bounds[1] == self.bounds[3]):
            raise ValueError("bounds have no area: write [left, bottom, right, top] in metres")
        return self

    def placement(self, feeds: Mapping[str, FeedSettings]) -> dict[str, Any]:
        """Return where the picture lies, for `/site`, or refuse one that cannot be shown."""
        if not self.image.is_file():
            raise Refusal(f"the plan {self.image} does not exist")
        if self.bounds:
            return {"feed": self.feed, "bounds": self.bounds, "homography": None}
        if (ground := settings_for(feeds, self.feed or "default").ground()) is None:
            raise Refusal(
                f"the plan {self.image.name} needs bounds = [left, bottom, right, top], "
                "or the feed of a calibrated camera"
            )
        return {"feed": self.feed, "bounds": None, "homography": ground.tolist()}


def _page_url(text: str) -> str:
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or any(map(str.isspace, text)):
        raise ValueError('write the page\'s address, such as "https://cameras.example.org/"')
    if url.query or url.fragment or url.username:
        raise ValueError("it is sent in messages, so it may have no token, query or password")
    return text


PageUrl = Annotated[str, AfterValidator(_page_url)]
