"""Order, retries and independence of sinks, over real HTTP."""

import random
import threading
import time
from contextlib import closing
from email.utils import formatdate
from itertools import pairwise
from types import SimpleNamespace

import pytest

from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.sinks import delivery, poison
from streamact.sinks.delivery import Delivery
from streamact.sinks.kinds import network
from streamact.sinks.message import Message
from streamact.sinks.sink import Failure
from streamact.sinks.spool.outbox import Outbox
from streamact.sinks.spool.store import Spool
from tests.receiver import Receiver
from tests.servers import eventually, free_port
from tests.sinks.alerts import Alerts, hook, target


def test_alerts_wait_in_order_through_an_outage_and_a_restart(dispatch, alerts):
    port = free_port()
    sink = hook(f"http://127.0.0.1:{port}/hook")
    dispatcher = dispatch(sink)
    events = dispatcher.submit_all([event for _ in range(10) for event in alerts.whole()])
    eventually(lambda: dispatcher.metric("failures_total") > 1)
    assert (dispatcher.metric("up"), dispatcher.metric("waiting")) == (0, 20)
    assert dispatcher.metric("oldest_waiting_seconds") > 0
    dispatcher.close(30)

    dispatcher = dispatch(sink)
    events += dispatcher.submit_all(alerts.whole())
    with Receiver(port=port) as receiver:
        eventually(lambda: dispatcher.metric("waiting") == 0)
        dispatcher.close(30)
        assert (dispatcher.metric("up"), dispatcher.metric("delivered_total")) == (1, 22)
        dispatch(sink).close(30)
    assert receiver.bodies() == events


def test_a_stuck_sink_holds_up_neither_the_caller_nor_another_sink(dispatch, alerts):
    release = threading.Event()
    with Receiver(lambda request: release.wait() and 200) as stuck, Receiver() as healthy:
        dispatcher = dispatch(hook(stuck.url), hook(healthy.url))
        events = dispatcher.submit_all([event for _ in range(5) for event in alerts.whole()])
        eventually(lambda: healthy.bodies() == events and stuck.attempts)
        assert not stuck.taken and dispatcher.metric("failures_total") == 0
        release.set()
        eventually(lambda: stuck.bodies() == events)


def test_flush_waits_through_retries_but_not_for_ever(dispatch, alerts):
    with Receiver(lambda request: 503) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        events = dispatcher.submit_all(alerts.whole())
        assert not dispatcher.flush(0.01)
        receiver.answer = lambda request: 200 if len(receiver.attempts) > 3 else 503
        assert dispatcher.flush(60)
    assert receiver.bodies() == events


def test_closing_leaves_a_stuck_sink_behind_and_loses_nothing(dispatch, alerts):
    release = threading.Event()
    with Receiver(lambda request: release.wait() and 503) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        events = dispatcher.submit_all(alerts.whole())
        eventually(lambda: receiver.attempts)
        dispatcher.close(0.01)
        receiver.answer = lambda request: 200
        dispatch(hook(receiver.url)).close(30)
        release.set()
    assert receiver.bodies() == events


def test_a_sink_that_never_answers_is_tried_again(dispatch, alerts, monkeypatch, caplog):
    monkeypatch.setattr(network, "ANSWER_SECONDS", 0.05)
    release = threading.Event()
    with Receiver(lambda request: release.wait() and 200) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        dispatcher.submit(alerts.start())
        eventually(lambda: len(receiver.attempts) > 1)
        release.set()
        eventually(lambda: dispatcher.waiting == 0)
    assert "no answer in time" in caplog.text


@pytest.mark.parametrize("status", [400, 413, 500])
def test_alerts_refused_for_good_do_not_block_the_rest(
    dispatch, alerts, caplog, monkeypatch, status
):
    with Receiver(lambda r: status if r.json()["label"] == "odd" else 200) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        dispatcher.submit_all([event for _ in range(6) for event in alerts.whole("odd")])
        eventually(lambda: dispatcher.metric("failures_total") > delivery.ERRORS_TO_SUSPECT)
        good = dispatcher.submit_all(alerts.whole() + alerts.whole())
        eventually(lambda: len(receiver.taken) == 4)
        assert dispatcher.metric("dropped_total", cause="refused") == 0
        monkeypatch.setattr(poison, "GIVE_UP_SECONDS", 0.0)
        eventually(lambda: dispatcher.waiting == 0)
    assert sorted(receiver.bodies(), key=lambda event: event["seq"]) == good
    assert dispatcher.metric("dropped_total", cause="refused") == 12
    assert "refuses the start of 'odd' (x1, feed 'lobby')" in caplog.text


def test_an_erratic_sink_gets_every_alert_and_each_in_its_own_order(dispatch, alerts):
    luck = random.Random(0)
    with Receiver(lambda request: 200 if luck.random() < 0.25 else 400) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        events = dispatcher.submit_all([event for _ in range(10) for event in alerts.whole()])
        eventually(lambda: dispatcher.waiting == 0)
    assert sorted(receiver.bodies(), key=lambda event: int(event["id"][1:])) == events


def test_a_refused_update_does_not_block_its_own_end(dispatch, alerts):
    with Receiver(lambda r: 413 if r.json()["change"] == "update" else 200) as receiver:
        start = alerts.start()
        events = [start, alerts.update(start, p=0.8), alerts.end(start)]
        dispatch(hook(receiver.url)).submit_all(events)
        eventually(lambda: receiver.bodies() == [events[0], events[2]])


@pytest.mark.parametrize("status", [400, 401, 404, 429, 500, 503])
def test_a_sink_that_refuses_everything_for_a_while_loses_nothing(dispatch, alerts, status):
    with Receiver(lambda request: status) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        events = dispatcher.submit_all([event for _ in range(3) for event in alerts.whole()])
        eventually(lambda: dispatcher.metric("failures_total") > delivery.ERRORS_TO_SUSPECT + 1)
        # Mended just as the oldest message comes round again.
        receiver.answer = lambda r: 200 if receiver.taken or r.json() == events[0] else status
        eventually(lambda: dispatcher.waiting == 0)
    assert receiver.bodies() == events


@pytest.mark.parametrize(
    ("attempt_takes", "retry_after", "gaps"),
    [
        (0, 0, [0.5, 1, 2, 4, 8, 15, 15, 15]),
        (25, 0, [25] * 8),
        (0, 20, [20] * 8),
        (25, 3600, [30] * 8),
    ],
)
def test_retries_slow_down_but_stay_within_30_seconds(
    tmp_path, alerts, monkeypatch, attempt_takes, retry_after, gaps
):
    now, attempts = [0.0], []

    def wait(seconds):
        now[0] += max(seconds, 0)

    def send(message):
        attempts.append(now[0])
        wait(attempt_takes)
        raise Failure("down", retry_after)

    monkeypatch.setattr(delivery, "time", SimpleNamespace(monotonic=lambda: now[0]))
    spool = Spool(tmp_path)
    outbox = Outbox(spool, "sink")
    outbox.add(Message.of(alerts.start()))
    worker = Delivery(
        target(hook("http://127.0.0.1")), SimpleNamespace(send=send, close=lambda: None), outbox
    )
    worker._closing = SimpleNamespace(wait=wait, is_set=lambda: len(attempts) > len(gaps))
    worker._run()
    spool.close()
    assert [b - a for a, b in pairwise(attempts)][: len(gaps)] == gaps


@pytest.mark.parametrize("server_ahead", [0, -3600])
def test_retry_after_is_read_as_seconds_or_as_a_date_on_the_servers_clock(alerts, server_ahead):
    def clock():
        return time.time() + server_ahead

    def wait_for(header):
        receiver.answer = lambda request: (429, {"retry-after": header})
        with pytest.raises(Failure, match="429") as failure:
            sink.send(Message.of(alerts.start()))
        return failure.value.retry_after

    with Receiver(clock=clock) as receiver, closing(target(hook(receiver.url)).open({})) as sink:
        assert wait_for("7") == 7
        assert wait_for(formatdate(clock() + 20, usegmt=True)) == pytest.approx(20, abs=3)
        assert wait_for(time.asctime(time.gmtime(clock() + 20))) == pytest.approx(20, abs=3)
        assert wait_for(formatdate(clock() - 20, usegmt=True)) == wait_for("soon") == 0


def test_waiting_alerts_follow_their_sink_when_the_site_file_changes(dispatch, alerts):
    with Receiver(lambda r: 503) as behind, Receiver() as current, Receiver() as corrected:
        mistyped = hook(f"http://127.0.0.1:{free_port()}", name="pager")
        dispatcher = dispatch(hook(behind.url), hook(current.url), mistyped)
        events = dispatcher.submit_all(alerts.whole())
        dispatcher.close(30)

        dispatch(hook(current.url)).close(30)
        behind.answer = lambda request: 200
        dispatch(hook(corrected.url, name="pager"), hook(current.url), hook(behind.url)).close(30)
    assert behind.bodies() == current.bodies() == corrected.bodies() == events


RULES = [{"name": name, "min_people": 3} for name in ("fire", "queue")]


def test_a_sink_takes_only_the_severities_rules_and_feeds_that_it_chooses(dispatch):
    choices = {
        "all": {},
        "urgent": {"min_severity": "Critical"},
        "queues": {"rules": "Queue"},
        "gate": {"feeds": ["GATE ", "yard"], "min_severity": "warning"},
        "camera": {"feeds": "east"},
    }
    gate, hall = Alerts("gate"), Alerts("hall")
    info, warning = gate.whole("queue", severity="info"), gate.whole("fire", severity="warning")
    critical = hall.whole("fire", severity="critical")
    with Receiver() as receiver:
        sinks = [hook(f"{receiver.url}/{name}", **choice) for name, choice in choices.items()]
        dispatcher = dispatch(*sinks, rules=RULES, feeds={"east": {"scene": "hall"}})
        dispatcher.submit_all(info + warning + critical)
        dispatcher.close(30)
    got = {name: [r.json() for r in receiver.taken if r.path.endswith(name)] for name in choices}
    everything = info + warning + critical
    assert got.pop("camera") == critical
    assert got == {"all": everything, "urgent": critical, "queues": info, "gate": warning}
    with pytest.raises(Refusal, match=r"sink webhook: no rule is named 'qeue'.*queue"):
        dispatch(hook(receiver.url, rules=["qeue"]), rules=RULES)


def test_after_a_reload_each_sink_has_whole_alerts(dispatch, alerts):
    with Receiver() as narrowed, Receiver() as removed, Receiver() as added:
        dispatcher = dispatch()
        dispatcher.reload(Site(sinks=[hook(narrowed.url), hook(removed.url, name="old")]))
        (start,) = dispatcher.submit_all([alerts.start()])
        sinks = [hook(added.url, name="new"), hook(narrowed.url, min_severity="critical")]
        dispatcher.reload(Site(sinks=sinks))
        end, *later = dispatcher.submit_all([alerts.end(start), *alerts.whole()])
        dispatcher.close(30)
    assert (narrowed.bodies(), added.bodies()) == ([start, end], later)
    assert [event.get("reason") for event in removed.bodies()] == [None, "reloaded"]
    assert (dispatcher.metric("up", "new"), dispatcher.metric("up", "old")) == (1, None)


def test_a_reload_reads_secrets_again_and_a_bad_one_changes_nothing(dispatch, alerts, tmp_path):
    token = tmp_path / "token"
    token.write_text("old")
    with Receiver(lambda r: 200 if r.headers["authorization"] == "Bearer new" else 410) as receiver:
        sink = hook(receiver.url, token={"file": token})
        dispatcher = dispatch(sink)
        events = dispatcher.submit_all(alerts.whole())
        eventually(lambda: receiver.attempts)
        token.write_text("new")
        dispatcher.reload(Site(sinks=[sink]))
        assert dispatcher.flush(60)
        with pytest.raises(Refusal, match="sink webhook-2: secret: must be"):
            dispatcher.reload(Site(sinks=[hook(receiver.url), sink | {"secret": {"file": token}}]))
        events += dispatcher.submit_all(alerts.whole())
        dispatcher.close(30)
    assert receiver.bodies() == events
