import json
import time
from datetime import datetime
from types import SimpleNamespace

import pytest

from streamact.sinks.kinds import alertmanager as module
from streamact.sinks.kinds import endpoint
from streamact.sinks.message import Message
from tests.receiver import Receiver
from tests.servers import Alertmanager, eventually
from tests.sinks.alerts import Alerts, target


def sink(url, **more):
    return {"kind": "alertmanager", "url": url, **more}


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.fixture
def clock(monkeypatch):
    """Time passes when `now` grows. The wall clock alone jumps when `error` changes."""
    clock = SimpleNamespace(now=time.time(), error=0.0)
    clock.time, clock.monotonic = lambda: clock.now + clock.error, lambda: clock.now
    monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(endpoint, "time", clock)
    return clock


def direct(url, memory, **more):
    return target(sink(url, **more)).open(memory)


def test_an_alert_that_ended_during_an_outage_still_notifies_and_resolves(
    dispatch, alerts, alertmanager
):
    alertmanager.stop()
    dispatcher = dispatch(sink(alertmanager.url))
    start, _ = dispatcher.submit_all(alerts.whole(zone="bay", severity="critical"))
    eventually(lambda: dispatcher.metric("failures_total", "alertmanager"))
    alertmanager.start()
    eventually(lambda: dispatcher.waiting == 0)
    dispatcher.close(30)  # resolving needs nothing more from us

    (resolved,) = eventually(lambda: alertmanager.notified("resolved"))
    (firing,) = alertmanager.notified("firing")
    assert firing["labels"] == resolved["labels"]
    assert firing["labels"]["severity"] == "critical"
    assert firing["generatorURL"] == "http://127.0.0.1:8765/#run=run1&feed=lobby&id=x1"
    assert firing["annotations"]["summary"] == "gathering in bay on feed lobby"
    assert seconds(firing["startsAt"]) == pytest.approx(start["time"], abs=0.002)


def test_identity_holds_through_updates_and_keeps_alerts_of_one_rule_apart(dispatch, alertmanager):
    name = 'bay "7" {{ x }}\n門'
    alerts = Alerts(feed=name)
    url = alertmanager.url + "/api/v2/alerts/"
    dispatcher = dispatch(sink(url, labels={"severity": "page"}, hold_seconds=0))
    first, second = alerts.start(name), alerts.start(name, severity="info")
    dispatcher.submit_all([first, second, alerts.update(first, members=(3, 7, 9), p=0.5)])
    eventually(lambda: dispatcher.waiting == 0)
    assert sorted(a["annotations"]["members"] for a in alertmanager.active()) == ["3, 7", "3, 7, 9"]

    dispatcher.submit(alerts.end(second))
    eventually(lambda: len(alertmanager.active()) == 1)
    (left,) = alertmanager.active()
    assert left["annotations"]["members"] == "3, 7, 9"
    assert left["labels"].pop("alert_id")
    assert left["labels"] == {"alertname": name, "feed": name, "severity": "page"}


def test_a_restarted_alertmanager_is_told_again_and_given_time_again(tmp_path, alerts, clock):
    with Receiver() as receiver, Alertmanager(tmp_path, receiver, "30s", "5m") as server:
        clock.now, memory = time.time(), {}
        first_run = direct(server.url, memory)
        for event in [alerts.start("long"), *alerts.whole("short")]:
            first_run.send(Message.of(event))
        ends = {a["labels"]["alertname"]: seconds(a["endsAt"]) for a in server.active()}
        assert ends["short"] == pytest.approx(time.time() + 302, abs=10)
        assert ends["long"] <= time.time() + 300  # so it expires, should we be killed for good

        server.stop()
        server.start()
        assert server.active() == []
        clock.now += 1000
        direct(server.url, memory).refresh()
        ends = {a["labels"]["alertname"]: seconds(a["endsAt"]) for a in server.active()}
        assert ends["short"] == pytest.approx(time.time() + 302, abs=10) and "long" in ends


def test_firing_alerts_are_repeated_unprompted(dispatch, alerts, monkeypatch):
    monkeypatch.setattr(module.Alertmanager, "refresh_seconds", 0.01)
    with Receiver() as receiver:
        dispatch(sink(receiver.url)).submit(alerts.start())
        eventually(lambda: len(receiver.taken) > 2)
    first, *repeats = receiver.bodies()
    assert all(repeat == first for repeat in repeats) and "endsAt" not in first[0]


def test_a_long_alert_resolves_at_once_and_is_repeated_for_five_minutes(alerts, clock):
    with Receiver(clock=clock.time) as receiver:
        memory = {}
        client = direct(receiver.url, memory)
        client.send(Message.of(start := alerts.start()))
        clock.now += 1000
        client.send(Message.of(alerts.end(start) | {"time": clock.now}))
        ended = clock.now
        clock.now += 299
        assert client.refresh()
        clock.now += 2
        assert not client.refresh() and not memory
    _, (end,), (repeat,) = receiver.bodies()
    assert end == repeat and seconds(end["endsAt"]) == pytest.approx(ended, abs=0.002)


@pytest.mark.parametrize("jump", [-3600, 3600])
@pytest.mark.parametrize("server_jumps_too", [False, True])
@pytest.mark.parametrize("restart", [False, True])
def test_a_jump_of_the_wall_clock_neither_hides_an_alert_nor_keeps_it_active(
    alerts, clock, jump, server_jumps_too, restart
):
    server_clock, memory = clock.time if server_jumps_too else clock.monotonic, {}
    with Receiver(clock=server_clock) as receiver:
        client = direct(receiver.url, memory, hold_seconds=30)
        client.send(Message.of((start := alerts.start()) | {"time": clock.time()}))
        clock.now, clock.error = clock.now + 5, jump
        client = direct(receiver.url, memory, hold_seconds=30) if restart else client
        client.send(Message.of(alerts.end(start) | {"time": clock.time()}))
    (end,) = receiver.bodies()[-1]
    assert seconds(end["startsAt"]) <= server_clock() + 1.5
    # Nothing can tell a jump forward during a restart from time that has passed.
    least = -1.5 if restart and jump > 0 else 23.5
    assert least <= seconds(end["endsAt"]) - server_clock() <= 31.5


def test_an_alert_that_version_0_2_stored_is_still_repeated():
    stored = {"labels": {"alertname": "old"}, "annotations": {}, "began": 1.7e9, "ended": None}
    stored |= {"held_from": 1.7e9, "held_until": 1.7e9 + 302, "flushed": True}
    with Receiver() as receiver:
        assert direct(receiver.url, {"key": json.dumps(stored)}).refresh()
    assert seconds(receiver.bodies()[0][0]["startsAt"]) == 1.7e9


@pytest.mark.parametrize(
    ("route", "longest"),
    [
        ("", 300),
        ("  group_wait: 1s\n", 300),
        ("  group_interval: 5s\n", 30),
        ("  group_wait: 0s\n  group_interval: 1s500ms\n", 1.5),
        ("  routes:\n  - group_wait: 1m30s\n  group_wait: 1s\n  group_interval: 1s\n", 90),
        ("  routes:\n  - receiver: b\n    group_wait: 1s\n    group_interval: 1s\n", 300),
        ("  group_interval: 1d\n", 600),
    ],
)
def test_the_hold_outlasts_the_slowest_flush(route, longest):
    assert module.hold_for(f"route:\n  receiver: a\n{route}") == longest + 2
