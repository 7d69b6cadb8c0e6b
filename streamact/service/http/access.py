"""Who may read HTTP: tracks are personal data, and a browser will ask on any page's behalf."""

import hmac
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import quote, unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PROBES = ("/healthz", "/readyz")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class AccessControl:
    def __init__(self, app: ASGIApp, token: str | None, hosts: Collection[str]) -> None:
        self._app = app
        self._token = token
        self._hosts = {"localhost", *(host.lower() for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = None if scope["path"] in PROBES else self._intercept(Request(scope))
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        origin = request.headers.get("origin")
        if origin is not None and origin.lower().partition("://")[2] != host:
            return PlainTextResponse("pages from another origin may not read this service\n", 403)
        if self._token is not None:
            return self._ask_for_token(request, self._token)
        if not self._is_our_name(host):
            return PlainTextResponse("unknown host name: add it to `hosts` in [service]\n", 403)
        return None

    def _is_our_name(self, host: str) -> bool:
        """A stranger's page can make its own name point here, but cannot take an address."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or ip_address(name) is not None
        return False

    def _ask_for_token(self, request: Request, token: str) -> Response | None:
        def right(offered: str) -> bool:
            return hmac.compare_digest(offered.encode(), token.encode())

        # Browsers share cookies between the ports of one host.
        cookie = f"streamact_{request.scope['server'][1]}"
        if request.scope["path"] == "/" and right(request.query_params.get("token", "")):
            rest = request.url.remove_query_params("token").query
            welcome = RedirectResponse(f".?{rest}" if rest else ".", 303)
            welcome.set_cookie(cookie, quote(token, safe=""), httponly=True, samesite="lax")
            return welcome
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and right(bearer):
            return None
        if right(unquote(request.cookies.get(cookie, ""))):
            return None
        return PlainTextResponse(
            "send the token as `Authorization: Bearer TOKEN`, or open /?token=TOKEN\n",
            401,
            {"WWW-Authenticate": "Bearer"},
        )
