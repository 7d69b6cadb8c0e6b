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
MORE_RULES = """
[[lines]]
name = "door"
points = [[-30, -25], [-30, -15]]

[[rules]]
name = "door"
line = "door"

[[rules]]
name = "meeting"
activity = "MEET"

[[rules]]
name = "running"
activity = "RUN"
"""
# The engine is slowed by waiting, so that the ratio is the same on any machine. As with a real
# crowd, the cost follows the people who are modelled and the feed's time, tracking takes a
# twentieth, and dropping frames saves little.
SLOW_ENGINE = f"""
import time
from streamact import Engine
from streamact.cli import main
from streamact.service import loop
from streamact.service.overload import policy

def slow(engine, frame, push=Engine.push, last=[0.0]):
    skipped = engine.stats().rows_skipped["overload"]
    events = push(engine, frame)
    aside = engine.stats().rows_skipped["overload"] - skipped
    if len(frame.ids) >= {CROWD}:
        time.sleep(10 * (frame.t - last[0]) * (1 - 0.95 * aside / len(frame.ids)))
        last[0] = frame.t
    return events

Engine.push = slow
loop.REVIEW_SECONDS, policy.LONGEST_HOLD_SECONDS = 0.2, 1.0  # so that recovery is soon over
main()
"""


def scene(t):
    """Three people meet in the bay, and one runs through the door, while many walk far away."""
    people = {id: (1.2 * t, 5.0 * id) for id in range(100, 100 + CROWD)}
    if t >= 2:
        people |= {1: (0.0, 0.0), 2: (0.8, 0.0), 3: (0.4, 0.7)}
    if 1 <= t < 5:
        people[4] = (-41 + 3.7 * t, -20.0)
    x, y = zip(*people.values(), strict=True)
    return {"t": t, "ids": list(people), "x": x, "y": y}


def test_ten_times_overload_loses_no_alert_and_the_engine_recovers():
    program = [sys.executable, "-c", SLOW_ENGINE]
    with (
        Receiver() as receiver,
        serving(config=PATIENT + RULE + MORE_RULES + sink(receiver), program=program) as service,
    ):
        frames = [scene(number / FPS) for number in range(6 * FPS)]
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
        assert sorted((alert["label"], alert["members"]) for alert in alerts) == [
            ("crowd", [1, 2, 3]),
            ("door", [4]),
            ("meeting", [1, 2, 3]),
            ("running", [4]),
        ]

        eventually(lambda: service.metric("streamact_effort") == 1)
        service.send(huddle(6))
        assert service.metric("streamact_frames_dropped_total") == dropped
        assert service.stop() == 0
        check_life_cycles(service.events())
        assert service.events(type="alert", change="start") == alerts
        assert all(alert in receiver.bodies() for alert in alerts)
