"""Publishes alert events to an MQTT broker, and keeps a retained status, online or offline."""

import secrets
import time
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from streamact.sinks.kinds.network import ANSWER_SECONDS, CONNECT_SECONDS, cause_of, tls_context
from streamact.sinks.message import Message
from streamact.sinks.sink import Failure, Rejected, ServerError
from streamact.sinks.target import Target

KEEPALIVE_SECONDS = 30
STATUS_SECONDS = 60.0


class Mqtt:
    """Each connection has a new client, so that only the delivery thread ever retries a message."""

    refresh_seconds = 1.0

    def __init__(self, target: Target, memory: MutableMapping[str, str]) -> None:
        self._url = urlsplit(target.url)
        self._login = target.login
        self._tls = tls_context(target) if self._url.scheme == "mqtts" else None
        self._topic = target.settings.topic
        # A test must not sign off for the service that is running.
        self._status_topic = None if target.is_test else f"{self._topic}/status"
        self._retain = True
        # Under the same id a new connection displaces a dead one, whose will would otherwise
        # fire later and overwrite "online".
        self._client_id = memory.setdefault("client", f"streamact{secrets.token_hex(7)}")
        # Only in version 5 does a broker say that it refused a message.
        self._protocol = MQTTProtocolVersion.MQTTv5
        self._client: Client | None = None
        self._status_sent = 0.0
        self._answers: dict[int | None, ReasonCode] = {}  # by packet id; the connection has none

    def send(self, message: Message) -> None:
        event = message.event()
        topic = f"{self._topic}/alerts/{topic_level(event['feed'])}/{topic_level(event['label'])}"
        with self._connection() as client:
            answer = self._publish(client, topic, message.body, retain=False)
        if answer.is_failure:
            raise Rejected(f"the broker said: {answer}")

    def refresh(self) -> bool:
        with self._connection() as client:
            # A replay to the same topic signs off over our status.
            if time.monotonic() > self._status_sent + STATUS_SECONDS:
                self._send_status(client, "online")
        return True

    def close(self) -> None:
        if self._client is not None:
            with suppress(Failure), self._connection() as client:
                # A clean disconnection does not fire the will.
                self._send_status(client, "offline")
                client.disconnect()
                client.loop(0)
        self._drop()

    @contextmanager
    def _connection(self) -> Iterator[Client]:
        try:
            if self._client is not None and self._client.loop(0):
                self._drop()
            yield self._client or self._connect()
        except BaseException as error:
            self._drop()
            if isinstance(error, OSError):
                raise Failure(cause_of(error)) from None
            raise

    def _connect(self) -> Client:
        client = self._client = Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            protocol=self._protocol,
            reconnect_on_failure=False,
        )
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.connect_timeout = CONNECT_SECONDS
        if self._status_topic:
            client.will_set(self._status_topic, "offline", qos=1, retain=self._retain)
        if self._login:
            client.username_pw_set(self._login[0], self._login[1] or None)
        if self._tls:
            client.tls_set_context(self._tls)
        port = self._url.port or (8883 if self._tls else 1883)
        client.connect(self._url.hostname or "", port, KEEPALIVE_SECONDS)
        asked = self._protocol, self._retain
        answer = self._await(client, None)
        if answer == "Unsupported protocol version":
            self._protocol = MQTTProtocolVersion.MQTTv311
        elif answer == "Retain not supported":
            self._retain = False
        if answer.is_failure:
            if (self._protocol, self._retain) == asked:
                raise Failure(f"the broker said: {answer}")
            self._drop()
            return self._connect()
        self._send_status(client, "online")
        return client

    def _on_connect(self, _: Client, data: Any, flags: Any, answer: ReasonCode, props: Any) -> None:
        self._answers[None] = answer
        self._retain &= bool(getattr(props, "RetainAvailable", True))

    def _on_publish(self, _: Client, data: Any, id: int, answer: ReasonCode, props: Any) -> None:
        self._answers[id] = answer

    def _send_status(self, client: Client, status: str) -> None:
        if self._status_topic:
            self._publish(client, self._status_topic, status, self._retain)
        self._status_sent = time.monotonic()

    def _publish(self, client: Client, topic: str, payload: str, retain: bool) -> ReasonCode:
        return self._await(client, client.publish(topic, payload, qos=1, retain=retain).mid)

    def _await(self, client: Client, packet_id: int | None) -> ReasonCode:
        deadline = time.monotonic() + ANSWER_SECONDS
        while packet_id not in self._answers:
            if time.monotonic() > deadline:
                raise Failure("no answer in time")
            if client.loop(1.0) and packet_id not in self._answers:
                raise ServerError("the broker hung up")
        return self._answers.pop(packet_id)

    def _drop(self) -> None:
        if self._client is not None and (connection := self._client.socket()):
            connection.close()
        self._client = None
        self._answers.clear()


def topic_level(text: str) -> str:
    """Make a name one level of a topic, by percent-encoding whatever MQTT would read as more."""
    return "".join(
        char if char.isprintable() and char not in "/+#%" else quote(char, "", errors="replace")
        for char in text
    )
