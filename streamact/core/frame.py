"""What goes into the engine."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from numpy.typing import ArrayLike

from streamact.core.arrays import AnyArray

TrackId = int | str


@dataclass(frozen=True, slots=True)
class Frame:
    """Everything that a tracker saw at one moment.

    `t` is in seconds on the feed's own clock. Each id has a row in `xy`, in metres on the ground,
    or in `boxes`, as left, top, right and bottom in pixels. The site file says what a feed's
    pixels, `classes` and `scores` mean. Without classes, `is_person` marks which rows are people
    (by default all): other objects get routes, but no gait, group or meeting. `feed` names the
    camera, for an engine that follows a scene of several.
    """

    t: float
    ids: Sequence[TrackId | None] | AnyArray = ()
    xy: ArrayLike = ()
    is_person: ArrayLike | None = None
    _: KW_ONLY
    boxes: ArrayLike | None = None
    classes: Sequence[str | int | None] | AnyArray | None = None
    scores: ArrayLike | None = None
    feed: str = "default"
