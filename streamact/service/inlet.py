"""One endpoint on which frames arrive."""

from collections.abc import Iterator

import zmq
from zmq.utils.monitor import recv_monitor_message

from streamact.inputs.live import Decoder
from streamact.limits import MAX_MESSAGE_BYTES
from streamact.service.backlog import ROOM_BYTES, Room
from streamact.settings.service import ServiceSettings
from streamact.sockets import Context, ServerKeys, bound_endpoint, open_socket

# ZeroMQ hangs up on a peer that sends more than this. Below it, the message alone is refused.
HANG_UP_BYTES = 2 * MAX_MESSAGE_BYTES
MESSAGE_OVERHEAD_BYTES = 2048
RETRY_SECONDS = 0.4


class Inlet:
    def __init__(
        self,
        context: Context,
        endpoint: str,
        settings: ServiceSettings,
        keys: ServerKeys | None,
        decoder: Decoder,
    ) -> None:
        self.decoder = decoder
        self.room = Room()
        self.read_at = 0.0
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
            watched = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
            self._monitor = self.socket.get_monitor_socket(watched)
        self._cut_off_at: float | None = None

    def read(self) -> Iterator[tuple[bytes, int]]:
        """Yield what has arrived and the room that it takes, but not so much that frames wait."""
        allowance = min(self.room.free, ROOM_BYTES // 4)
        while allowance > 0:
            try:
                part = self.socket.recv(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            if not part.more:
                size = len(part) + MESSAGE_OVERHEAD_BYTES
                allowance -= size
                yield part.bytes, size

    def revive(self, now: float) -> bool:
        """Connect again if ZeroMQ has given up, as it silently does after an oversized message."""
        while self._monitor is not None and self._monitor.poll(0):
            lost = recv_monitor_message(self._monitor)["event"] == zmq.EVENT_DISCONNECTED
            self._cut_off_at = now if lost else None
        if self._cut_off_at is None or now < self._cut_off_at + RETRY_SECONDS:
            return False
        if self.socket.poll(0):  # disconnecting would discard these
            return False
        self._cut_off_at = None
        self.socket.disconnect(self.endpoint)
        self.socket.connect(self.endpoint)
        return True
