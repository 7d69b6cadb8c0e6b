"""Wakes the service's loop from another thread or a signal handler."""

import socket
from contextlib import suppress


class Bell:
    def __init__(self) -> None:
        self._ear, self._rope = socket.socketpair()
        self._ear.setblocking(False)
        self._rope.setblocking(False)

    def fileno(self) -> int:
        return self._ear.fileno()

    def ring(self) -> None:
        with suppress(OSError):  # it is already ringing, or the service has stopped
            self._rope.send(b"!")

    def hush(self) -> None:
        with suppress(BlockingIOError):
            self._ear.recv(4096)

    def close(self) -> None:
        self._ear.close()
        self._rope.close()
