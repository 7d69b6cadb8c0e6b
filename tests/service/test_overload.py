"""A live tracker at ten times what the engine can take, over real sockets."""

import sys
import time

import msgpack

from tests.receiver import Receiver
from tests.servers import eventually
from tests.service.scenes import PATIENT, RULE, huddle, sink
from tests.serving import check_life_cycles, serving

FPS = 100
# Slowed by waiting rather than by a crowd, so that the ratio is the same on any machine.
# The backlog is reviewed more often than usual only to keep the test short.
SLOW_ENGINE = f"""
import time
from streamact import Engine
from streamact.cli import main
from streamact.service import loop

def slow(engine, frame, push=Engine.push):
    time.sleep(10 / {FPS} if 100 <= frame.t < 200 else 0)
    return push(engine, frame)

Engine.push = slow
loop.REVIEW_SECONDS = 0.1
main()
"""


def test_ten_times_overload_loses_no_alert_and_the_engine_recovers():
    program = [sys.executable, "-c", SLOW_ENGINE]
    with (
        Receiver() as receiver,
        serving(config=PATIENT + RULE + sink(receiver), program=program) as service,
    ):
        frames = huddle(100, seconds=4.5, fps=FPS)
        for frame in frames[: 2 * FPS]:  # they come into the bay only once frames are being shed
            frame["ids"] = frame["x"] = frame["y"] = []
        tracker, began = service.tracker(), time.monotonic()
        for seq, frame in enumerate(frames):
            time.sleep(max(began + seq / FPS - time.monotonic(), 0))
            tracker.send(msgpack.packb(frame | {"seq": seq}))
        eventually(lambda: service.handled() == len(frames))

        dropped = service.metric("streamact_frames_dropped_total")
        assert dropped > len(frames) / 2
        assert service.metric("streamact_frames_total") == len(frames) - dropped
        assert "overloaded" in service.log()
        (alert,) = service.events(label="crowd", change="start")
        assert 103 <= alert["t"] <= 104

        eventually(lambda: service.metric("streamact_effort") == 1)
        service.send(huddle(200))
        assert service.metric("streamact_frames_dropped_total") == dropped
        assert service.stop() == 0
        check_life_cycles(service.events())
        assert alert in receiver.bodies()
