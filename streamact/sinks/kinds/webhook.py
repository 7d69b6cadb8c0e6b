"""Posts each alert event as JSON, signed as the Standard Webhooks specification says."""

import hmac
import math
import time
from base64 import b64decode, b64encode
from collections.abc import MutableMapping
from urllib.parse import urlsplit

from streamact.core.errors import Refusal
from streamact.sinks.kinds.endpoint import Endpoint
from streamact.sinks.message import Message
from streamact.sinks.target import Target


class Webhook:
    refresh_seconds = math.inf

    def __init__(self, target: Target, memory: MutableMapping[str, str]) -> None:
        self._keys = [_key(secret) for secret in target.secrets.get("secret", "").split()]
        self._endpoint = Endpoint(target, urlsplit(target.url))

    def send(self, message: Message) -> None:
        # Receivers refuse an old timestamp, so every attempt is signed afresh.
        timestamp = str(int(time.time()))
        headers = {"webhook-id": message.id, "webhook-timestamp": timestamp}
        if self._keys:
            signed = f"{message.id}.{timestamp}.{message.body}".encode()
            headers["webhook-signature"] = " ".join(
                "v1," + b64encode(hmac.digest(key, signed, "sha256")).decode() for key in self._keys
            )
        self._endpoint.post(message.body, headers)

    def refresh(self) -> bool:
        return False

    def close(self) -> None:
        self._endpoint.close()


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < 24:
        raise Refusal(
            "secret: must be whsec_ and then at least 24 bytes in base64; "
            'make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return key
