"""A frame after cleaning, in the form that the models read."""

from typing import NamedTuple

from streamact.arrays import Bools, Floats, Ints
from streamact.frame import TrackId


class Sighting(NamedTuple):
    """Tracks are known by slot: a small index that a track holds from its birth to its end.

    A slot in `ended` is not given out again in the same sighting. A track that is neither seen
    nor ended is hidden for the moment.
    """

    t: float  # never earlier than the sighting before
    slots: Ints  # (n,) the tracks seen now, each once
    xy: Floats  # (n, 2) finite, C-contiguous
    born: Ints  # those of `slots` that are seen for the first time
    ended: Ints  # tracks that left, jumped or timed out before this frame
    # The rest are indexed by slot, and their length is the number of slots, which only grows.
    # An ended track's entries hold until the next sighting.
    ids: list[TrackId]
    is_person: Bools
    last_seen: Floats
    last_xy: Floats
