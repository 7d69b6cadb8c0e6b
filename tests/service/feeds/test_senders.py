"""Two trackers under one name, and one tracker that only looks like two."""

import pytest

from streamact.engine import Engine
from streamact.io.wire import from_map
from tests.service.offline import Offline
from tests.service.scenes import RULE, huddle, numbered
from tests.serving import check_life_cycles, without_run

DOOR = """
[[lines]]
name = "door"
points = [[-5, -0.2], [5, -0.2]]

[[rules]]
name = "door"
line = "door"
"""


def across_the_door(frames):
    """Another tracker's people, who have the same ids."""
    return [frame | {"y": [-0.5, -0.5, -0.5]} for frame in frames]


def interleaved(ours, theirs):
    return ours[:20] + [f for pair in zip(ours[20:], theirs, strict=False) for f in pair]


@pytest.mark.parametrize(
    "ours, theirs",
    [
        (numbered(huddle()), numbered(huddle(2.01))),
        (numbered(huddle()), numbered(huddle(2.01), first=5000)),
        (numbered(huddle()), numbered(huddle(2), first=20)),
        (numbered(huddle()), numbered(huddle(2), first=20, connection=1)),
        (numbered(huddle(1.7e9)), numbered(huddle(0))),
        (huddle(), [frame | {"connection": 1} for frame in huddle(2.01)]),
        (huddle(1.7e9), huddle(0)),
    ],
    ids=["younger", "older", "in step", "own socket", "own clock", "no seq", "only the clock"],
)
def test_a_second_tracker_is_named_and_does_not_disturb_the_first(ours, theirs, tmp_path):
    service = Offline(RULE + DOOR, tmp_path)
    service.send(interleaved(ours, across_the_door(theirs)), apart=0.05)
    assert service.snapshot("default").stats.frames == len(ours)
    check_life_cycles(service.close())
    (told,) = service.pick(type="feed", change="start")
    assert told["label"] == "two_trackers" and "'default'" in told["detail"]
    assert [alert["label"] for alert in service.pick(type="alert", change="start")] == ["crowd"]


def test_when_the_first_tracker_stops_the_second_takes_over_with_no_false_crossing(tmp_path):
    service = Offline(RULE + DOOR, tmp_path)
    theirs = across_the_door(numbered(huddle(2.01, 12), first=5000))
    service.send(interleaved(numbered(huddle()), theirs) + theirs[40:], apart=0.05)
    check_life_cycles(service.close())
    ends = [(e["label"], e["reason"]) for e in service.pick(type="alert", change="end")]
    assert ends == [("crowd", "restarted"), ("crowd", "shutdown")]


@pytest.mark.parametrize("pause", [0.1, 0.8])
@pytest.mark.parametrize("connection", [0, 1])
def test_a_tracker_that_restarts_with_its_ids_in_another_order_crosses_no_line(
    pause, connection, tmp_path
):
    def either_side(ids, start):
        places = {"ids": ids, "x": [0, 0, 3, 3], "y": [-0.6, 0.2, -0.6, 0.2]}
        return numbered([places | {"t": start + i / 10} for i in range(50)])

    service = Offline(DOOR, tmp_path)
    service.send(either_side([1, 2, 3, 4], 0))
    service.send(either_side([2, 1, 4, 3], 4.9 + pause), connection)
    assert service.snapshot("default").stats.frames == 100
    assert not service.pick(type="alert")


@pytest.mark.parametrize(
    "frames",
    [
        numbered(huddle()) + numbered(huddle(6)),
        numbered(huddle()) + numbered(huddle(0), connection=1),
        numbered(huddle()) + numbered(huddle(6), first=60, connection=1),
        huddle() + [frame | {"connection": 1} for frame in huddle(6)],
        [frame for frame in numbered(huddle(0, 12)) if frame["seq"] % 7 < 3],
        [frame | {"seq": 0} for frame in huddle()],
        [frame | {"t": -50} if i % 10 == 9 else frame for i, frame in enumerate(huddle())],
    ],
    ids=["restart", "new clock", "reconnect", "no seq", "lossy", "constant seq", "stray times"],
)
def test_every_frame_of_one_tracker_reaches_the_engine_as_in_a_replay(frames, tmp_path):
    service = Offline(RULE, tmp_path)
    service.send(frames)
    service.wait(1)
    engine = Engine(config=service.site)
    replayed = [e for frame in frames for e in engine.push(from_map(frame))]
    assert without_run(service.close()) == [
        e.as_dict() for e in replayed + engine.close("shutdown")
    ]


def test_frames_that_come_late_or_twice_are_not_a_second_tracker_or_a_restart(tmp_path):
    frames = numbered(huddle())
    for i in range(50, 5, -7):
        frames.insert(i, frames[i - 1 - i % 2])
    service = Offline(RULE, tmp_path)
    service.send(frames)
    assert service.snapshot("default").rejected == {"out_of_sequence": 7}
    assert not service.pick(type="feed") and not service.pick(change="end")
