"""Tells a recording, which can wait for the engine, from a live tracker, which cannot."""

# A sender that has gained this much on the wall clock is playing a recording.
AHEAD_SECONDS = 1.0
# One that then keeps to its own pace for this long, though it could go faster, is live after all.
PACED_SECONDS = 10.0
# A tracker that stalled may catch up by this much and still count as live.
MAX_ARREARS_SECONDS = 10.0


class Pace:
    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None
        self._arrears = 0.0
        self._ahead = 0.0

    @property
    def is_recording(self) -> bool:
        return self._ahead >= AHEAD_SECONDS

    def caught_up(self) -> None:
        """The engine has taken every frame, so what the sender gained no longer waits."""
        self._ahead = 0.0

    def observe(self, t: float, arrived: float, blocked_at: float) -> None:
        """Take a frame's own time, when it was read, and when reading last had to stop."""
        last, self._last = self._last, (t, arrived)
        if last is None or t < last[0]:
            self._arrears = 0.0
            return
        last_t, last_arrived = last
        waited = arrived - last_arrived
        arrears = self._arrears + waited - (t - last_t)
        self._arrears = min(max(arrears, 0.0), MAX_ARREARS_SECONDS)
        # Capped, so that one stray time does not make a live tracker look like a recording.
        gain = min(max(-arrears, 0.0), AHEAD_SECONDS / 2)
        if blocked_at < last_arrived:  # the wait was the sender's own
            gain -= AHEAD_SECONDS * waited / PACED_SECONDS
        self._ahead = min(max(self._ahead + gain, 0.0), 2 * AHEAD_SECONDS)
