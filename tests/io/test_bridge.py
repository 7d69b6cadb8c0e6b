import json
import subprocess

from paho.mqtt import publish

from tests.io.formats.samples import SCENE, full
from tests.io.helpers import listening, process
from tests.servers import Mosquitto, free_port, require


def bridge(broker, endpoint, *options):
    return process("services/mqtt_bridge.py", "--broker", broker.url, "--to", endpoint, *options)


def wait_for(child, words):
    assert any(words in line for line in child.stderr)


def tell(broker, topic, *payloads, retain=False):
    messages = [(topic, payload, 1, retain) for payload in payloads]
    publish.multiple(messages, hostname=broker.host, port=broker.port)


def test_scenescape_through_bad_messages_and_a_broker_restart(mosquitto):
    topic, endpoint = "scenescape/regulated/scene/hall-1", f"tcp://127.0.0.1:{free_port()}"
    tell(mosquitto, topic, json.dumps(SCENE | {"name": "stale"}), retain=True)
    with (
        listening(endpoint, bind=True) as receive,
        bridge(mosquitto, endpoint, "--connect", "--format", "scenescape") as child,
    ):
        wait_for(child, "subscribed")
        tell(mosquitto, topic, b"\xff", json.dumps(SCENE))
        first = receive()
        wait_for(child, "undecodable")
        mosquitto.stop()
        mosquitto.start()
        wait_for(child, "subscribed")
        tell(mosquitto, topic, json.dumps(SCENE))
        assert (first.feed, first.ids, receive().seq) == ("Hall", ["0b6f", "77aa"], 1)
        child.terminate()
        assert child.wait(60) == 0


def test_deepstream_objects_arrive_as_frames_even_the_last(mosquitto):
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    options = ("--connect", "--format", "deepstream", "--topic", "ds/#")
    with listening(endpoint, bind=True) as receive, bridge(mosquitto, endpoint, *options) as child:
        wait_for(child, "subscribed")
        tell(mosquitto, "ds/gate", *map(json.dumps, [full(4, 40), full(5, 41), full(4, 80)]))
        assert [receive().ids, receive().ids] == [[4, 5], [4]]


def test_a_broker_with_tls_is_reached_or_the_cause_is_logged(tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    making = "req -x509 -nodes -newkey ed25519 -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([require("openssl"), *making.split(), *files], check=True, capture_output=True)
    config = f"allow_anonymous true\ncertfile {certificate}\nkeyfile {key}"
    options = (f"tcp://127.0.0.1:{free_port()}", "--connect", "--format", "scenescape")
    with Mosquitto(tmp_path / "broker", config) as broker:
        for scheme, trust, said in (
            ("mqtt", (), "if it uses TLS"),
            ("mqtts", (), "certificate verify failed"),
            ("mqtts", ("--ca-file", certificate), "subscribed"),
        ):
            broker.url = f"{scheme}://{broker.address}"
            with bridge(broker, *options, *trust) as child:
                assert said in child.stderr.readline()
