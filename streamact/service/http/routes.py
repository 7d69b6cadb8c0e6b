"""The HTTP routes."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import orjson
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from streamact.config.site import Site
from streamact.io.mirror import EventMap
from streamact.routes.model import RouteModel
from streamact.service.http.queries import Queries
from streamact.service.metrics import Metrics
from streamact.service.publisher import Publisher

VIEW = Path(__file__).parents[2] / "view"
MAX_BROWSERS = 64
BROWSER_QUEUE = 10_000
STREAM_SECONDS = 0.05
KEEPALIVE_SECONDS = 15.0


class Api:
    def __init__(
        self,
        site: Site,
        routes: RouteModel | None,
        queries: Queries,
        publisher: Publisher,
        metrics: Metrics,
    ) -> None:
        self._closing = False
        self._queries, self._publisher, self._metrics = queries, publisher, metrics
        paths = zip(routes.names, routes.paths, strict=True) if routes else ()
        self._map = {
            **site.model_dump(mode="json", include={"zones", "lines"}),
            "routes": [{"name": name, "path": path.tolist()} for name, path in paths],
        }
        self._files = StaticFiles(directory=VIEW, check_dir=False)
        self.app = Starlette(
            routes=[
                Route("/", self.page),
                Route("/healthz", self.healthz),
                Route("/readyz", self.readyz),
                Route("/metrics", self.metrics),
                Route("/state", self.state),
                Route("/site", self.site),
                Route("/events", self.events),
                Mount("/static", self._files),
            ]
        )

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
        text = self._metrics.render(ready, feeds, self._publisher.published)
        return Response(text, media_type="text/plain; version=0.0.4")

    async def state(self, request: Request) -> Response:
        if not self._queries.ready:
            return _not_ready()
        snapshots = await asyncio.wrap_future(
            self._queries.ask(request.query_params.get("feed"), True)
        )
        feeds = {snapshot.name: snapshot.state for snapshot in snapshots}
        if request.query_params.get("brief", "0") != "0":
            for state in feeds.values():
                del state["people"], state["tree"]
        answer = {"run": self._publisher.run, "time": time.time(), "feeds": feeds}
        if len(snapshots) == 1:
            answer |= {key: snapshots[0].state[key] for key in ("seq", "open")}
        return _json(answer)

    async def site(self, request: Request) -> Response:
        return _json(self._map)

    async def events(self, request: Request) -> Response:
        if len(self._publisher.browsers) >= MAX_BROWSERS:
            return PlainTextResponse(f"at most {MAX_BROWSERS} clients may stream events\n", 503)
        stream = self._stream(request.query_params.get("feed"))
        return StreamingResponse(stream, media_type="text/event-stream")

    async def _stream(self, feed: str | None) -> AsyncIterator[bytes]:
        queue: deque[EventMap] = deque(maxlen=BROWSER_QUEUE)
        self._publisher.browsers += (queue,)
        try:
            yield b"retry: 1000\n\n"
            quiet_since = time.monotonic()
            # A full queue has lost events. Hanging up tells the browser to read /state again.
            while len(queue) < BROWSER_QUEUE and (queue or not self._closing):
                events = [queue.popleft() for _ in range(len(queue))]
                wanted = [event for event in events if feed in (None, event["feed"])]
                if wanted or time.monotonic() > quiet_since + KEEPALIVE_SECONDS:
                    yield b"".join(b"data: %b\n\n" % orjson.dumps(e) for e in wanted) or b":\n\n"
                    quiet_since = time.monotonic()
                await asyncio.sleep(STREAM_SECONDS)
        finally:
            self._publisher.browsers = tuple(q for q in self._publisher.browsers if q is not queue)


def _json(value: Any) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")


def _not_ready() -> Response:
    return PlainTextResponse("not ready: the engine is starting or stopping\n", 503)
