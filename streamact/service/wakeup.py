"""Wakes the service's loop from another thread or a signal handler."""

import threading
from contextlib import suppress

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
