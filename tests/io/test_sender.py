import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import zmq
import zmq.auth

from streamact import Frame, Refusal, Sender
from streamact.cli.live import send
from streamact.config.feeds import FeedSettings
from streamact.core.message import Message
from streamact.io.sockets import ClientKeys, ServerKeys, is_local
from streamact.tracking.ground.intake import Intake
from tests.io.helpers import listening, process, run, table
from tests.servers import free_port

ANY_PORT = "tcp://127.0.0.1:*"
FRAME = Frame(1.0, [3], [[0.0, 1.0]])


def test_it_loads_nothing_heavy_and_lets_its_process_end():
    script = (
        f"import sys; from streamact import Frame, Sender; sender = Sender('{ANY_PORT}');"
        "sender.send(Frame(0)); sys.exit(len({'numba', 'scipy', 'polars'} & set(sys.modules)))"
    )
    with process("-c", script) as child:
        assert child.wait(60) == 0, child.stderr.read()


@pytest.mark.parametrize("push", [False, True])
def test_without_an_engine_frames_are_dropped_and_seq_shows_it(push):
    with Sender(ANY_PORT, "gate", push=push) as sender:
        assert not any(sender.send(FRAME) for _ in range(5))
        with listening(sender.endpoint, zmq.PULL if push else zmq.SUB) as receive:
            assert sender.wait(60) and sender.send(FRAME)
            message = receive()
    assert (message.feed, message.seq, message.xy.tolist()) == ("gate", 5, [[0, 1]])


def test_a_stalled_engine_never_blocks_the_tracker():
    crowd = Frame(0.0, np.arange(300), np.ones((300, 2)))
    with (
        Sender(ANY_PORT, push=True) as sender,
        listening(sender.endpoint, zmq.PULL, rcvhwm=1, rcvbuf=4096),
    ):
        assert sender.wait(60)
        assert not all(sender.send(crowd) for _ in range(100_000))


def test_ultralytics_results_with_and_without_ids():
    def results(*rows):
        data = SimpleNamespace(cpu=lambda: np.array(rows, np.float32))  # as a tensor on a GPU
        return SimpleNamespace(boxes=SimpleNamespace(data=data), names={0: "person", 24: "bag"})

    with Sender(ANY_PORT, lossless=True) as sender, listening(sender.endpoint) as receive:
        sender.send([results([1, 2, 3, 4, 7, 0.5, 0], [1, 2, 3, 4, 8, 0.25, 24])], t=1)
        sender.send(results([1, 2, 3, 4, 0.5, 0]), t=2)
        tracked, untracked = receive(), receive()
        with pytest.raises(Refusal, match="no clock"):
            sender.send(results())
    assert (tracked.ids, tracked.classes) == ([7, 8], ["person", "bag"])
    assert (tracked.boxes[0].tolist(), tracked.scores.tolist()) == ([1, 2, 3, 4], [0.5, 0.25])
    assert (untracked.t, untracked.ids) == (2, [None])


def test_a_frames_vehicles_reach_the_engine_as_vehicles():
    with Sender(ANY_PORT, lossless=True) as sender, listening(sender.endpoint) as receive:
        sender.send(Frame(0.0, [np.int64(1), 10**30], np.eye(2), is_person=[True, False]))
        frame = Intake(FeedSettings()).rows(receive())
    assert (frame.ids, frame.is_person.tolist()) == ([1, str(10**30)], [True, False])


def test_curve():
    engine_public, engine_secret = zmq.auth.create_certificates(".", "engine")
    _, tracker_secret = zmq.auth.create_certificates(".", "tracker")
    with Sender(ANY_PORT, keys=ClientKeys(tracker_secret, engine_public)) as sender:
        with listening(sender.endpoint):
            assert not sender.wait(0.2)
        with listening(sender.endpoint, keys=ServerKeys(Path(engine_secret))) as receive:
            assert sender.wait(60) and sender.send(FRAME)
            assert receive().ids == [3]
    with pytest.raises(Refusal, match="no secret key"):
        Sender(ANY_PORT, keys=ClientKeys(engine_public, engine_public))


def test_which_endpoints_stay_on_this_machine():
    local = ["tcp://127.0.0.1:5555", "tcp://[::1]:*", "tcp://localhost:1", "ipc:///run/feed"]
    assert all(map(is_local, local))
    assert not any(map(is_local, ["tcp://*:5555", "tcp://0.0.0.0:1", "tcp://eth0:1"]))


def test_listening_beyond_this_machine_needs_keys(monkeypatch):
    monkeypatch.setattr("streamact.io.sockets.is_local", lambda endpoint: False)
    with pytest.raises(Refusal, match="CURVE"):
        Sender(ANY_PORT)
    Sender(ANY_PORT, insecure=True).close()


@pytest.mark.parametrize("push", [False, True])
def test_send_loses_nothing_flat_out_to_a_late_and_slow_engine(push):
    frames, endpoint = 3000, f"tcp://127.0.0.1:{free_port()}"
    name = "n" * 2000  # enough to fill every buffer on the way
    path = table(f"{k / 25},{name},0,0" for k in range(frames))
    arguments = ("send", path, "--to", endpoint, "--speed", 0, *["--push"] * push)
    sending = threading.Thread(target=run, args=arguments, daemon=True)
    sending.start()
    with listening(endpoint, zmq.PULL if push else zmq.SUB, rcvhwm=1) as receive:
        seqs = [receive().seq]
        time.sleep(0.3)
        seqs += [receive().seq for _ in range(frames - 1)]
    sending.join(60)
    assert seqs == list(range(frames)) and not sending.is_alive()


def test_pacing_follows_each_feeds_clock_and_outlasts_odd_times(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(send, "time", clock)
    frames = [("a", 0), ("b", 900), ("a", 2), ("b", 902), ("a", np.nan), ("a", 1e12), ("a", 4)]
    messages = (Message(t, [], feed=feed) for feed, t in frames)
    assert [clock.now for _ in send.paced(messages, 2)] == [0, 0, 1, 1, 1, 4, 4]
