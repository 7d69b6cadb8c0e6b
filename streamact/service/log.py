"""Logging that a flood of bad input can neither drown nor abuse."""

import logging
import time
from collections.abc import Callable

QUIET_SECONDS = 10.0
MAX_LINE = 400


class Repeats:
    """Logs each kind of trouble at once, and then at most once in QUIET_SECONDS."""

    def __init__(self, logger: logging.Logger, clock: Callable[[], float] = time.monotonic) -> None:
        self._logger = logger
        self._clock = clock
        self._kinds: dict[tuple[str, str], tuple[float, int]] = {}

    def warn(self, feed: str, cause: str, text: str, trace: str = "") -> None:
        now = self._clock()
        quiet_until, held = self._kinds.get((feed, cause), (now, 0))
        if now < quiet_until:
            self._kinds[feed, cause] = quiet_until, held + 1
            return
        self._kinds[feed, cause] = now + QUIET_SECONDS, 0
        self._logger.warning(
            "%s%s%s%s",
            f"feed {feed!r}: " if feed else "",
            printable(text[:MAX_LINE]),
            f" (and {held} more like it)" if held else "",
            f"\n{trace}" if trace else "",
        )


def printable(text: str) -> str:
    """Escape whatever would start a new line or command a terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("streamact").setLevel(logging.INFO)
