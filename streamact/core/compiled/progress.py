"""Logs how the first run's compilation is getting on, since that takes most of a minute."""

import logging
import time

from numba.core import event

_QUIET_SECONDS = 3.0

log = logging.getLogger("streamact.compiling")


class _Progress(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._began = self._said = 0.0

    def on_start(self, compiling: event.Event) -> None:
        module, now = compiling.data["dispatcher"].py_func.__module__, time.monotonic()
        if not module.startswith("streamact."):
            return
        if not self._began:
            self._began = self._said = now
            log.info("compiling the engine, which takes about 45 s the first time")
        elif now - self._said > _QUIET_SECONDS:
            self._said = now
            log.info("compiling %s, %.0f s in", module.split(".")[1], now - self._began)

    def on_end(self, compiling: event.Event) -> None:
        pass


def log_progress() -> None:
    event.register("numba:compile", _Progress())
