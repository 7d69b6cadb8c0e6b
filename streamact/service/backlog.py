"""One feed's frames that wait for its engine, and what to do when they keep piling up.

A long backlog alone is not overload. A sender that plays a file runs ahead of its own clock and
waits when the service stops reading, so it gets every frame at full effort. A live tracker cannot
wait: if its backlog keeps growing, the engine first spends less, and then skips frames.
"""

import math
from collections import deque
from dataclasses import dataclass

from streamact.inputs.wire import Message

ROOM_BYTES = 16 << 20
# The effort at each level of pressure. One bad look changes nothing; the last level drops frames.
EFFORTS = (1.0, 1.0, 0.5, 0.25, 0.25)
CALM_SECONDS = 0.1
PRESSED_SECONDS = 0.5
STALE_SECONDS = 1.0
HOPELESS_SECONDS = 5.0
# Dropping leaves no hole longer than this in the feed's own time, so that tracks survive it.
MAX_HOLE_SECONDS = 0.5
# A sender that has gained this much on the wall clock is playing a recording.
AHEAD_SECONDS = 1.0
# One that then keeps to its own pace for this long, though it could go faster, is live after all.
PACED_SECONDS = 10.0
# A tracker that stalled may catch up by this much and still count as live.
MAX_ARREARS_SECONDS = 10.0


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
    message: Message
    t: float  # finite, and in seconds
    arrived: float
    size: int
    room: Room


class Backlog:
    """Reads no clock: `now` and `arrived` are the caller's."""

    def __init__(self, may_drop: bool) -> None:
        self.dropped = 0
        self._may_drop = may_drop
        self._queue: deque[Waiting] = deque()
        self._newest: tuple[float, float] | None = None
        self.taken_t = 0.0
        self._arrears = 0.0
        self._ahead = 0.0
        self._losing = False
        self._level = 0
        self._length_at_review = 0

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def effort(self) -> float:
        return EFFORTS[self._level]

    def lag(self, now: float) -> float:
        return now - self._queue[0].arrived if self._queue else 0.0

    def add(self, frame: Waiting, after_loss: bool = False) -> None:
        self._follow_pace(frame)
        self._losing |= after_loss and frame.room.crowded
        frame.room.free -= frame.size
        if frame.room.free <= 0:
            frame.room.full_at = frame.arrived
        self._queue.append(frame)

    def take(self, now: float, size: int) -> list[Waiting]:
        """Return the oldest frames, about `size` bytes of them."""
        taken = []
        while self._queue and size > 0:
            frame = self._pop()
            if self._expendable(frame, now):
                self.dropped += 1
            else:
                self.taken_t = frame.t
                size -= frame.size
                taken.append(frame)
        return taken

    def review(self, now: float) -> None:
        """Raise or lower the pressure by one level. Called about twice a second."""
        lag = self.lag(now)
        if lag < CALM_SECONDS:
            self._level = max(self._level - 1, 0)
            self._losing = False
        elif lag > PRESSED_SECONDS and (self._losing or self._ahead < AHEAD_SECONDS):
            growing = len(self) > self._length_at_review or self._queue[-1].room.crowded
            self._level = min(self._level + (growing or lag > HOPELESS_SECONDS), len(EFFORTS) - 1)
        # Nothing is taken while a worker restarts, and other feeds need the endpoint's room.
        while self._shedding and self.lag(now) > HOPELESS_SECONDS:
            self._pop()
            self.dropped += 1
        self._length_at_review = len(self)

    @property
    def _shedding(self) -> bool:
        return self._may_drop and self._level == len(EFFORTS) - 1

    def _follow_pace(self, frame: Waiting) -> None:
        """Keep count of how far the sender has gained on the wall clock, or fallen behind it."""
        if not self._queue:
            self._ahead = 0.0
        if self._newest is None or frame.t < self._newest[0]:
            self._arrears = 0.0
        else:
            t, arrived = self._newest
            waited = frame.arrived - arrived
            arrears = self._arrears + waited - (frame.t - t)
            self._arrears = min(max(arrears, 0.0), MAX_ARREARS_SECONDS)
            # Capped, so that one stray time does not make a live tracker look like a recording.
            gain = min(max(-arrears, 0.0), AHEAD_SECONDS / 2)
            if frame.room.full_at < arrived:  # the wait was not of our making
                gain -= AHEAD_SECONDS * waited / PACED_SECONDS
            self._ahead = min(max(self._ahead + gain, 0.0), 2 * AHEAD_SECONDS)
        self._newest = frame.t, frame.arrived

    def _pop(self) -> Waiting:
        frame = self._queue.popleft()
        frame.room.free += frame.size
        return frame

    def _expendable(self, frame: Waiting, now: float) -> bool:
        if not self._shedding or not self._queue:
            return False
        waited = now - frame.arrived
        if waited > HOPELESS_SECONDS:
            return True
        hole = self._queue[0].t - self.taken_t
        return (waited > STALE_SECONDS or frame.room.crowded) and 0 <= hole <= MAX_HOLE_SECONDS
