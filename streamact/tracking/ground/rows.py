"""The rows of a message that are to be followed, in seconds and metres."""

from typing import NamedTuple

from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.message import Ids, Message


class Rows(NamedTuple):
    """Its ids, positions and time may still be dirty."""

    t: float
    ids: Ids
    xy: Floats  # (n, 2), C-contiguous
    noise: Floats  # (n, 3) the covariance of each position's error that its box accounts for
    is_person: Bools  # (n,), or empty when all are
    kept: Ints | None  # which of the message's rows these are, or None if all
    message: Message
