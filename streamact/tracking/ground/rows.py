"""The rows of a message that are to be followed, in seconds and metres."""

from typing import NamedTuple

from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.message import Ids, Message, class_name


class Rows(NamedTuple):
    """Its ids, positions and time may still be dirty."""

    t: float
    ids: Ids
    xy: Floats  # (n, 2), C-contiguous
    noise: Floats  # (n, 3) the covariance of each position's error that its box accounts for
    boxes: Floats | None  # (n, 4) in pixels
    is_person: Bools  # (n,), or empty when all are
    kept: Ints | None  # which of the message's rows these are, or None if all
    message: Message

    def kind(self, row: int) -> str:
        """Return a row's class."""
        classes = self.message.classes
        return class_name(classes[row if self.kept is None else self.kept[row]]) if classes else ""

    def take(self, rows: Ints) -> Rows:
        ids = self.ids
        return Rows(
            self.t,
            [ids[row] for row in rows.tolist()] if isinstance(ids, list) else ids[rows],
            self.xy[rows],
            self.noise[rows],
            None if self.boxes is None else self.boxes[rows],
            self.is_person[rows] if len(self.is_person) else self.is_person,
            rows if self.kept is None else self.kept[rows],
            self.message,
        )
