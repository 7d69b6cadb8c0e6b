"""The way from trackers' messages to sightings, for the live engine and for hindsight alike."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

from streamact.config.feeds import FeedSettings, settings_for
from streamact.config.site import Site
from streamact.core.arrays import Ints
from streamact.core.frame import Frame
from streamact.core.message import Message, folded
from streamact.core.sighting import Sighting
from streamact.core.stats import Stats
from streamact.tracking.adapters import message_of
from streamact.tracking.camera import Camera
from streamact.tracking.clock import Taken
from streamact.tracking.scene.scene import Scene


class Step(NamedTuple):
    """A sighting, with the slot of each row in the messages that it comes from."""

    sighting: Sighting
    after_reset: bool
    rows: list[tuple[Message, Ints]]
    notice: str | None  # a doubt about the feed's settings


def tracking_for(site: Site, feed: str, stats: Stats, prefix: str = "p") -> Camera | Scene:
    """Return what follows a feed, or a scene of several. People are named `prefix` and a number."""
    numbers = count(1)

    def next_name() -> str:
        return f"{prefix}{next(numbers)}"

    shared = settings_for(site.feeds, "default").scene
    if site.cameras_of(feed) or (shared and folded(shared) == folded(feed)):
        return Scene(site, feed, stats, next_name)
    return Camera(site, feed, stats, next_name)


def follow(frames: Iterable[Any], site: Site, feed: str = "default") -> Iterator[Step]:
    """Follow a whole feed as the engine does. Each step is valid until the next."""
    tracking = tracking_for(site, feed, Stats())
    unreported: list[Message] = []
    after_reset = False

    def believed() -> Iterator[Taken]:
        for frame in frames:
            yield from tracking.admit(message_of(frame))
        yield from tracking.flush()

    for taken in believed():
        if taken.after_reset:
            after_reset, unreported = True, []
        message = taken.rows.message
        unreported += message.parts or [message]
        if sighting := tracking.see(taken):
            rows = [(message, tracking.slots_of(message)) for message in unreported]
            yield Step(sighting, after_reset, rows, tracking.take_notice())
            after_reset, unreported = False, []
            tracking.people.renamed.clear()


def sightings(
    frames: Iterable[Any], site: Site | None = None, feed: str = "default"
) -> Iterator[Sighting]:
    return (step.sighting for step in follow(frames, site or Site(), feed))


def warm_up_tracking(scenes: bool) -> None:
    """Compile the kernels that only boxes and scenes need."""
    site = Site(feeds={"camera": FeedSettings(scale=1, scene="camera" if scenes else None)})
    list(follow([Frame(0.0, [1], boxes=[[0, 0, 1, 2]], feed="camera")], site, "camera"))
