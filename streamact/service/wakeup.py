"""Wakes the service's loop from another thread or a signal handler."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import zmq

from streamact.io.sockets import Context, open_socket


class Wakeup:
    """Like `threading.Event`, but the loop polls its `socket` beside those of the feeds."""

    def __init__(self, context: Context) -> None:
        self.socket = open_socket(context, zmq.PULL, "inproc://wakeup", bind=True)
        self._sender = open_socket(context, zmq.PUSH, "inproc://wakeup", linger=0)
        self._lock = threading.RLock()  # a ZeroMQ socket takes one thread at a time

    def set(self) -> None:
        with self._lock, suppress(zmq.ZMQError):  # it is set already, or the service has stopped
            self._sender.send(b"", zmq.NOBLOCK)

    def clear(self) -> None:
        while self.socket.poll(0):
            self.socket.recv()

    def close(self) -> None:
        with self._lock:
            self._sender.close()


class Requests:
    """What signals have asked for. The loop carries that out between two frames."""

    def __init__(self, wakeup: Wakeup) -> None:
        self.starting = True
        self.to_stop = self.to_reload = False
        self._wakeup = wakeup

    def stop(self, *signal_and_frame: object) -> None:
        self.to_stop = True
        self._wakeup.set()
        if self.starting:  # nothing is open yet, so there is no need to finish compiling
            raise SystemExit(0)

    def reload(self, *signal_and_frame: object) -> None:
        self.to_reload = True
        self._wakeup.set()


@contextmanager
def signal_requests(wakeup: Wakeup) -> Iterator[Requests]:
    requests = Requests(wakeup)
    handlers = {"SIGTERM": requests.stop, "SIGINT": requests.stop, "SIGHUP": requests.reload}
    known = [sign for sign in signal.Signals if sign.name in handlers]  # Windows has no SIGHUP
    before = {sign: signal.signal(sign, handlers[sign.name]) for sign in known}
    try:
        yield requests
    finally:
        for sign, handler in before.items():
            signal.signal(sign, handler)
