"""A subscriber that can join late, miss events and outlive the engine, and still be right."""

import logging
import os
import time
from collections.abc import Iterator
from typing import Any, Self

import httpx
import msgpack
import zmq

from streamact.core.errors import Refusal
from streamact.io.mirror import EventMap, Mirror
from streamact.io.sockets import ClientKeys, open_socket

log = logging.getLogger(__name__)

QUIET_SECONDS = 0.2
RETRY_SECONDS = 1.0
# The loss of the last events before a lull leaves no gap to notice, so /state is also polled.
CHECK_SECONDS = 2.0
BATCH = 1000


class Subscriber:
    """Iterates over a service's events, as maps, with one start and one end for each.

    With `http`, the service's address, it learns from /state what was already open and what it
    missed. Events that it makes up to bridge such a gap have `recovered` set.
    """

    def __init__(
        self,
        endpoint: str,
        http: str | None = None,
        *,
        token: str | None = None,
        keys: ClientKeys | None = None,
    ) -> None:
        self.mirror = Mirror()
        self._socket = open_socket(zmq.Context.instance(), zmq.SUB, endpoint, keys=keys)
        self._web = None if http is None else _web_client(http, token)
        self._asked = -CHECK_SECONDS
        self._reachable = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[EventMap]:
        while True:
            yield from self.receive()

    def receive(self) -> list[EventMap]:
        """Return the next events, or none after a short wait."""
        wait = RETRY_SECONDS if self.mirror.has_gaps else CHECK_SECONDS
        if self._web is not None and time.monotonic() > self._asked + wait:
            self._read_state(self._web)
        if not self._socket.poll(int(QUIET_SECONDS * 1000)):
            return self.mirror.settle()
        events = []
        for _ in range(BATCH):
            try:
                payload = self._socket.recv_multipart(zmq.NOBLOCK)[-1]
            except zmq.Again:
                break
            events += self.mirror.accept(_decode(payload))
        return events

    def close(self) -> None:
        self._socket.close(linger=0)
        if self._web is not None:
            self._web.close()

    def _read_state(self, web: httpx.Client) -> None:
        self._asked = time.monotonic()
        try:
            answer = web.get("/state", params={"brief": 1})
            if answer.status_code in (401, 403):
                raise Refusal(f"{web.base_url} refused to give its state: {answer.text.strip()}")
            state = answer.raise_for_status().json()
        except httpx.HTTPError as error:
            if self._reachable:
                log.warning("cannot catch up from %s yet: %s", web.base_url, error)
            self._reachable = False
        else:
            self._reachable = True
            self.mirror.offer(state)


def _web_client(address: str, token: str | None) -> httpx.Client:
    token = token or os.environ.get("STREAMACT_TOKEN")
    try:
        return httpx.Client(
            base_url=address if "://" in address else f"http://{address}",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=5,
            trust_env=False,  # tracks and the token must not go to a proxy
        )
    except httpx.InvalidURL as error:
        raise Refusal(f"{address!r} is not an HTTP address: {error}") from error


def _decode(payload: bytes) -> EventMap:
    try:
        event: Any = msgpack.unpackb(payload)
    except Exception:
        event = None
    if not isinstance(event, dict) or not event.keys() >= {"run", "feed", "seq", "id", "change"}:
        raise Refusal("this endpoint does not carry events: use the one that serve publishes on")
    return event
