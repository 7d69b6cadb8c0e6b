"""A live tracker at ten times what the engine can take, over real sockets."""

import sys
import time

import msgpack

from tests.receiver import Receiver
from tests.servers import eventually
from tests.service.scenes import PATIENT, RULE, huddle, sink
from tests.serving import check_life_cycles, serving

FPS = 25
CROWD = 250
MEETING = '[[rules]]\nname = "meeting"\nactivity = "MEET"\nzone = "bay"\n'
# The engine is slowed by waiting, so that the ratio is the same on any machine. As with a real
# crowd, the cost follows the people and the feed's time, and dropping frames saves little.
# The backlog is reviewed more often than usual only to keep the test short.
SLOW_ENGINE = f"""
import time
from streamact import Engine
from streamact.cli import main
from streamact.service import loop

def slow(engine, frame, push=Engine.push, last=[0.0]):
    if len(frame.ids) >= {CROWD}:
        time.sleep(min(10 * abs(frame.t - last[0]), 0.6))
    last[0] = frame.t
    return push(engine, frame)

Engine.push = slow
loop.REVIEW_SECONDS = 0.1
main()
"""


def with_crowd(frame, people_in_the_bay):
    crowd = range(100, 100 + CROWD)
    far = {"ids": crowd, "x": [5.0 * id for id in crowd], "y": [0.0] * CROWD}
    return frame | {key: [*far[key], *frame[key][:people_in_the_bay]] for key in far}


def test_ten_times_overload_loses_no_alert_and_the_engine_recovers():
    program = [sys.executable, "-c", SLOW_ENGINE]
    with (
        Receiver() as receiver,
        serving(config=PATIENT + RULE + MEETING + sink(receiver), program=program) as service,
    ):
        frames = [with_crowd(f, 3 * (f["t"] >= 2)) for f in huddle(0, seconds=6, fps=FPS)]
        tracker, began = service.tracker(), time.monotonic()
        for seq, frame in enumerate(frames):
            time.sleep(max(began + frame["t"] - time.monotonic(), 0))
            tracker.send(msgpack.packb(frame | {"seq": seq}))
        eventually(lambda: service.handled() == len(frames))

        dropped = service.metric("streamact_frames_dropped_total")
        assert dropped > len(frames) / 2
        assert service.metric("streamact_frames_total") == len(frames) - dropped
        assert service.metric("streamact_rows_skipped_total", cause="overload") >= CROWD
        assert service.log().index("of the proposals") < service.log().index("dropping frames")
        alerts = service.events(type="alert", change="start")
        assert sorted(alert["label"] for alert in alerts) == ["crowd", "meeting"]
        assert all(alert["members"] == [1, 2, 3] for alert in alerts)

        eventually(lambda: service.metric("streamact_effort") == 1)
        service.send(huddle(6))
        assert service.metric("streamact_frames_dropped_total") == dropped
        assert service.stop() == 0
        check_life_cycles(service.events())
        assert all(alert in receiver.bodies() for alert in alerts)
