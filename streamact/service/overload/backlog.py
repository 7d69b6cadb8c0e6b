"""One feed's frames that wait for its engine, and whether they keep piling up.

A long backlog alone is not overload. A sender that plays a file runs ahead of its own clock and
waits when the service stops reading, so it gets every frame at full effort. A live tracker cannot
wait: while its backlog keeps growing, the level rises.
"""

import math
from collections import deque
from dataclasses import dataclass

from streamact.core.message import Message
from streamact.service.overload.pace import Pace
from streamact.service.overload.policy import HOPELESS_SECONDS, THINNED_SECONDS, Level, Policy

QUOTA_BYTES = 16 << 20
THINNED_QUOTA = 16  # times as much, since the few frames that are left must not be lost too
CALM_SECONDS = 0.1
PRESSED_SECONDS = 0.5
SEVERE = 4  # times slower than the feed's own clock


@dataclass(slots=True)
class Quota:
    """The memory that one endpoint's waiting frames share. A full endpoint is not read."""

    free: int = QUOTA_BYTES
    full_at: float = -math.inf

    @property
    def crowded(self) -> bool:
        return self.free < QUOTA_BYTES // 2


@dataclass(slots=True)
class QueuedFrame:
    message: Message | bytes
    t: float  # finite, and in seconds
    arrived: float
    size: int
    quota: Quota
    charge: int = 0  # to the quota


class Backlog:
    """Reads no clock: `now` and `arrived` are the caller's."""

    def __init__(self, highest: Level) -> None:
        self.policy = Policy(highest)
        self.dropped = 0
        self.taken_t = 0.0
        self._queue: deque[QueuedFrame] = deque()
        self._pace = Pace()
        self._losing = False
        self._at_review = -math.inf, 0.0, 0  # the time, `taken_t` and the length
        self._offered = self._taken = 0  # bytes since the last review
        self._capacity = 0  # what was taken in the last review before frames were dropped

    def __len__(self) -> int:
        return len(self._queue)

    def lag(self, now: float) -> float:
        return now - self._queue[0].arrived if self._queue else 0.0

    def add(self, frame: QueuedFrame, after_loss: bool = False) -> None:
        quota = frame.quota
        if not self._queue:
            self._pace.caught_up()
        self._pace.observe(frame.t, frame.arrived, quota.full_at)
        if after_loss and quota.crowded:  # the engine must know before it comes to the gap
            self._losing = True
            while self.policy.effort == 1:
                self.policy.press(frame.arrived, severe=True)
        self._offered += frame.size
        self._keep(frame)
        if quota.free <= 0:
            quota.full_at = frame.arrived

    def take(self, size: int) -> list[QueuedFrame]:
        """Return the oldest frames, about `size` bytes of them."""
        taken, step = [], self.policy.frame_step
        while self._queue and size > 0:
            while len(self) > 1 and 0 <= self._queue[0].t - self.taken_t < step:
                self._drop()
            taken.append(frame := self._pop())
            self.taken_t = frame.t
            self._taken += frame.size
            size -= frame.size
        return taken

    def review(self, now: float) -> None:
        """Raise or lower the level. Called about twice a second."""
        policy, lag, (then, t, length) = self.policy, self.lag(now), self._at_review
        policy.observe(lag, now - then)
        if lag < CALM_SECONDS:
            self._losing = False
            policy.relax(now, lighter=self._offered <= self._capacity)
        elif self._losing or (lag > PRESSED_SECONDS and not self._pace.is_recording):
            growing = len(self) > length or self._queue[-1].quota.crowded
            if growing or lag > HOPELESS_SECONDS:
                self._press(now, self._losing or SEVERE * abs(self.taken_t - t) < now - then)
        while policy.thinning and self.lag(now) > policy.hopeless:
            self._drop()
        self._at_review = now, self.taken_t, len(self)
        self._offered = self._taken = 0

    def _press(self, now: float, severe: bool) -> None:
        was_thinning = self.policy.thinning
        self.policy.press(now, severe)
        if self.policy.thinning and not was_thinning:
            self._capacity = self._taken
            for frame in [self._pop() for _ in range(len(self))]:
                self._keep(frame)

    def _keep(self, frame: QueuedFrame) -> None:
        thinning = self.policy.thinning
        step = frame.t - (self._queue[-1].t if self._queue else self.taken_t)
        if thinning and 0 <= step < THINNED_SECONDS:
            self.dropped += 1
        else:
            frame.charge = frame.size // THINNED_QUOTA if thinning else frame.size
            frame.quota.free -= frame.charge
            self._queue.append(frame)

    def _drop(self) -> None:
        self._pop()
        self.dropped += 1

    def _pop(self) -> QueuedFrame:
        frame = self._queue.popleft()
        frame.quota.free += frame.charge
        return frame
