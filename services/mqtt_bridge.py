"""Forwards a tracker's MQTT messages to `streamact serve`.

python services/mqtt_bridge.py --broker mqtt://127.0.0.1:1883 --format scenescape

The broker's password, if it needs one, is read from MQTT_PASSWORD.
"""

import logging
import os
import queue
import signal
import threading
from collections import Counter
from typing import Any
from urllib.parse import urlsplit

import click
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from streamact import Refusal
from streamact.io import BadMessage, Decoder, ReadOptions
from streamact.sender import ClientKeys, Sender

USUAL_TOPICS = {"scenescape": "scenescape/regulated/scene/+"}
BACKLOG = 10_000  # messages
IDLE_SECONDS = 0.2

log = logging.getLogger("mqtt_bridge")


class Losses:
    """Counts what is lost, and logs each cause at its 1st, 10th, 100th ... occurrence."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, cause: str, detail: object) -> None:
        self._counts[cause] += 1
        if str(count := self._counts[cause]).rstrip("0") == "1":
            log.warning("%s (%d so far): %s", cause, count, detail)


def subscriber(topics: tuple[str, ...], inbox: queue.Queue[bytes], losses: Losses) -> Client:
    """Return a client that fills `inbox`, and subscribes afresh after every reconnection."""

    def on_connect(client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            losses.add("the broker refused the connection", reason)
        else:
            client.subscribe([(topic, 0) for topic in topics])

    def on_subscribe(_: Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Any) -> None:
        for topic, reason in zip(topics, reasons, strict=True):
            log.info("%s %s", "was refused" if reason.is_failure else "subscribed to", topic)

    def on_message(_: Client, __: Any, message: MQTTMessage) -> None:
        if message.retain:
            return  # a stored frame is from the past
        try:
            inbox.put_nowait(bytes(message.payload))
        except queue.Full:
            losses.add("dropped", "messages come faster than they can be forwarded")

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect, client.on_subscribe, client.on_message = on_connect, on_subscribe, on_message
    client.on_connect_fail = lambda *_: losses.add("no connection", "trying again")
    client.reconnect_delay_set(1, 10)
    return client


def forward(
    inbox: queue.Queue[bytes],
    decoder: Decoder,
    sender: Sender,
    stop: threading.Event,
    losses: Losses,
) -> None:
    while not stop.is_set():
        try:
            messages = decoder.decode(inbox.get(timeout=IDLE_SECONDS))
        except queue.Empty:
            messages = decoder.flush()
        except BadMessage as error:
            losses.add(error.cause, error)
            continue
        for message in messages:
            if not sender.send(message):
                losses.add("dropped a frame", f"no engine is listening at {sender.endpoint}")


@click.command(help=__doc__)
@click.option("--broker", required=True, metavar="URL", help="mqtt:// or mqtts://[USER@]HOST:PORT")
@click.option("--format", required=True, type=click.Choice(["scenescape", "deepstream", "json"]))
@click.option("--topic", "topics", multiple=True, help="[default: SceneScape's regulated scenes]")
@click.option("--ca-file", type=click.Path(exists=True), help="Whom to trust for mqtts.")
@click.option("--to", default="tcp://127.0.0.1:5555", show_default=True, metavar="ENDPOINT")
@click.option("--connect", is_flag=True, help="Connect to an engine that binds.")
@click.option("--keys", nargs=2, metavar="SECRET SERVER", help="Our CURVE key, and the engine's.")
@click.option("--insecure", is_flag=True, help="Listen beyond this machine without keys.")
def main(
    broker: str,
    format: str,
    topics: tuple[str, ...],
    ca_file: str | None,
    to: str,
    connect: bool,
    keys: tuple[str, str] | None,
    insecure: bool,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    inbox: queue.Queue[bytes] = queue.Queue(BACKLOG)
    losses = Losses()
    try:
        client = subscriber(checked_topics(topics, format), inbox, losses)
        set_broker(client, broker, ca_file)
        curve = ClientKeys(*keys) if keys else None
        sender = Sender(to, bind=not connect, keys=curve, insecure=insecure)
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error
    client.loop_start()
    with sender:
        forward(inbox, Decoder(ReadOptions(format)), sender, stop, losses)
    client.disconnect()


def checked_topics(topics: tuple[str, ...], format: str) -> tuple[str, ...]:
    if not topics and format not in USUAL_TOPICS:
        raise Refusal(f"{format} has no usual topic: give one with --topic")
    for topic in topics:
        try:
            Client(CallbackAPIVersion.VERSION2).subscribe(topic)  # unconnected, it only checks
        except ValueError as error:
            raise Refusal(f"{topic!r} is not an MQTT topic filter") from error
    return topics or (USUAL_TOPICS[format],)


def set_broker(client: Client, broker: str, ca_file: str | None) -> None:
    url = urlsplit(broker)
    if url.scheme not in ("mqtt", "mqtts") or not url.hostname:
        raise Refusal("--broker looks like mqtt://127.0.0.1:1883")
    if url.password:
        raise Refusal("others can see a command line: put the password in MQTT_PASSWORD")
    if url.username:
        client.username_pw_set(url.username, os.environ.get("MQTT_PASSWORD"))
    if url.scheme == "mqtts":
        client.tls_set(ca_file)
    client.connect_async(url.hostname, url.port or (8883 if url.scheme == "mqtts" else 1883))


if __name__ == "__main__":
    main()
