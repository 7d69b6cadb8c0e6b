"""Sends frames from a tracker's own process. It imports neither numba nor scipy."""

import math
import weakref
from collections import Counter
from dataclasses import replace
from typing import Any, Self

import zmq

from streamact.core.message import Message, check_count, check_feed
from streamact.io.sockets import ClientKeys, Context, Socket, bound_endpoint, open_socket
from streamact.io.wire import encode
from streamact.tracking.adapters import message_of

__all__ = ["ClientKeys", "Sender"]

_QUEUED_FRAMES = 1000
_POLL_MS = 200  # short, so that Ctrl-C is seen while waiting


class Sender:
    """Publishes a tracker's frames to `streamact serve`.

        sender = Sender("tcp://127.0.0.1:5555", feed="gate")
        sender.send(detections, t=seconds)

    `send` never waits: a frame that no engine can take is dropped, and the engine counts the gap
    in `seq`. With `lossless`, it waits instead, which suits a file but not a camera.

    The sender binds and the engine connects, unless `bind` is false. `push` uses PUSH/PULL in
    place of PUB/SUB. To listen beyond this machine it needs `keys`, or else `insecure`.
    """

    def __init__(
        self,
        endpoint: str,
        feed: str = "default",
        *,
        bind: bool = True,
        push: bool = False,
        lossless: bool = False,
        keys: ClientKeys | None = None,
        insecure: bool = False,
    ) -> None:
        self.feed = check_feed(feed)
        self._push, self._lossless = push, lossless
        self._subscriptions = 0
        self._seq: Counter[str] = Counter()
        options: dict[str, Any] = {"sndhwm": _QUEUED_FRAMES}
        if lossless:
            options |= {"immediate": 1} if push else {"xpub_nodrop": 1}
        context: Context = zmq.Context()
        kind = zmq.PUSH if push else zmq.XPUB
        self._socket = open_socket(
            context, kind, endpoint, bind=bind, keys=keys, insecure=insecure, **options
        )
        self._release = weakref.finalize(self, _release, self._socket)
        self.endpoint = bound_endpoint(self._socket) if bind else endpoint

    def send(self, tracked: Any, t: float | None = None) -> bool:
        """Send one frame, and return whether it was queued for an engine.

        `tracked` is a supervision `Detections`, an Ultralytics `Results`, or a `Frame`. The first
        two have no clock, so they need `t`: when the picture was taken, in seconds.
        """
        message = tracked if isinstance(tracked, Message) else message_of(tracked, t)
        check_count(len(message.ids))
        feed = self.feed if message.feed == "default" else message.feed
        payload = encode(replace(message, feed=feed, seq=self._seq[feed]))
        self._seq[feed] += 1
        while True:
            if self._lossless:
                self.wait()
            if self._has_listener():
                try:
                    self._socket.send(payload, zmq.NOBLOCK)
                    return True
                except zmq.Again:
                    pass
            if not self._lossless:
                return False
            self._socket.poll(1)  # an XPUB does not say when it has room again

    def wait(self, seconds: float = math.inf) -> bool:
        """Wait for an engine to listen, and return whether one does."""
        while not (ready := self._is_ready()) and seconds > 0:
            self._socket.poll(int(min(seconds * 1000, _POLL_MS)), self._ready_event)
            seconds -= _POLL_MS / 1000
        return ready

    def close(self) -> None:
        """Stop, after a second at most to deliver what is queued; if `lossless`, however long."""
        if self._lossless and not self._socket.closed:
            self._socket.linger = -1
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._release() if failure else self.close()

    @property
    def _ready_event(self) -> int:
        return zmq.POLLOUT if self._push else zmq.POLLIN

    def _is_ready(self) -> bool:
        return bool(self._socket.poll(0, zmq.POLLOUT)) if self._push else self._has_listener()

    def _has_listener(self) -> bool:
        if self._push:
            return True  # without one, PUSH refuses the frame itself
        # An XPUB reports a topic's first subscriber with a 1, and the last to leave with a 0.
        while self._socket.poll(0):
            report = self._socket.recv()
            self._subscriptions += (report == b"\x01") - (report == b"\x00")
        return self._subscriptions > 0


def _release(socket: Socket) -> None:
    socket.close()
    socket.context.term()
