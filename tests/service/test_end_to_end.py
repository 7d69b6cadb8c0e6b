"""The commands as a user types them, on the bundled recording."""

import json
import re
import signal
import subprocess

import httpx

from streamact.cli.event_lines import line
from streamact.io.files import TrackFile
from streamact.tools import bundled
from tests.servers import eventually
from tests.service.scenes import PATIENT, streamact
from tests.serving import STREAMACT, check_life_cycles, serving, without_run

MODEL = ["--routes", bundled.ROUTES, "--seed", "3"]


def test_send_into_serve_gives_the_events_of_replay(tmp_path):
    file = tmp_path / "events.jsonl"
    streamact("replay", bundled.RECORDING, "--events", file, "--config", bundled.SITE, *MODEL)
    replayed = [json.loads(event) for event in file.read_text().splitlines()]
    site = bundled.SITE.read_text().replace('image = "', f'image = "{bundled.FOLDER}/')
    with serving(*MODEL, config=site + PATIENT) as service:
        streamact("send", bundled.RECORDING, "--to", service.feed, "--speed", "0")
        frames = sum(1 for _ in TrackFile(bundled.RECORDING))
        eventually(lambda: service.metric("streamact_frames_total") == frames)
        assert service.stop() == 0

    check_life_cycles(service.events())
    assert {"group", "activity", "route", "alert"} <= {event["type"] for event in replayed}
    for event in replayed:
        if event.get("reason") == "closed":
            event["reason"] = "shutdown"
    assert without_run(service.events()) == replayed


def test_the_demo_plays_to_its_end_and_closes_what_it_opened():
    printed = subprocess.check_output([*STREAMACT, "demo", "--speed", "0"], text=True)
    assert re.search(r"\+ activity +MEET", printed) and re.search(r"\+ alert +gathering", printed)
    assert printed.count(" s  + ") == printed.count(" s  - ")


def test_the_demo_serves_the_view_where_it_says_and_stops_on_ctrl_c():
    with subprocess.Popen(
        [*STREAMACT, "demo", "--loop"], stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            url = re.search(r"http://\S+", demo.stdout.readline())[0]
            assert httpx.get(f"{url}site", trust_env=False, timeout=60).json()["routes"]
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate()
    assert demo.returncode == 0


def test_a_trackers_text_cannot_command_the_terminal():
    event = {"type": "feed", "change": "start", "id": "f1", "t": 1.0, "since": 1.0, "p": 1.0}
    told = line(event | {"label": "\x1b]0;x\x07", "members": ["a\nb", "\x9b2J"], "feed": "\r"})
    assert re.sub(r"\x1b\[\d+m", "", told).isprintable()


def test_a_line_tells_a_meeting_that_has_gathered_and_how_long_an_outage_was():
    event = {"type": "feed", "id": "f1", "label": "x", "feed": "a", "members": [], "p": 1.0}
    event |= {"t": 9.0, "since": 9.0}
    assert "gathered" in line(event | {"change": "update", "phase": "gathered", "eta": 5.0})
    kept = {"change": "end", "reason": "resumed", "until": 9.0, "began": 100, "ended": 160}
    assert line(event | kept).endswith("resumed, after 60.0 s")
