"""From frames on a socket to the people who are told, through a real `streamact serve`."""

import json
import threading

from click.testing import CliRunner

from streamact.cli import main
from tests.receiver import Receiver
from tests.servers import eventually, free_port
from tests.service.scenes import PATIENT
from tests.serving import serving
from tests.sinks.alerts import listening

RULE = '[[rules]]\nname = "crowd"\nmin_people = 3\n'


def site(*sinks):
    return (
        PATIENT
        + RULE
        + "".join(f'[[sinks]]\nkind = "{kind}"\nurl = "{url}"\n' for kind, url in sinks)
    )


def crowd(people, since, until):
    """Frames of people who stand far apart, on a clock that starts at zero."""
    ids = list(range(people))
    place = {"ids": ids, "x": [8.0 * id for id in ids], "y": [0.0] * people}
    return [{"t": tick / 5, **place} for tick in range(5 * since, 5 * until)]


def test_a_short_replayed_alert_notifies_and_resolves(alertmanager, tmp_path, monkeypatch):
    rows = [
        f"{frame['t']},{id},{x},0\n"
        for frame in crowd(3, 0, 3) + crowd(1, 3, 9)
        for id, x in zip(frame["ids"], frame["x"], strict=True)
    ]
    (tmp_path / "tracks.csv").write_text("t,id,x,y\n" + "".join(rows))
    (tmp_path / "site.toml").write_text(site(("alertmanager", alertmanager.url)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    done = CliRunner().invoke(main, ["replay", "tracks.csv", "--config", "site.toml", "--sinks"])
    assert done.exit_code == 0, done.output

    (resolved,) = eventually(lambda: alertmanager.notified("resolved"))
    (firing,) = alertmanager.notified("firing")
    assert firing["labels"] == resolved["labels"] and firing["labels"]["alertname"] == "crowd"


def test_no_alert_is_lost_to_a_dead_sink_a_stuck_sink_or_a_kill(alertmanager, mosquitto):
    dead_port, release = free_port(), threading.Event()
    with Receiver(lambda request: release.wait() and 200) as stuck, listening(mosquitto) as heard:
        config = site(
            ("webhook", f"http://127.0.0.1:{dead_port}/hook"),
            ("webhook", stuck.url),
            ("alertmanager", alertmanager.url),
            ("mqtt", mosquitto.url),
        )

        def status():
            return [payload for topic, payload in heard if topic == "streamact/status"]

        def over_mqtt():
            return [json.loads(payload) for topic, payload in heard if "/alerts/" in topic]

        with serving(config=config) as service:
            # One short alert, and another left open. The two bad sinks hold up nothing.
            service.send(crowd(3, 0, 3) + crowd(1, 3, 10) + crowd(3, 10, 13))
            published = service.events(type="alert")
            assert [event["change"] for event in published] == ["start", "end", "start"]
            eventually(lambda: over_mqtt() == published)
            eventually(lambda: len(alertmanager.notified("firing")) == 2)
            assert not stuck.taken

            service.kill()
            eventually(lambda: status() == ["online", "offline"])
            stuck.answer = lambda request: 200
            with Receiver(port=dead_port) as revived:
                service.start()
                eventually(lambda: len(alertmanager.notified("resolved")) == 2)
                # A stop in mid-alert ends that alert too.
                service.send(crowd(3, 0, 3))
                assert service.stop() == 0
            eventually(lambda: status() == ["online", "offline"] * 2)
            start, end = service.events(type="alert")[3:]

        crashed = revived.bodies()[3]
        assert (crashed["change"], crashed["reason"]) == ("end", "crashed")
        assert (crashed["run"], crashed["id"]) == (published[2]["run"], published[2]["id"])
        everything = [*published, crashed, start, end]
        assert revived.bodies() == stuck.bodies() == over_mqtt() == everything
        release.set()
