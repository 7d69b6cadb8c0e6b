import base64
import logging
import time
from types import SimpleNamespace

import pytest
from prometheus_client import generate_latest
from standardwebhooks import Webhook, WebhookVerificationError

from streamact.core.errors import Refusal
from streamact.sinks.kinds import webhook
from tests.receiver import Receiver
from tests.servers import eventually, free_port
from tests.sinks.alerts import Alerts, hook

OLD, NEW, OTHER = ("whsec_" + base64.b64encode(bytes([n]) * 32).decode() for n in (1, 2, 3))


def test_kind_and_url_are_enough_and_the_body_is_the_event(dispatch, alerts):
    with Receiver() as receiver:
        dispatcher = dispatch(hook(receiver.url))
        events = dispatcher.submit_all(alerts.whole())
        dispatcher.close(30)
    assert receiver.bodies() == events
    assert {request.headers["content-type"] for request in receiver.taken} == {"application/json"}
    assert "webhook-signature" not in receiver.taken[0].headers


def test_each_key_of_a_rotation_verifies_whatever_the_names_hold(dispatch, tmp_path):
    keys = tmp_path / "keys"
    keys.write_bytes(f"\ufeff{NEW}\r\n{OLD.rstrip('=')}\r\n".encode())
    event = Alerts(feed="café.\r\nX-Extra: 1").start('"人" \\', members=(2**70, "\n"))
    with Receiver() as receiver:
        dispatch(hook(receiver.url, secret={"file": keys})).submit(event)
        (request,) = eventually(lambda: receiver.taken)
    assert Webhook(OLD).verify(request.body, request.headers) == event
    assert Webhook(NEW).verify(request.body, request.headers) == event
    assert "x-extra" not in request.headers and "." not in request.headers["webhook-id"]
    with pytest.raises(WebhookVerificationError):
        Webhook(OTHER).verify(request.body, request.headers)


def test_a_retry_keeps_its_id_and_is_signed_afresh(dispatch, alerts, monkeypatch):
    monkeypatch.setenv("KEY", NEW)
    behind = [3600]
    clock = SimpleNamespace(time=lambda: time.time() - (behind.pop() if behind else 0))
    monkeypatch.setattr(webhook, "time", clock)
    with Receiver(lambda request: 503 if len(receiver.attempts) == 1 else 200) as receiver:
        dispatch(hook(receiver.url, secret={"env": "KEY"})).submit(event := alerts.start())
        eventually(lambda: receiver.taken)
    first, retry = receiver.attempts
    assert first.headers["webhook-id"] == retry.headers["webhook-id"]
    assert Webhook(NEW).verify(retry.body, retry.headers) == event
    with pytest.raises(WebhookVerificationError, match="too old"):
        Webhook(NEW).verify(first.body, first.headers)


def test_ids_differ_between_events_feeds_and_runs(dispatch):
    sources = [Alerts("a", "run1"), Alerts("b", "run1"), Alerts("a", "run2")]
    with Receiver() as receiver:
        dispatcher = dispatch(hook(receiver.url))
        dispatcher.submit_all([event for source in sources for event in source.whole()])
        dispatcher.close(30)
    assert len({request.headers["webhook-id"] for request in receiver.taken}) == 6


def test_410_stops_the_sending_and_keeps_the_alerts_for_a_restart(dispatch, alerts, caplog):
    with Receiver(lambda request: 410) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        events = dispatcher.submit_all(alerts.whole())
        eventually(lambda: "410 Gone" in caplog.text)
        events += dispatcher.submit_all(alerts.whole())
        assert dispatcher.metric("up") == 0
        dispatcher.close(30)
        assert len(receiver.attempts) == 1

        receiver.answer = lambda request: 204
        dispatch(hook(receiver.url)).close(30)
    assert receiver.bodies() == events


def test_a_redirect_is_a_failure_and_is_not_followed(dispatch, alerts):
    with Receiver() as elsewhere, Receiver(lambda r: (307, {"location": elsewhere.url})) as moved:
        dispatcher = dispatch(hook(moved.url))
        dispatcher.submit(alerts.start())
        eventually(lambda: len(moved.attempts) > 1)
    assert not elsewhere.attempts and dispatcher.waiting == 1


def test_the_reply_to_a_refusal_is_logged_on_one_short_line(dispatch, alerts, caplog):
    with Receiver(lambda request: (400, {}, "missing\nfield \x1b[2Jtext" + "!" * 9999)) as receiver:
        dispatch(hook(receiver.url)).submit(alerts.start())
        (line,) = eventually(lambda: caplog.messages)
    assert r"HTTP 400 Bad Request: missing field \x1b[2Jtext" in line and len(line) < 300


@pytest.mark.parametrize(
    ("user", "key", "expected"),
    [
        ("", "token", "Bearer p@ss"),
        ("al%40ice@", "password", "Basic " + base64.b64encode(b"al@ice:p@ss").decode()),
        ("alice:p%40ss@", None, "Basic " + base64.b64encode(b"alice:p@ss").decode()),
    ],
)
def test_credentials_arrive(dispatch, alerts, monkeypatch, user, key, expected):
    monkeypatch.setenv("CREDENTIAL", "p@ss")
    with Receiver() as receiver:
        monkeypatch.setenv("URL", receiver.url.replace("//", f"//{user}") + "?key=a%2Fb")
        credential = {key: {"env": "CREDENTIAL"}} if key else {}
        dispatch(hook({"env": "URL"}, **credential)).submit(alerts.start())
        (request,) = eventually(lambda: receiver.taken)
    assert (request.path, request.headers["authorization"]) == ("/hook?key=a%2Fb", expected)


def test_no_secret_reaches_a_log_a_metric_or_the_spool(
    dispatch, alerts, monkeypatch, caplog, root_log, tmp_path
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("KEY", NEW)
    monkeypatch.setenv("TOKEN", "hunter2")
    closed = f"user:hunter2@127.0.0.1:{free_port()}"
    with Receiver(lambda request: (500, {}, f"{request.path} {request.headers}")) as receiver:
        dispatcher = dispatch(
            hook(
                receiver.url + "/hunter2?k=hunter2", secret={"env": "KEY"}, token={"env": "TOKEN"}
            ),
            hook(f"http://{closed}/hunter2"),
            {"kind": "alertmanager", "url": f"http://{closed}/hunter2"},
            {"kind": "mqtt", "url": f"mqtt://{closed}"},
            {"kind": "notify", "url": f"json://{closed}/hunter2"},
        )
        dispatcher.submit_all(alerts.whole())
        eventually(lambda: caplog.text.count("will retry") == 5)
        dispatcher.close(30)
    logged = root_log.getvalue()
    assert "HTTP 500" in logged and logged.count("Connection refused") == 4
    files = b"".join(file.read_bytes() for file in (tmp_path / "state").iterdir())
    everything = logged.encode() + generate_latest(dispatcher.registry) + files
    assert b"hunter2" not in everything and NEW[6:].encode() not in everything


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("secret", "hunter2", "sink webhook: secret: must be whsec_"),
        ("secret", "whsec_hunter2é" * 5, "sink webhook: secret: must be whsec_"),
        ("secret", " ", "sink webhook: secret: its environment variable is unset or empty"),
        ("token", "hunter2\nmore", "sink webhook: token: must be one line"),
        ("url", "hunter2", "sink webhook: url must start with http"),
        ("url", "http://user:hunter2/", "sink webhook: url has a malformed host or port"),
    ],
)
def test_an_unusable_secret_is_refused_unquoted(dispatch, monkeypatch, key, value, cause):
    monkeypatch.setenv("GIVEN", value)
    with pytest.raises(Refusal, match=cause) as refusal:
        dispatch(hook(f"http://127.0.0.1:{free_port()}") | {key: {"env": "GIVEN"}})
    assert "hunter2" not in str(refusal.value)
