"""Engines in actors, on a real local Ray cluster."""

import os
import re
import signal

from streamact import Engine, load_site
from streamact.simulation import simulate
from tests.servers import eventually
from tests.service.scenes import PATIENT, RULE, huddle
from tests.serving import check_life_cycles, serving, without_run


def test_workers_give_the_events_of_one_process_and_a_killed_one_is_replaced():
    frames = list(simulate("lobby", seed=1, seconds=30).frames())
    with serving("--workers", 2, "--seed", 5, config=PATIENT + RULE) as service:
        service.send(huddle(), feed="unlucky")
        service.send(frames[:150], feed="lobby")
        assert service.get("/state?feed=lobby").json()["feeds"]["lobby"]["people"]

        pid = re.search(r"'unlucky' runs in process (\d+)", service.log())[1]
        os.kill(int(pid), signal.SIGKILL)
        service.send(frames[150:], feed="lobby")
        eventually(lambda: service.events(feed="unlucky", type="alert", reason="engine_lost"))
        # Frames that wait for a slow restart may be shed, like any others that wait too long.
        eventually(lambda: service.log().count("'unlucky' runs in process") == 2, 180)
        service.send(huddle(6), feed="unlucky")

        assert service.metric("streamact_engine_restarts_total", feed="unlucky") == 1
        assert service.metric("streamact_engine_restarts_total", feed="lobby") == 0
        # A busy worker's totals are those last known.
        eventually(lambda: service.metric("streamact_frames_total", feed="unlucky") == 120)
        eventually(lambda: service.metric("streamact_frames_total", feed="lobby") == len(frames))
        engine = Engine(config=load_site(service.folder / "site.toml"), seed=5, feed="lobby")
        assert service.stop() == 0

    check_life_cycles(service.events())
    ends = service.events(feed="unlucky", type="alert", change="end")
    assert [event["reason"] for event in ends] == ["engine_lost", "shutdown"]
    alone = [event for frame in frames for event in engine.push(frame)] + engine.close("shutdown")
    assert without_run(service.events(feed="lobby")) == [event.as_dict() for event in alone]
