"""What is kept on disk: its bound, its lock, its version, and what a crash leaves."""

import resource
import shutil
import sqlite3
import stat
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamact.core.errors import Refusal
from streamact.sinks.message import Message
from streamact.sinks.spool import outbox as outbox_module
from streamact.sinks.spool.outbox import Outbox
from streamact.sinks.spool.store import FILE_NAME, Spool
from tests.receiver import Receiver
from tests.servers import eventually
from tests.sinks.alerts import Alerts, hook


def add(outbox, events):
    for event in events:
        outbox.add(Message.of(event))
    return events


def waiting(outbox):
    return [message.event() for message in outbox.waiting()]


def test_alerts_left_open_are_ended_once(dispatch, alerts):
    with Receiver() as receiver:
        dispatcher = dispatch(hook(receiver.url))
        first, second = alerts.start(), alerts.start()
        update = alerts.update(first, members=(3, 7, 9))
        events = dispatcher.submit_all([first, second, update, *alerts.whole()])
        dispatcher.close(30)
        dispatch(hook(receiver.url)).close(30)
        dispatch(hook(receiver.url)).close(30)
    assert receiver.bodies()[:5] == events
    ends = [
        (e["run"], e["id"], e["change"], e["reason"], e["members"], e["seq"], e["until"])
        for e in receiver.bodies()[5:]
    ]
    assert ends == [
        ("run1", "x1", "end", "crashed", [3, 7, 9], 6, 4.0),
        ("run1", "x2", "end", "crashed", [3, 7], 7, 4.0),
    ]


def test_past_the_bound_updates_go_first_and_then_the_oldest_whole_alerts(
    tmp_path, alerts, monkeypatch
):
    monkeypatch.setattr(outbox_module, "MAX_MESSAGES", 10)
    with closing(Spool(tmp_path)) as spool:
        outbox = Outbox(spool, "sink")
        told = alerts.start("told")
        ongoing = alerts.start("ongoing")
        kept = add(outbox, [ongoing, alerts.end(told)])
        add(outbox, alerts.whole("oldest"))
        add(outbox, [alerts.update(ongoing, p=0.5)])
        kept += add(outbox, alerts.whole() + alerts.whole() + alerts.whole())
    assert waiting(outbox) == kept and outbox.overflowed == 3


def test_what_the_bound_drops_is_logged_and_counted(dispatch, alerts, monkeypatch, caplog):
    monkeypatch.setattr(outbox_module, "MAX_MESSAGES", 10)
    with Receiver(lambda request: 503) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        dispatcher.submit_all([event for _ in range(6) for event in alerts.whole()])
    assert dispatcher.metric("dropped_total", cause="overflow") == 2
    assert "sink webhook is too far behind: lost 2 events" in caplog.text


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(["start", "update", "end", "deliver", "restart"]), min_size=20))
def test_the_outbox_is_bounded_ordered_and_the_same_after_a_restart(steps):
    alerts, unended, added, delivered, dropped = Alerts(), [], 0, 0, 0
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(outbox_module, "MAX_BYTES", 1200),
    ):
        spool = Spool(Path(folder))
        outbox = Outbox(spool, "sink")
        for step in steps:
            if step == "restart":
                before, dropped = outbox.waiting(), dropped + outbox.overflowed
                spool.close()
                spool = Spool(Path(folder))
                outbox = Outbox(spool, "sink")
                assert outbox.waiting() == before
            elif step == "deliver" and len(outbox):
                outbox.remove(outbox.first())
                delivered += 1
            elif step in ("update", "end") and unended:
                event = alerts.end(unended.pop(0)) if step == "end" else alerts.update(unended[0])
                added += len(add(outbox, [event]))
            else:
                unended += add(outbox, [alerts.start()])
                added += 1
            seqs = [event["seq"] for event in waiting(outbox)]
            assert seqs == sorted(set(seqs))
            assert sum(len(message.body) for message in outbox.waiting()) <= 1200
            assert added == delivered + len(outbox) + dropped + outbox.overflowed
        assert outbox.end_open_alerts("crashed", 0.0) == len(unended)
        spool.close()


def test_a_full_disk_stops_no_delivery_and_is_caught_up_with(dispatch, alerts, caplog):
    with Receiver(lambda request: 503) as receiver:
        dispatcher = dispatch(hook(receiver.url))
        spool = dispatcher._spool

        def allow_pages(count):
            with spool.transaction():
                spool._db.execute(f"PRAGMA max_page_count = {count}")

        allow_pages(1)
        events = dispatcher.submit_all(alerts.whole(members=tuple(range(5000))))
        assert dispatcher.registry.get_sample_value("streamact_spool_errors_total") > 0
        assert caplog.text.count("disk is full") == 1
        receiver.answer = lambda request: 200
        eventually(lambda: dispatcher.waiting == 0)

        receiver.answer = lambda request: 503
        events += dispatcher.submit_all(alerts.whole(members=tuple(range(5000))))
        allow_pages(1000)
        dispatcher.close(30)
        receiver.answer = lambda request: 200
        dispatch(hook(receiver.url)).close(30)
    assert receiver.bodies() == events


@contextmanager
def no_room():
    """Make every write to a file fail, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("last_run", ["none", "stopped", "killed"])
def test_it_starts_on_a_full_disk_and_loses_no_waiting_alert(dispatch, alerts, tmp_path, last_run):
    events, state = [], tmp_path / "state"
    with Receiver(lambda request: 503) as receiver:
        if last_run != "none":
            dispatcher = dispatch(hook(receiver.url))
            events += dispatcher.submit_all(alerts.whole())
            as_if_killed = shutil.copytree(state, tmp_path / "copy")
            dispatcher.close(30)
            if last_run == "killed":
                shutil.copytree(as_if_killed, state, dirs_exist_ok=True)
        with no_room():
            dispatcher = dispatch(hook(receiver.url))
            events += dispatcher.submit_all(alerts.whole())
        assert dispatcher.waiting == len(events)
        assert dispatcher.registry.get_sample_value("streamact_spool_errors_total") > 0
        dispatcher.close(30)
        receiver.answer = lambda request: 200
        dispatch(hook(receiver.url)).close(30)
    assert receiver.bodies() == events


def test_two_services_cannot_share_a_spool(tmp_path):
    with closing(Spool(tmp_path)), pytest.raises(Refusal, match="another streamact is using"):
        Spool(tmp_path)
    Spool(tmp_path).close()


def test_only_its_owner_can_read_the_spool(tmp_path, alerts):
    with closing(Spool(tmp_path / "state")) as spool:
        add(Outbox(spool, "sink"), alerts.whole())
        modes = {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "state").iterdir()}
    assert modes == {0o600}


def test_with_no_sinks_nothing_is_kept(dispatch, alerts, tmp_path):
    dispatch().submit(alerts.start())
    assert not (tmp_path / "state").exists()


def test_a_version_1_spool_still_opens(dispatch, tmp_path):
    (tmp_path / "state").mkdir()
    shutil.copy(Path(__file__).with_name("spool-v1.sqlite"), tmp_path / "state" / FILE_NAME)
    with Receiver() as receiver:
        dispatch(hook(receiver.url)).close(30)
    assert [(e["label"], e["change"], e.get("reason")) for e in receiver.bodies()] == [
        ("gathering", "start", None),
        ("gathering", "end", "cleared"),
        ("crowd", "start", None),
        ("crowd", "end", "crashed"),
    ]


def test_a_newer_damaged_or_misplaced_spool_is_refused_untouched(tmp_path):
    file = tmp_path / FILE_NAME
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 2")
    for content, cause in [(file.read_bytes(), "version 2"), (b"?" * 999, "not a database")]:
        file.write_bytes(content)
        with pytest.raises(Refusal, match=cause):
            Spool(tmp_path)
        assert file.read_bytes() == content
    with pytest.raises(Refusal, match=r"cannot keep undelivered alerts in .*Not a directory"):
        Spool(file / "below")
