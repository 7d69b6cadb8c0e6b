"""What goes into the engine."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from streamact.arrays import AnyArray

TrackId = int | str


@dataclass(frozen=True, slots=True)
class Frame:
    """Everything that a tracker saw at one moment.

    `t` is in seconds on the feed's own clock, and `xy` has one row of ground-plane metres for
    each id. `is_person` marks which rows are people (by default all): other objects get routes,
    but no gait, group or meeting.
    """

    t: float
    ids: Sequence[TrackId | None] | AnyArray = ()
    xy: ArrayLike = ()
    is_person: ArrayLike | None = None
