"""HTTP for the sinks that speak it: credentials, time limits, and the server's clock."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import SplitResult

import httpx

from streamact.core.errors import Refusal
from streamact.sinks.kinds import network
from streamact.sinks.sink import Failure, ServerError
from streamact.sinks.target import Target

_DATE_ERROR_SECONDS = 3.0  # A Date header has whole seconds, and takes a while to arrive.


class Endpoint:
    """Follows no redirect: alerts and credentials go only where the site file says."""

    def __init__(self, target: Target, url: SplitResult) -> None:
        for name in ("httpx", "httpcore"):  # They log every URL.
            logging.getLogger(name).setLevel(logging.WARNING)
        headers = {"user-agent": "streamact", "content-type": "application/json"}
        if token := target.secrets.get("token"):
            if not (token.isascii() and token.isprintable()):
                raise Refusal("token: must be one line of ASCII text")
            headers["authorization"] = f"Bearer {token}"
        self.seconds_ahead = 0.0  # of the server's clock over ours, at its last answer
        self._target = target
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2])
        self._client = httpx.Client(
            headers=headers,
            auth=target.login,
            verify=network.tls_context(target),
            timeout=httpx.Timeout(network.ANSWER_SECONDS, connect=network.CONNECT_SECONDS),
        )

    def post(self, body: str, headers: Mapping[str, str] | None = None, path: str = "") -> None:
        with self._request("POST", path, body, headers):
            pass  # The status says it all, so a long or endless answer costs nothing.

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
                ahead = _seconds_until(response.headers.get("date", ""))
                self.seconds_ahead = ahead if abs(ahead) > _DATE_ERROR_SECONDS else 0.0
                if not response.is_success:
                    raise self._failure(response)
                yield response
        except httpx.RemoteProtocolError:
            raise ServerError("it hung up, or did not answer in HTTP") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Failure(network.cause_of(error)) from None

    def _failure(self, response: httpx.Response) -> Failure:
        reply = ""
        with suppress(httpx.HTTPError):
            reply = next(response.iter_text(), "")  # Only its start, since it may never end.
        credential = response.request.headers.get("authorization", "").partition(" ")[2]
        reply = network.quotable(reply, self._target, credential)
        asked = response.headers.get("retry-after", "")
        wait = float(asked) if asked.isdecimal() else _seconds_until(asked, self.seconds_ahead)
        return network.http_failure(response.status_code, reply, max(wait, 0.0))


def _seconds_until(http_date: str, clock_ahead: float = 0.0) -> float:
    """Return 0 for text that is no date."""
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(http_date):
            return mktime_tz(parts) - clock_ahead - time.time()
    return 0.0
