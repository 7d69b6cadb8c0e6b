"""HTTP for the sinks that speak it: credentials, time limits and what each status means."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import SplitResult

import httpx

from streamact.config.sinks import SinkSettings
from streamact.core.errors import Refusal
from streamact.sinks.sink import (
    ANSWER_SECONDS,
    CONNECT_SECONDS,
    Failure,
    Gone,
    Rejected,
    ServerError,
    cause_of,
    login,
)


class Endpoint:
    """Follows no redirect: alerts and credentials go only where the site file says."""

    def __init__(self, settings: SinkSettings, url: SplitResult) -> None:
        for name in ("httpx", "httpcore"):  # they log every URL
            logging.getLogger(name).setLevel(logging.WARNING)
        headers = {"user-agent": "streamact", "content-type": "application/json"}
        if settings.token:
            token = settings.token.read("token")
            if not (token.isascii() and token.isprintable()):
                raise Refusal("token: must be one line of ASCII text")
            headers["authorization"] = f"Bearer {token}"
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2])
        self._client = httpx.Client(
            headers=headers,
            auth=login(settings, url),
            timeout=httpx.Timeout(ANSWER_SECONDS, connect=CONNECT_SECONDS),
        )

    def post(self, body: str, headers: Mapping[str, str] | None = None, path: str = "") -> None:
        with self._request("POST", path, body, headers):
            pass  # the status says it all, so a long or endless answer costs nothing

    def get(self, path: str) -> bytes:
        with self._request("GET", path, None, None) as response:
            return response.read()

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _request(
        self, method: str, path: str, body: str | None, headers: Mapping[str, str] | None
    ) -> Iterator[httpx.Response]:
        url = self._url._replace(path=self._url.path + path).geturl()
        try:
            with self._client.stream(method, url, content=body, headers=headers) as response:
                if not response.is_success:
                    raise _failure(response)
                yield response
        except httpx.RemoteProtocolError:
            raise ServerError("it hung up, or did not answer in HTTP") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Failure(cause_of(error)) from None


def _failure(response: httpx.Response) -> Failure:
    status = response.status_code
    cause = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status == 410:
        return Gone(cause)
    if status in (408, 429, 502, 503, 504):
        wait = response.headers.get("retry-after", "")
        return Failure(cause, float(wait) if wait.isdecimal() else 0.0)
    return Rejected(cause) if response.is_client_error else ServerError(cause)
