"""One feed's frames that wait for its engine, and what to give up when they keep piling up.

A long backlog alone is not overload. A sender that plays a file runs ahead of its own clock and
waits when the service stops reading, so it gets every frame at full effort. A live tracker cannot
wait: while its backlog keeps growing, the pressure rises.
"""

import math
import random
from collections import deque
from dataclasses import dataclass
from enum import IntEnum

from streamact.inputs.wire import Message
from streamact.service.pace import Pace

ROOM_BYTES = 16 << 20
CALM_SECONDS = 0.1
PRESSED_SECONDS = 0.5
HOPELESS_SECONDS = 5.0
# Thinning keeps a frame this often in the feed's own time, so that tracks survive it.
THINNED_SECONDS = 0.39
LONGEST_HOLD_SECONDS = 30.0


class Pressure(IntEnum):
    """Each level also gives up what those below it do."""

    NONE = 0
    NOTICED = 1  # one bad look changes nothing
    HALF_EFFORT = 2
    QUARTER_EFFORT = 3
    THIN = 4  # most frames are dropped
    FOCUS = 5  # and so are the people whom no rule is about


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


class Backlog:
    """Reads no clock: `now` and `arrived` are the caller's."""

    def __init__(self, highest: Pressure) -> None:
        self.pressure = Pressure.NONE
        self.dropped = 0
        self.taken_t = 0.0
        self._highest = highest
        self._queue: deque[Waiting] = deque()
        self._pace = Pace()
        self._losing = False
        self._length_at_review = 0
        self._offered = self._taken = 0  # bytes since the last review
        self._capacity = 0  # what was taken in the last review before frames were dropped
        self._hold = 1.0
        self._held_until = -math.inf

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def effort(self) -> float:
        if self.pressure >= Pressure.QUARTER_EFFORT:
            return 0.25
        return 0.5 if self.pressure == Pressure.HALF_EFFORT else 1.0

    def lag(self, now: float) -> float:
        return now - self._queue[0].arrived if self._queue else 0.0

    def add(self, frame: Waiting, after_loss: bool = False) -> None:
        room = frame.room
        if not self._queue:
            self._pace.caught_up()
        self._pace.observe(frame.t, frame.arrived, room.full_at)
        self._losing |= after_loss and room.crowded
        self._offered += frame.size
        self._keep(frame)
        if room.free <= 0:
            room.full_at = frame.arrived

    def take(self, size: int) -> list[Waiting]:
        """Return the oldest frames, about `size` bytes of them."""
        taken = []
        while self._queue and size > 0:
            taken.append(frame := self._pop())
            self.taken_t = frame.t
            self._taken += frame.size
            size -= frame.size
        return taken

    def review(self, now: float) -> None:
        """Raise or lower the pressure by one level. Called about twice a second."""
        lag = self.lag(now)
        if lag < CALM_SECONDS:
            self._relax(now)
        elif self._losing or (lag > PRESSED_SECONDS and not self._pace.is_recording):
            growing = len(self) > self._length_at_review or self._queue[-1].room.crowded
            if (growing or lag > HOPELESS_SECONDS) and self.pressure < self._highest:
                self._press(now)
        while self.pressure >= Pressure.THIN and self.lag(now) > HOPELESS_SECONDS:
            self._pop()
            self.dropped += 1
        self._length_at_review = len(self)
        self._offered = self._taken = 0

    def _press(self, now: float) -> None:
        self.pressure = Pressure(self.pressure + 1)
        if self.pressure == Pressure.THIN:
            self._capacity = self._taken
            for frame in [self._pop() for _ in range(len(self))]:
                self._keep(frame)
        if self.pressure >= Pressure.THIN:
            # Going back too soon loses frames, so it is tried ever less often, and not by all
            # feeds at once.
            self._hold = min(2 * self._hold, LONGEST_HOLD_SECONDS)
            self._held_until = now + self._hold * random.uniform(0.5, 1)

    def _relax(self, now: float) -> None:
        self._losing = False
        if now > self._held_until + LONGEST_HOLD_SECONDS:
            self._hold = 1.0
        held = now < self._held_until and self._offered > self._capacity
        if self.pressure < Pressure.THIN or not held:
            self.pressure = Pressure(max(self.pressure - 1, Pressure.NONE))

    def _keep(self, frame: Waiting) -> None:
        step = frame.t - (self._queue[-1].t if self._queue else self.taken_t)
        if self.pressure >= Pressure.THIN and 0 <= step < THINNED_SECONDS:
            self.dropped += 1
        else:
            frame.room.free -= frame.size
            self._queue.append(frame)

    def _pop(self) -> Waiting:
        frame = self._queue.popleft()
        frame.room.free += frame.size
        return frame
