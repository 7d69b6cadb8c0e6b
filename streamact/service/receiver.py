"""One endpoint on which frames arrive."""

from collections.abc import Iterator
from typing import Literal

import zmq
from zmq.utils.monitor import recv_monitor_message

from streamact.config.service import ServiceSettings
from streamact.core.limits import MAX_MESSAGE_BYTES
from streamact.io.sockets import Context, ServerKeys, bound_endpoint, open_socket
from streamact.service.envelope import EnvelopeReader, size_of
from streamact.service.overload.backlog import QUOTA_BYTES, Quota

# ZeroMQ hangs up on a peer that sends more than this. Below it, the message alone is refused.
HANG_UP_BYTES = 2 * MAX_MESSAGE_BYTES
RETRY_SECONDS = 0.4
_WATCHED = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED

Trouble = Literal["too_large", "mismatch"]


class Receiver:
    def __init__(
        self,
        context: Context,
        endpoint: str,
        settings: ServiceSettings,
        keys: ServerKeys | None,
        reader: EnvelopeReader,
    ) -> None:
        self.reader = reader
        self.quota = Quota()
        self.read_at = 0.0
        self.connection = endpoint, -1  # by which the last message came
        self.socket = open_socket(
            context,
            zmq.PULL if settings.pull else zmq.SUB,
            endpoint,
            bind=settings.bind,
            keys=keys,
            insecure=settings.insecure,
            maxmsgsize=HANG_UP_BYTES,
            rcvhwm=256,
            linger=0,
        )
        self.endpoint = bound_endpoint(self.socket) if settings.bind else endpoint
        self._monitor = None
        if not settings.bind:
            self._monitor = self.socket.get_monitor_socket(_WATCHED)
        self._shook_hands = False
        self._disconnected: tuple[float, Trouble] | None = None

    def read(self) -> Iterator[bytes]:
        """Yield what has arrived, but not so much that frames wait."""
        allowance = min(self.quota.free, QUOTA_BYTES // 4)
        while allowance > 0:
            try:
                part = self.socket.recv(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            if not part.more:
                payload = part.bytes
                self.connection = self.endpoint, part.get(zmq.SRCFD)
                allowance -= size_of(payload)
                yield payload

    def check_link(self, now: float) -> Trouble | None:
        """Say what went wrong with the connection, and connect again if ZeroMQ has given up.

        It does so silently, after an oversized message or a handshake that fails.
        """
        trouble: Trouble | None = None
        while self._monitor is not None and self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)["event"]
            self._disconnected = None
            if event == zmq.EVENT_DISCONNECTED:
                self._disconnected = now, "too_large" if self._shook_hands else "mismatch"
                trouble = trouble if self._shook_hands else "mismatch"
            self._shook_hands = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
        given_up = self._disconnected is not None and now > self._disconnected[0] + RETRY_SECONDS
        # Disconnecting discards whatever is still unread.
        if self._disconnected is not None and given_up and not self.socket.poll(0):
            trouble, self._disconnected = self._disconnected[1], None
            self.socket.disconnect(self.endpoint)
            self.socket.connect(self.endpoint)
        return trouble
