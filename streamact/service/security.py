"""Keys, tokens, and the rule that nothing listens beyond loopback without them."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zmq.auth import load_certificates
from zmq.auth.thread import ThreadAuthenticator

from streamact.config.service import ServiceSettings
from streamact.core.errors import Refusal
from streamact.io.log import ThrottledLog
from streamact.io.sockets import Context, ServerKeys, check_endpoint, is_local, is_loopback
from streamact.service.http.server import split_address

log = logging.getLogger(__name__)

MIN_TOKEN_LENGTH = 16


def read_token(settings: ServiceSettings) -> str | None:
    if settings.token_file is not None:
        token = settings.token_file.read_text("utf-8-sig", "replace").strip()
    elif not (token := os.environ.get("STREAMACT_TOKEN", "").strip()):
        return None
    if len(token) < MIN_TOKEN_LENGTH or not all("!" <= letter <= "~" for letter in token):
        raise Refusal(
            f"the HTTP token must be at least {MIN_TOKEN_LENGTH} ASCII characters without spaces; "
            "`openssl rand -hex 16` makes one"
        )
    return token


def check_addresses(settings: ServiceSettings) -> None:
    split_address(settings.http)
    for endpoint in (*settings.feeds, settings.publish):
        check_endpoint(endpoint)


def check_exposure(settings: ServiceSettings, token: str | None) -> None:
    """Refuse, before anything listens, to lay tracks open to other machines."""
    if (settings.key is None) != (settings.allow is None):
        raise Refusal("--key and --allow go together: CURVE alone would let any client in")
    bound = [settings.publish, *(settings.feeds if settings.bind else ())]
    needs = {
        endpoint: "--key and --allow (`streamact keys` makes keys)"
        for endpoint in bound
        if settings.key is None and not is_local(endpoint)
    }
    if token is None and not is_loopback(split_address(settings.http)[0]):
        needs[settings.http] = "a token in STREAMACT_TOKEN or --token-file"
    for address, need in needs.items():
        if not settings.insecure:
            raise Refusal(
                f"{address} is open to other machines and tracks are personal data: "
                f"give {need}, listen on 127.0.0.1, or opt out with --insecure"
            )
        log.warning("%s is open to anyone who can reach it", address)


class AllowList:
    def __init__(self, folder: Path) -> None:
        try:
            self._keys = load_certificates(folder)
        except (OSError, ValueError) as error:
            raise Refusal(f"cannot read the allowed keys in {folder}: {error}") from error
        if not self._keys:
            raise Refusal(f"{folder} holds no .key file, so no client could connect")
        self._throttled = ThrottledLog(log)

    def callback(self, domain: str, key: bytes) -> bool:
        if key not in self._keys:
            self._throttled.warn("key", f"refused a client whose key is unknown: {key.decode()}")
        return key in self._keys


@contextmanager
def gatekeeper(context: Context, settings: ServiceSettings) -> Iterator[ServerKeys | None]:
    """Check each client against the allow-list. Yields the keys to open sockets with."""
    if settings.key is None or settings.allow is None:
        yield None
        return
    quiet = logging.Logger("zap", logging.ERROR)  # it would log each refusal
    authenticator = ThreadAuthenticator(context, log=quiet)
    authenticator.configure_curve_callback("*", AllowList(settings.allow))
    authenticator.start()
    try:
        yield ServerKeys(settings.key)
    finally:
        authenticator.stop()
