"""Ctrl-C and SIGTERM, put off until a command can end what it has announced."""

import signal
from typing import Self


class Stop:
    """A signal interrupts at once, unless `is_patient`: then the first only sets `is_asked`."""

    def __init__(self, is_patient: bool = False) -> None:
        self.is_patient = is_patient
        self.is_asked = False

    def __enter__(self) -> Self:
        numbers = (signal.SIGINT, signal.SIGTERM)
        self._handlers = {number: signal.signal(number, self._ask) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _ask(self, *_: object) -> None:
        if self.is_asked or not self.is_patient:
            raise KeyboardInterrupt
        self.is_asked = True
