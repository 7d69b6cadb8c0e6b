"""Forwards a tracker's MQTT messages to `streamact serve`.

python services/mqtt_bridge.py --broker mqtts://HOST --ca-file CA.pem --format scenescape

The broker's password, if it needs one, is read from MQTT_PASSWORD.
"""

import logging
import os
import queue
import signal
import ssl
import sys
import threading
from typing import Any
from urllib.parse import urlsplit

import click
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from streamact import Refusal
from streamact.core.message import BadMessage
from streamact.io.decoder import Decoder
from streamact.io.log import ThrottledLog
from streamact.io.options import ReadOptions
from streamact.sender import ClientKeys, Sender

USUAL_TOPICS = {"scenescape": "scenescape/regulated/scene/+"}
BACKLOG = 10_000  # messages
IDLE_SECONDS = 0.2
TLS_ADVICE = "if it uses TLS, as SceneScape's does, give mqtts://HOST:1883 and --ca-file"

log = logging.getLogger("mqtt_bridge")
warn = ThrottledLog(log).warn


def subscriber(topics: tuple[str, ...], inbox: queue.Queue[bytes]) -> Client:
    """Return a client that fills `inbox`, and subscribes afresh after every reconnection."""
    answered = threading.Event()

    def on_connect(client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        answered.set()
        if reason.is_failure:
            warn("refused", f"the broker refused the connection: {reason}")
        else:
            client.subscribe([(topic, 0) for topic in topics])

    def on_disconnect(*_: Any) -> None:
        if not answered.is_set():
            warn("unanswered", f"the broker hung up without an answer: {TLS_ADVICE}")
        answered.clear()

    def on_subscribe(_: Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Any) -> None:
        for topic, reason in zip(topics, reasons, strict=True):
            log.info("%s %s", "was refused" if reason.is_failure else "subscribed to", topic)

    def on_message(_: Client, __: Any, message: MQTTMessage) -> None:
        if message.retain:
            return  # a stored frame is from the past
        try:
            inbox.put_nowait(bytes(message.payload))
        except queue.Full:
            warn("backlog", "dropped a message: they come faster than they can be forwarded")

    def on_connect_fail(*_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error
        advice = " (see --ca-file)" if isinstance(error, ssl.SSLCertVerificationError) else ""
        warn("no connection", f"no connection, and trying again: {error}{advice}")

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect, client.on_subscribe, client.on_message = on_connect, on_subscribe, on_message
    client.on_connect_fail, client.on_disconnect = on_connect_fail, on_disconnect
    client.reconnect_delay_set(1, 10)
    return client


def forward(
    inbox: queue.Queue[bytes], decoder: Decoder, sender: Sender, stop: threading.Event
) -> None:
    while not stop.is_set():
        try:
            messages = decoder.decode(inbox.get(timeout=IDLE_SECONDS))
        except queue.Empty:
            messages = decoder.flush()
        except BadMessage as error:
            warn(error.cause, f"skipped a message ({error.cause}): {error}")
            continue
        for message in messages:
            if not sender.send(message):
                warn("no engine", f"dropped a frame: no engine is listening at {sender.endpoint}")


@click.command(help=__doc__)
@click.option("--broker", required=True, metavar="URL", help="mqtt:// or mqtts://[USER@]HOST:PORT")
@click.option("--format", required=True, type=click.Choice(["scenescape", "deepstream", "json"]))
@click.option("--topic", "topics", multiple=True, help="[default: SceneScape's regulated scenes]")
@click.option("--ca-file", type=click.Path(exists=True), help="The authority to trust, as PEM.")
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
    try:
        client = subscriber(checked_topics(topics, format), inbox)
        set_broker(client, broker, ca_file, 1883 if format == "scenescape" else 8883)
        curve = ClientKeys(*keys) if keys else None
        sender = Sender(to, bind=not connect, keys=curve, insecure=insecure)
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error
    client.loop_start()
    with sender:
        forward(inbox, Decoder(ReadOptions(format)), sender, stop)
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


def set_broker(client: Client, broker: str, ca_file: str | None, tls_port: int) -> None:
    url = urlsplit(broker)
    if url.scheme not in ("mqtt", "mqtts") or not url.hostname:
        raise Refusal("--broker looks like mqtt://127.0.0.1:1883")
    if url.password:
        raise Refusal("others can see a command line: put the password in MQTT_PASSWORD")
    if url.username:
        client.username_pw_set(url.username, os.environ.get("MQTT_PASSWORD"))
    if url.scheme == "mqtts":
        client.tls_set(ca_file)
    elif ca_file:
        raise Refusal("--ca-file is for TLS: write the broker as mqtts://")
    client.connect_async(url.hostname, url.port or (tls_port if url.scheme == "mqtts" else 1883))


if __name__ == "__main__":
    main()
