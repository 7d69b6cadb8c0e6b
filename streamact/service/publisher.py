"""Where events go. None of the ways out can make the engine wait."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable

import msgpack
import zmq

from streamact.analytics.history.writer import HistoryWriter
from streamact.io.mirror import EventMap
from streamact.io.sockets import Socket

# Enough for the burst of ends from a large crowd; a subscriber further behind sees a gap in `seq`.
SUBSCRIBER_QUEUE = 100_000
_MORE = int(zmq.SNDMORE)


class Publisher:
    def __init__(
        self, socket: Socket, run: str, alert: Callable[[EventMap], None], history: HistoryWriter
    ) -> None:
        self.run, self.history = run, history
        self.published: dict[str, Counter[str]] = defaultdict(Counter)  # by feed and type
        # Replaced whole by the HTTP thread, so that no lock is needed to go through it.
        self.browsers: tuple[deque[EventMap], ...] = ()
        self._socket = socket
        self._alert = alert
        self._pack = msgpack.Packer().pack

    def publish(self, events: list[EventMap]) -> None:
        now = time.time()
        send = self._socket.send
        for event in events:
            event["run"], event["time"] = self.run, now
            feed, kind = event["feed"], event["type"]
            if kind == "alert":  # on disk first, so that no subscriber knows of one that is not
                self._alert(event)
            send(f"{kind}.{feed}".encode(), _MORE)
            send(self._pack(event))
            self.published[feed][kind] += 1
        self.history.add_events(events)
        for queue in self.browsers:
            queue.extend(events)
