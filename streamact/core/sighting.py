"""A frame after tracking, in the form that the models and the rules read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.frame import TrackId

GONE = -1


@dataclass(slots=True, eq=False)
class Person:
    """Someone who is followed, or an object. Only `tracking` changes these fields, but the last."""

    name: str  # never used for anyone else in this feed and run
    id: TrackId  # the tracker's latest id for them, which only events need
    slot: int  # GONE once they have ended
    kind: str = ""  # the tracker's class in lower case, or empty if it gave none
    events: list[str] = field(default_factory=list)  # the ids of those open, kept by `EventLog`


class Sighting(NamedTuple):
    """People are known by slot: a small index that each holds from their birth to their end.

    Someone who is live and not in `slots` is hidden, which can last for several seconds. A slot in
    `ended` is not given out again in the same sighting.

    Who is who can take two seconds to settle. A handover (a, b) corrects it: the track that slot a
    has lately been following belongs to slot b. All of a sighting's handovers happen at once,
    before its positions. If a is also in `ended`, it was only b all along. If b is also in `born`,
    the track turned out to be someone new.
    """

    t: float  # seconds, never earlier than the sighting before
    slots: Ints  # (n,) those seen now, each once
    xy: Floats  # (n, 2) metres, finite and C-contiguous
    noise: Floats  # (n, 3) the covariance of each position's error: xx, xy and yy, in m²
    born: Ints  # those of `slots` that are seen for the first time
    ended: Ints  # those who have left
    handovers: Ints  # (k, 2)
    # The rest are indexed by slot, and their length is the number of slots, which only grows.
    # The entries of someone who has ended hold until the next sighting.
    people: list[Person]
    live: Bools
    is_person: Bools  # false for vehicles and other objects
    last_seen: Floats
    last_xy: Floats
