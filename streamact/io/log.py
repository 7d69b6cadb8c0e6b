"""Logging that a flood of bad input can neither drown nor abuse."""

import logging
import time
from collections.abc import Callable, Hashable

QUIET_SECONDS = 10.0
MAX_KINDS = 10_000  # a kind may hold a name from the input, and names can keep changing
MAX_LINE = 400  # characters, since a message may quote its input


class ThrottledLog:
    """Logs each kind of trouble at once, and then at most once in `quiet_seconds`."""

    def __init__(
        self,
        logger: logging.Logger,
        quiet_seconds: float = QUIET_SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._logger, self._quiet_seconds, self._clock = logger, quiet_seconds, clock
        self._kinds: dict[Hashable, tuple[float, int]] = {}  # quiet until when, and lines held

    def warn(self, kind: Hashable, text: str, trace: str = "") -> None:
        now = self._clock()
        quiet_until, held = self._kinds.get(kind, (now, 0))
        if now < quiet_until:
            self._kinds[kind] = quiet_until, held + 1
            return
        if len(self._kinds) > MAX_KINDS:
            self._kinds.clear()
        self._kinds[kind] = now + self._quiet_seconds, 0
        more = f" (and {held} more like it)" if held else ""
        self._logger.warning("%s%s%s", printable(text[:MAX_LINE]), more, trace and f"\n{trace}")


def printable(text: str) -> str:
    """Escape whatever would start a new line or command a terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("streamact").setLevel(logging.INFO)
