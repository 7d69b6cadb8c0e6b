"""One feed's frames that wait for its engine, and whether they keep piling up.

A long backlog alone is not overload. A sender that plays a file runs ahead of its own clock and
waits when the service stops reading, so it gets every frame at full effort. A live tracker cannot
wait: while its backlog keeps growing, the pressure rises.
"""

import math
from collections import deque
from dataclasses import dataclass

from streamact.core.message import Message
from streamact.service.overload.pace import Pace
from streamact.service.overload.policy import HOPELESS_SECONDS, THINNED_SECONDS, Governor, Pressure

ROOM_BYTES = 16 << 20
THINNED_ROOM = 16  # times as much, since the few frames that are left must not be lost too
CALM_SECONDS = 0.1
PRESSED_SECONDS = 0.5
SEVERE = 4  # times slower than the feed's own clock


@dataclass(slots=True)
class Room:
    """The memory that one endpoint's waiting frames share. A full endpoint is not read."""

    free: int = ROOM_BYTES
    full_at: float = -math.inf

    @property
    def crowded(self) -> bool:
        return self.free < ROOM_BYTES // 2


@dataclass(slots=True)
class Waiting:
    message: Message | bytes
    t: float  # finite, and in seconds
    arrived: float
    size: int
    room: Room
    charge: int = 0  # to the room


class Backlog:
    """Reads no clock: `now` and `arrived` are the caller's."""

    def __init__(self, highest: Pressure) -> None:
        self.governor = Governor(highest)
        self.dropped = 0
        self.taken_t = 0.0
        self._queue: deque[Waiting] = deque()
        self._pace = Pace()
        self._losing = False
        self._at_review = -math.inf, 0.0, 0  # the time, `taken_t` and the length
        self._offered = self._taken = 0  # bytes since the last review
        self._capacity = 0  # what was taken in the last review before frames were dropped

    def __len__(self) -> int:
        return len(self._queue)

    def lag(self, now: float) -> float:
        return now - self._queue[0].arrived if self._queue else 0.0

    def add(self, frame: Waiting, after_loss: bool = False) -> None:
        room = frame.room
        if not self._queue:
            self._pace.caught_up()
        self._pace.observe(frame.t, frame.arrived, room.full_at)
        if after_loss and room.crowded:  # the engine must know before it comes to the gap
            self._losing = True
            while self.governor.effort == 1:
                self.governor.press(frame.arrived, severe=True)
        self._offered += frame.size
        self._keep(frame)
        if room.free <= 0:
            room.full_at = frame.arrived

    def take(self, size: int) -> list[Waiting]:
        """Return the oldest frames, about `size` bytes of them."""
        taken, step = [], self.governor.frame_step
        while self._queue and size > 0:
            while len(self) > 1 and 0 <= self._queue[0].t - self.taken_t < step:
                self._drop()
            taken.append(frame := self._pop())
            self.taken_t = frame.t
            self._taken += frame.size
            size -= frame.size
        return taken

    def review(self, now: float) -> None:
        """Raise or lower the pressure. Called about twice a second."""
        governor, lag, (then, t, length) = self.governor, self.lag(now), self._at_review
        governor.observe(lag, now - then)
        if lag < CALM_SECONDS:
            self._losing = False
            governor.relax(now, lighter=self._offered <= self._capacity)
        elif self._losing or (lag > PRESSED_SECONDS and not self._pace.is_recording):
            growing = len(self) > length or self._queue[-1].room.crowded
            if growing or lag > HOPELESS_SECONDS:
                self._press(now, self._losing or SEVERE * abs(self.taken_t - t) < now - then)
        while governor.thinning and self.lag(now) > governor.hopeless:
            self._drop()
        self._at_review = now, self.taken_t, len(self)
        self._offered = self._taken = 0

    def _press(self, now: float, severe: bool) -> None:
        was_thinning = self.governor.thinning
        self.governor.press(now, severe)
        if self.governor.thinning and not was_thinning:
            self._capacity = self._taken
            for frame in [self._pop() for _ in range(len(self))]:
                self._keep(frame)

    def _keep(self, frame: Waiting) -> None:
        thinning = self.governor.thinning
        step = frame.t - (self._queue[-1].t if self._queue else self.taken_t)
        if thinning and 0 <= step < THINNED_SECONDS:
            self.dropped += 1
        else:
            frame.charge = frame.size // THINNED_ROOM if thinning else frame.size
            frame.room.free -= frame.charge
            self._queue.append(frame)

    def _drop(self) -> None:
        self._pop()
        self.dropped += 1

    def _pop(self) -> Waiting:
        frame = self._queue.popleft()
        frame.room.free += frame.charge
        return frame
