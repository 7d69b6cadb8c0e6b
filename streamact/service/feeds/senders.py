"""Tells a tracker that has restarted from a second tracker that sends under the same name.

Both begin with a frame that does not follow the one before. So such frames are held for a moment.
If the first sender carries on they were another's, and if it stays quiet they take its place.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from streamact.service.envelope import Envelope
from streamact.service.overload.backlog import Quota

HOLD_SECONDS = 0.5  # at least, and for a slow tracker three of its frames
HOLD_BYTES = 8 << 20
SAME_CLOCK_SECONDS = 2.0  # frames further apart may be on different clocks
# Two senders are reported once they have taken turns so often, with no long pause between turns.
TURNS, PAUSE_SECONDS = 3, 10.0
FRAMES_IN_A_TURN = 5  # where only the clock tells senders apart, rarer leaps are stray times


class Arrival(NamedTuple):
    envelope: Envelope
    t: float  # finite, and in seconds
    connection: Hashable
    quota: Quota


@dataclass(slots=True)
class _Sender:
    last: Arrival
    heard_at: float
    period: float = 0.0  # of the feed's own time, for each step of `seq`
    steady: bool = False  # no frame was missing before its last

    def fit(self, frame: Arrival) -> tuple[bool, bool, bool]:
        """Say whether a frame follows this sender's last, by connection, by `seq` and by time."""
        step, elapsed = self.step(frame), frame.t - self.last.t
        if step is None:
            numbered = frame.envelope.header.seq == self.last.envelope.header.seq
        else:  # frames that were lost took their time
            numbered = step == 1 or (step > 1 and (step - 2) * self.period < 2 * elapsed)
        same_clock = abs(elapsed) <= SAME_CLOCK_SECONDS
        return frame.connection == self.last.connection, numbered, same_clock

    def advance(self, frame: Arrival, now: float) -> None:
        self.steady = self.step(frame) in (1, None)
        if self.steady and 0 < frame.t - self.last.t < PAUSE_SECONDS:
            self.period = frame.t - self.last.t
        self.last, self.heard_at = frame, now

    def step(self, frame: Arrival) -> int | None:
        seq, before = frame.envelope.header.seq, self.last.envelope.header.seq
        return None if seq is None or before is None else seq - before


class Senders:
    """Lets through the frames of one sender at a time."""

    def __init__(self) -> None:
        self.rejected = 0
        self.swapped = False  # one of two trackers has stopped, and the other is followed now
        self._ours: _Sender | None = None
        self._other: _Sender | None = None
        self.held: list[Arrival] = []
        self._held_bytes = self._turns = self._since_leap = 0
        self._turn_at = -math.inf

    @property
    def patience(self) -> float:
        """How long the sender may be quiet and still be sending."""
        return max(HOLD_SECONDS, 3 * self._ours.period if self._ours else 0)

    def are_two(self, now: float) -> bool:
        return self._turns >= TURNS and now < self._turn_at + PAUSE_SECONDS

    def admit(self, frame: Arrival, now: float) -> list[Arrival]:
        """Return the frames that may go on to the engine."""
        if self._ours is None:
            self._ours = _Sender(frame, now)
        elif self._is_ours(self._ours, frame):
            self._since_leap += 1
            if frame.t < self._ours.last.t - SAME_CLOCK_SECONDS:
                # With no `seq` and one connection, the engine's clock picks the frames to believe.
                if self._since_leap <= FRAMES_IN_A_TURN:
                    self._note_turn(now)
                self._since_leap = 0
            if self.held:
                self.rejected += len(self._take_held())
                if self._other and self._other.steady:  # or they were only late or repeated
                    self._note_turn(now)
            self._ours.advance(frame, now)
        else:
            self._other = self._other or _Sender(frame, now)
            self._other.advance(frame, now)
            self.held.append(frame)
            self._held_bytes += frame.envelope.size
            return self.release(now)
        return [frame]

    def release(self, now: float) -> list[Arrival]:
        """Return the held frames, if the sender before them has gone."""
        if not self.held or self._ours is None:
            return []
        if now < self._ours.heard_at + self.patience and self._held_bytes < HOLD_BYTES:
            return []
        self.swapped, self._turns = self.are_two(now), 0
        self._ours, self._other = self._other, None
        return self._take_held()

    def _is_ours(self, ours: _Sender, frame: Arrival) -> bool:
        connected, numbered, _ = fit = ours.fit(frame)
        if self._other is not None and self._other.fit(frame) > fit:
            return False
        # A tracker that has connected anew is known by its `seq`.
        return numbered and (connected or ours.step(frame) == 1)

    def _note_turn(self, now: float) -> None:
        self._turns = self._turns + 1 if now < self._turn_at + PAUSE_SECONDS else 1
        self._turn_at = now

    def _take_held(self) -> list[Arrival]:
        held, self.held, self._held_bytes = self.held, [], 0
        return held
