"""One engine's frames that wait for it, and whether they keep piling up.

A long backlog alone is not overload. A sender that plays a file runs ahead of its own clock and
waits when the service stops reading, so it gets every frame at full effort. A live tracker cannot
wait: while its backlog keeps growing, the policy gives up more and more.
"""

import math
from collections import deque
from dataclasses import dataclass, field

from streamact.core.message import Message
from streamact.service.overload.pace import Pace
from streamact.service.overload.policy import LONG_LAG_SECONDS, Policy

QUOTA_BYTES = 16 << 20
THINNED_QUOTA = 16  # times as much, since the few frames that are left must not be lost too
CALM_SECONDS = 0.1  # a shorter lag counts as none
PRESSED_SECONDS = 0.5  # a longer one may be overload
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
class Lane:
    """One camera's part of a backlog. Each camera of a scene is thinned by itself."""

    pace: Pace = field(default_factory=Pace)
    kept_t: float = -math.inf
    dropped: int = 0


@dataclass(slots=True)
class QueuedFrame:
    message: Message | bytes
    t: float  # finite, and in seconds
    arrived: float
    size: int
    quota: Quota
    lane: Lane
    charge: int = 0  # to the quota


class Backlog:
    """Keeps frames in the order of their arrival. It reads no clock: times are the caller's."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.taken_t = 0.0
        self._queue: deque[QueuedFrame] = deque()
        self._losing = False
        self._at_review = -math.inf, 0.0, 0  # the time, `taken_t` and the length
        self._offered = self._taken = 0  # bytes since the last review
        self._capacity = 0  # what was taken in the last review before frames were dropped

    def __len__(self) -> int:
        return len(self._queue)

    def lag(self, now: float) -> float:
        return now - self._queue[0].arrived if self._queue else 0.0

    def add(self, frame: QueuedFrame, after_loss: bool = False) -> None:
        quota, policy = frame.quota, self.policy
        if not self._queue:
            frame.lane.pace.caught_up()
        frame.lane.pace.observe(frame.t, frame.arrived, quota.full_at)
        if after_loss and quota.crowded:  # the engine must know before it comes to the gap
            self._losing = True
            while policy.budget.effort == 1:
                policy.press(frame.arrived, severe=True)
        if after_loss and policy.budget.effort < 1:
            policy.note_gap(frame.arrived)
        self._offered += frame.size
        self._keep(frame)
        if quota.free <= 0:
            quota.full_at = frame.arrived

    def take(self, size: int) -> list[QueuedFrame]:
        """Return the oldest frames, about `size` bytes of them."""
        taken = []
        while self._queue and size > 0:
            taken.append(frame := self._pop())
            self.taken_t = frame.t
            self._taken += frame.size
            size -= frame.size
        return taken

    def review(self, now: float) -> None:
        """Tell the policy how things stand. Called about twice a second."""
        policy, lag, (then, t, length) = self.policy, self.lag(now), self._at_review
        spacing = policy.spacing
        policy.forget_gap(now, caught_up=not self._queue and self.taken_t != t)
        if lag < CALM_SECONDS:
            self._losing = False
            policy.relax(now, lighter=self._offered <= self._capacity)
        elif self._losing or (lag > PRESSED_SECONDS and not self._queue[-1].lane.pace.is_recording):
            growing = len(self) > length or self._queue[-1].quota.crowded
            if growing or lag > LONG_LAG_SECONDS:
                policy.press(now, self._losing or SEVERE * abs(self.taken_t - t) < now - then)
        policy.judge(now, lag, len(self))
        if policy.spacing > spacing:
            self._capacity = self._capacity if spacing else self._taken
            self._thin()
        while policy.thinning and self.lag(now) > policy.max_lag:
            self._pop().lane.dropped += 1
            policy.note_gap(now)
        self._at_review = now, self.taken_t, len(self)
        self._offered = self._taken = 0

    def _thin(self) -> None:
        frames = [self._pop() for _ in range(len(self))]
        for frame in frames:
            frame.lane.kept_t = -math.inf
        for frame in frames:
            self._keep(frame)

    def _keep(self, frame: QueuedFrame) -> None:
        if 0 <= frame.t - frame.lane.kept_t < self.policy.spacing:
            frame.lane.dropped += 1
        else:
            frame.lane.kept_t = frame.t
            frame.charge = frame.size // THINNED_QUOTA if self.policy.thinning else frame.size
            frame.quota.free -= frame.charge
            self._queue.append(frame)

    def _pop(self) -> QueuedFrame:
        frame = self._queue.popleft()
        frame.quota.free += frame.charge
        return frame
