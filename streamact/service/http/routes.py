"""The HTTP routes."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

import orjson
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from streamact.io.mirror import EventMap
from streamact.service.http.history import HistoryApi
from streamact.service.http.queries import Queries
from streamact.service.http.site import SiteView
from streamact.service.metrics import Metrics
from streamact.service.publisher import Publisher

VIEW = Path(__file__).parents[2] / "view"
MAX_BROWSERS = 64
BROWSER_QUEUE = 10_000
STREAM_SECONDS = 0.05
KEEPALIVE_SECONDS = 15.0
_BRIEF = ("feed", "t", "seq", "open", "health", "cameras")


class Api:
    def __init__(
        self, view: SiteView, queries: Queries, publisher: Publisher, metrics: Metrics
    ) -> None:
        self.view = view
        self.last_message = b""  # of every event stream
        self._closing = False
        self._queries, self._publisher, self._metrics = queries, publisher, metrics
        self._history = HistoryApi(publisher.history.path, lambda: self.view.site)
        self._files = StaticFiles(directory=VIEW, check_dir=False)
        self.app = Starlette(
            routes=[
                Route("/", self.page),
                Route("/healthz", self.healthz),
                Route("/readyz", self.readyz),
                Route("/metrics", self.metrics),
                Route("/state", self.state),
                Route("/site", self.site),
                Route("/plans/{index:int}", lambda request: self.view.plan(request)),
                Route("/events", self.events),
                *self._history.routes,
                Mount("/static", self._files),
            ]
        )

    def seconds_spent(self) -> float:
        """Return the CPU time that HTTP has cost, on its own thread and on others."""
        return time.thread_time() + self._queries.engine_seconds + self._history.seconds_spent

    def close(self) -> None:
        """Let event streams end, once they have sent what they hold."""
        self._closing = True

    async def page(self, request: Request) -> Response:
        return await self._files.get_response("index.html", request.scope)

    async def healthz(self, request: Request) -> Response:
        if self._queries.stuck:
            return PlainTextResponse("the engine is stuck\n", 503)
        return PlainTextResponse("ok\n")

    async def readyz(self, request: Request) -> Response:
        return PlainTextResponse("ready\n") if self._queries.ready else _not_ready()

    async def metrics(self, request: Request) -> Response:
        ready = self._queries.ready
        feeds = await asyncio.wrap_future(self._queries.ask(None, False)) if ready else []
        text = self._metrics.render(ready, feeds, self._publisher)
        return Response(text, media_type="text/plain; version=0.0.4")

    async def state(self, request: Request) -> Response:
        if not self._queries.ready:
            return _not_ready()
        brief = request.query_params.get("brief", "0")
        asked = self._queries.ask(request.query_params.get("feed"), with_state=brief == "0")
        feeds = {snapshot.name: snapshot.state for snapshot in await asyncio.wrap_future(asked)}
        if brief != "0":
            feeds = {name: {key: state[key] for key in _BRIEF} for name, state in feeds.items()}
        for state in feeds.values() if brief == "alerts" else ():
            state["open"] = [event for event in state["open"] if event["type"] in ("alert", "feed")]
        answer = {"run": self._publisher.run, "time": time.time(), "site": self.view.number}
        if len(feeds) == 1:
            answer |= {key: state[key] for state in feeds.values() for key in ("seq", "open")}
        return _json(answer | {"feeds": feeds})

    async def site(self, request: Request) -> Response:
        return _json(self.view.answer)

    async def events(self, request: Request) -> Response:
        if len(self._publisher.browsers) >= MAX_BROWSERS:
            return PlainTextResponse(f"at most {MAX_BROWSERS} clients may stream events\n", 503)
        wanted = {
            key: value for key, value in request.query_params.items() if key in ("feed", "type")
        }
        unbuffered = {"X-Accel-Buffering": "no"}  # or nginx would hold events back
        return StreamingResponse(self._stream(wanted), 200, unbuffered, "text/event-stream")

    async def _stream(self, wanted: Mapping[str, str]) -> AsyncIterator[bytes]:
        queue: deque[EventMap] = deque(maxlen=BROWSER_QUEUE)
        self._publisher.browsers += (queue,)
        try:
            yield b"retry: 1000\n\n"
            quiet_since = time.monotonic()
            # A full queue has lost events. Hanging up tells the browser to read /state again.
            while len(queue) < BROWSER_QUEUE and (queue or not self._closing):
                events = [queue.popleft() for _ in range(len(queue))]
                events = [event for event in events if wanted.items() <= event.items()]
                if events or time.monotonic() > quiet_since + KEEPALIVE_SECONDS:
                    yield b"".join(b"data: %b\n\n" % orjson.dumps(e) for e in events) or b":\n\n"
                    quiet_since = time.monotonic()
                await asyncio.sleep(STREAM_SECONDS)
            yield self.last_message
        finally:
            self._publisher.browsers = tuple(q for q in self._publisher.browsers if q is not queue)


def _json(value: Any) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")


def _not_ready() -> Response:
    return PlainTextResponse("not ready: the engine is starting or stopping\n", 503)
