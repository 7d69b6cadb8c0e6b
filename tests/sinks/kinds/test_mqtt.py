import json
import socketserver
import subprocess
import threading
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.config.site import Site
from streamact.sinks.kinds import mqtt
from streamact.sinks.sink import Failure
from tests.servers import Mosquitto, eventually, require
from tests.sinks.alerts import Alerts, listening, target


def sink(url, **more):
    return {"kind": "mqtt", "url": url, **more}


def events_in(heard):
    return [json.loads(payload) for topic, payload in heard if "/alerts/" in topic]


def test_events_come_between_online_and_offline_and_only_the_status_is_retained(
    dispatch, mosquitto
):
    with listening(mosquitto) as heard:
        dispatcher = dispatch(sink(mosquitto.url))
        events = dispatcher.submit_all(Alerts(feed="hall/+").whole("#1 café\0"))
        dispatcher.close(30)
        eventually(lambda: len(heard) == 4)
    assert (heard[0], heard[3]) == (("streamact/status", "online"), ("streamact/status", "offline"))
    assert heard[1][0] == "streamact/alerts/hall%2F%2B/%231 café%00"
    assert events_in(heard) == events

    with listening(mosquitto) as late:
        dispatch(sink(mosquitto.url, topic="other"))
        eventually(lambda: ("other/status", "online") in late)
    assert late == [("streamact/status", "offline"), ("other/status", "online")]


def test_the_will_says_offline_when_the_link_dies(mosquitto):
    config = target(sink(mosquitto.url))
    client = config.open({})
    client.refresh()
    with listening(mosquitto) as heard:
        client._drop()
        eventually(lambda: [payload for _, payload in heard] == ["online", "offline"])


def test_online_is_said_again_after_another_client_signs_off(mosquitto, monkeypatch):
    config = target(sink(mosquitto.url))
    service, replay = (config.open({}) for _ in range(2))
    service.refresh()
    replay.refresh()
    replay.close()
    monkeypatch.setattr(mqtt, "STATUS_SECONDS", 0.0)
    service.refresh()
    with listening(mosquitto) as heard:
        assert eventually(lambda: heard) == [("streamact/status", "online")]
    service.close()


def test_a_broker_that_refuses_version_5_is_spoken_to_in_3_1_1():
    versions = []

    class OldBroker(socketserver.BaseRequestHandler):
        def handle(self):
            connect = self.request.recv(1024)
            versions.append(connect[connect.index(b"MQTT") + 4])
            self.request.sendall(bytes([0x20, 2, 0, 1]))  # CONNACK: unacceptable version

    with socketserver.TCPServer(("127.0.0.1", 0), OldBroker) as broker:
        config = target(sink(f"mqtt://127.0.0.1:{broker.server_address[1]}"))
        client = config.open({})
        threading.Thread(target=broker.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(Failure):
            client.refresh()
        broker.shutdown()
    assert versions == [5, 4]


def test_a_broker_without_retained_messages_gets_alerts_and_the_status(dispatch, alerts, tmp_path):
    config = "allow_anonymous true\nretain_available false"
    with Mosquitto(tmp_path, config) as broker, listening(broker) as heard:
        dispatcher = dispatch(sink(broker.url))
        events = dispatcher.submit_all(alerts.whole())
        dispatcher.close(30)
        assert dispatcher.metric("failures_total", "mqtt") == 0
        eventually(lambda: len(heard) == 4)
    assert (heard[0][1], events_in(heard), heard[3][1]) == ("online", events, "offline")


def test_a_reload_does_not_sign_off_an_unchanged_sink(dispatch, alerts, mosquitto):
    with listening(mosquitto) as heard:
        dispatcher = dispatch(sink(mosquitto.url))
        eventually(lambda: heard)
        dispatcher.reload(Site(sinks=[sink(mosquitto.url)]))
        dispatcher.submit(alerts.start())
        eventually(lambda: events_in(heard))
    assert len(heard) == 2


def test_after_an_outage_it_is_online_again_and_nothing_is_lost(dispatch, alerts, mosquitto):
    dispatcher = dispatch(sink(mosquitto.url))
    with listening(mosquitto) as heard:
        eventually(lambda: heard)
    mosquitto.stop()
    events = dispatcher.submit_all(alerts.whole() + alerts.whole())
    eventually(lambda: dispatcher.metric("failures_total", "mqtt"))
    with dispatcher._spool.transaction():  # keeps delivery back until someone is listening
        mosquitto.start()
        subscription = listening(mosquitto)
        heard = subscription.__enter__()
    eventually(lambda: dispatcher.waiting == 0 and events_in(heard)[-1:] == events[-1:])
    subscription.__exit__(None, None, None)
    assert events_in(heard) == events and ("streamact/status", "online") in heard


@pytest.mark.parametrize(
    "limit", ["acl_file {acl}", "max_packet_size 999", "message_size_limit 999"]
)
def test_an_alert_that_the_broker_refuses_is_passed_and_not_taken_for_delivered(
    dispatch, alerts, tmp_path, limit
):
    acl = tmp_path / "acl"
    acl.write_text("topic read #\ntopic streamact/status\ntopic streamact/alerts/+/gathering\n")
    config = "allow_anonymous true\n" + limit.format(acl=acl)
    with Mosquitto(tmp_path, config) as broker, listening(broker) as heard:
        dispatcher = dispatch(sink(broker.url))
        dispatcher.submit_all(alerts.whole("odd", members=tuple(range(999))))
        events = dispatcher.submit_all(alerts.whole())
        eventually(lambda: dispatcher.waiting == 2 and events_in(heard) == events)
    assert dispatcher.metric("delivered_total", "mqtt") == 2


def test_tls_and_a_password(dispatch, alerts, tmp_path, monkeypatch, caplog, authority):
    users = tmp_path / "users"
    subprocess.run([require("mosquitto_passwd"), "-c", "-b", users, "site", "p@ss"], check=True)
    config = f"certfile {authority.certificate}\nkeyfile {authority.key}\npassword_file {users}"

    with Mosquitto(tmp_path, config) as broker:

        def attempt(password, **more):
            monkeypatch.setenv("PASSWORD", password)
            dispatcher = dispatch(
                sink(f"mqtts://site@{broker.address}", password={"env": "PASSWORD"}, **more)
            )
            dispatcher.submit_all(alerts.whole())
            dispatcher.close(30)
            return dispatcher.metric("delivered_total", "mqtt")

        assert attempt("p@ss") == 0 and "certificate is refused" in caplog.text
        assert attempt("wrong", ca_file=authority.file) == 0 and "Not authorized" in caplog.text
        assert attempt("p@ss", ca_file=authority.file) == 6


@settings(derandomize=True, deadline=None)
@given(st.text("/+#%$ 2Fa\0\n\x7f\x85é門\uffff"))
def test_any_name_is_one_level_of_a_topic_and_can_be_read_back(name):
    level = mqtt.topic_level(name)
    assert unquote(level) == name
    assert level.isprintable() and not set(level) & set("/+#")
