"""Whatever goes wrong, every start gets its end and no alert is lost."""

import resource
import subprocess
import sys
from pathlib import Path

from streamact.core.frame import Frame
from streamact.core.limits import MAX_FEEDS
from streamact.core.message import Message
from streamact.sender import Sender
from streamact.subscriber import Subscriber
from tests.receiver import Receiver
from tests.servers import eventually, free_port
from tests.service.scenes import PATIENT, RULE, huddle, sink
from tests.serving import check_life_cycles, serving

CONSUMER = Path(__file__).parents[2] / "services" / "alert_consumer.py"
# No file may hold a byte. The engine is compiled first, since its cache is a file too.
FULL_DISK = """
import resource
from streamact.cli import main
from streamact.engine import warm_up

warm_up()
resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
main()
"""
SILENCE = """
[engine]
silence_seconds = 1

[[rules]]
name = "blind"
feed = "never"
silent_seconds = 1
"""


def test_silence_ends_every_open_event_and_a_feed_that_never_sends_is_noticed():
    with Receiver() as receiver, serving(config=SILENCE + RULE + sink(receiver)) as service:
        service.send(huddle())
        eventually(lambda: service.events(label="crowd", reason="silent"))
        feed = service.get("/state").json()["feeds"]["default"]
        assert [event["type"] for event in feed["open"]] == ["feed"]
        assert feed["health"]["status"] == "silent"

        service.send(huddle(10))
        assert service.stop() == 0

        check_life_cycles(service.events())
        assert service.events(label="silent", feed="default", reason="resumed")
        assert service.log().count("feed 'default': frames are arriving") >= 2
        blind = service.events(label="blind", feed="never")
        assert [event.get("reason") for event in blind] == [None, "shutdown"]
        alerts = [e for e in service.events(type="alert") if e["change"] != "update"]
        assert [body for body in receiver.bodies() if body["change"] != "update"] == alerts


def test_on_a_full_disk_it_starts_and_alerts_and_keeps_history_once_there_is_room():
    program = [sys.executable, "-c", FULL_DISK]
    with (
        Receiver() as receiver,
        serving(config=PATIENT + RULE + sink(receiver), program=program) as service,
    ):
        service.send(huddle())
        eventually(receiver.bodies)
        assert service.metric("streamact_history_failing") == 1
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        service.send(huddle(), feed="later")
        eventually(lambda: '"crowd"' in service.get("/history?feed=later").text)
        assert service.stop() == 0


def test_clients_outlive_a_killed_engine():
    with serving(config=PATIENT + RULE) as service:
        service.send(huddle())
        command = [sys.executable, CONSUMER, service.publish, service.address]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as consumer:
            try:
                assert consumer.stdout.readline() == "firing: 'crowd' on 'default'\n"
                with Subscriber(service.publish, service.url) as client:
                    started = eventually(client.receive)
                    service.kill()
                    service.start().send(huddle(seconds=0.1) + huddle(100))
                    ended = eventually(client.receive)[: len(started)]
                assert consumer.stdout.readline() == "firing: nothing\n"
                assert consumer.stdout.readline() == "firing: 'crowd' on 'default'\n"
            finally:
                consumer.kill()
    assert [(e["id"], e["reason"]) for e in ended] == [(e["id"], "restarted") for e in started]


def test_feeds_past_the_limit_are_refused_on_bound_pull_endpoints_and_the_rest_go_on():
    other = f"tcp://127.0.0.1:{free_port()}"
    with (
        serving("--bind", "--pull", "--feed", other) as service,
        Sender(service.feed, bind=False, push=True, lossless=True) as many,
        Sender(other, "0", bind=False, push=True, lossless=True) as one,
    ):
        for number in range(MAX_FEEDS + 5):
            many.send(Message(0.0, [], feed=str(number)))
        eventually(lambda: service.handled() == MAX_FEEDS + 5)
        one.send(Frame(0.1))
        eventually(lambda: service.metric("streamact_frames_total", feed="0") == 2)
        assert service.metric("streamact_frames_rejected_total", cause="too_many_feeds") == 5
        assert len(service.get("/state").json()["feeds"]) == MAX_FEEDS
        assert f"limit of {MAX_FEEDS} feeds" in service.log()
