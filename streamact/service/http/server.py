"""Runs the HTTP routes on a thread of their own, with a small share of the interpreter."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from streamact.core.errors import Refusal
from streamact.service.http.access import PROBES

SHARE = 0.1
BURST_SECONDS = 0.25
PROBE_WAIT_SECONDS = 0.01
MAX_CONNECTIONS = 512


class CpuLimit:
    """Holds HTTP to a share of the time, however eager its clients: it shares the engine's GIL."""

    def __init__(
        self,
        app: ASGIApp,
        spent: Callable[[], float],
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._app, self._spent, self._clock, self._sleep = app, spent, clock, sleep
        self._floor: float | None = None
        self._queue, self._probes = asyncio.Lock(), asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A probe does not pay for others' requests, or a busy service would be taken for dead.
        is_probe = scope["path"] in PROBES
        async with self._probes if is_probe else self._queue:
            balance = SHARE * self._clock() - self._spent()
            if self._floor is None or balance - BURST_SECONDS > self._floor:
                self._floor = balance - BURST_SECONDS
            if (wait := (self._floor - balance) / SHARE) > 0:
                await self._sleep(min(wait, PROBE_WAIT_SECONDS) if is_probe else wait)
        await self._app(scope, receive, send)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.removeprefix("http://").rstrip("/").rpartition(":")
    if not (port.isdecimal() and int(port) < 2**16):
        raise Refusal(f"the HTTP address {address!r} must be HOST:PORT, such as 127.0.0.1:8765")
    return host.strip("[]") or "127.0.0.1", int(port)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise Refusal(f"cannot serve HTTP on {host}:{port}: {cause}") from error
    # asyncio sets this only on sockets that it made; without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def http_thread(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level=logging.CRITICAL,  # or any stranger could write to the log at will
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2)
