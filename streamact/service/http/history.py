"""`/history`, `/history/counts` and `/history/clip`."""

import time
from collections.abc import Callable
from pathlib import Path

import orjson
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from streamact.analytics.history.query import Query
from streamact.analytics.history.reader import History
from streamact.config.site import Site
from streamact.core.errors import Refusal


class HistoryApi:
    """Starlette runs these routes on other threads, so a slow disk holds up no other route."""

    def __init__(self, path: Path, site: Callable[[], Site]) -> None:
        self.seconds_spent = 0.0
        self._path, self._site = path, site
        self.routes = [
            self._route("/history", lambda h, query: orjson.dumps(h.page_of_events(query))),
            self._route("/history/counts", lambda h, query: orjson.dumps(h.page_of_counts(query))),
            self._route("/history/clip", History.clip),
        ]

    def _route(self, path: str, read: Callable[[History, Query], bytes | None]) -> Route:
        def answer(request: Request) -> Response:
            began, status = time.thread_time(), 400
            try:
                query = Query.parse(dict(request.query_params), self._site().timezone)
                status = 503
                with History(self._path if self._path.exists() else None) as history:
                    found = read(history, query)
            except Refusal as refusal:
                return PlainTextResponse(f"{refusal}\n", status)
            finally:
                self.seconds_spent += time.thread_time() - began
            if found is None:
                return PlainTextResponse("no clip has this run, feed and id\n", 404)
            return Response(found, media_type="application/json")

        return Route(path, answer)
