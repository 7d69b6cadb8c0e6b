"""Engines in actors, on real Ray clusters on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from streamact import Engine, load_site
from streamact.io.wire import from_map
from streamact.simulation import simulate
from tests.servers import eventually
from tests.service.scenes import PATIENT, RULE, SCENE, huddle
from tests.serving import check_life_cycles, serving, wire, without_run


def test_a_scene_runs_on_one_worker_and_gives_the_events_of_one_process():
    lobby = simulate("lobby", seed=1, seconds=15).frames()
    frames = [wire(frame, feed=name) for frame in lobby for name in ("east", "west")]
    with serving("--workers", 2, "--seed", 5, config=PATIENT + SCENE + RULE) as service:
        service.send(frames)
        eventually(lambda: service.get("/state").json()["feeds"]["hall"]["people"])
        engine = Engine(config=load_site(service.folder / "site.toml"), seed=5, feed="hall")
        assert service.log().count("runs in process") == 1
        assert service.stop() == 0

    alone = [event for frame in frames for event in engine.push(from_map(frame))]
    alone += engine.close("shutdown")
    assert without_run(service.events()) == [event.as_dict() for event in alone]


@contextmanager
def two_nodes():
    command, pipes = [sys.executable, "-m", "tests.service.engines.two_nodes"], subprocess.PIPE
    with TemporaryDirectory() as folder:  # short, since Ray puts Unix sockets in it
        env = os.environ | {"RAY_TMPDIR": folder}
        with subprocess.Popen(command, stdin=pipes, stdout=pipes, text=True, env=env) as nodes:
            yield json.loads(nodes.stdout.readline()), lambda: print(file=nodes.stdin, flush=True)


def test_the_feeds_of_a_lost_node_carry_on_on_the_other_whose_own_do_not_notice():
    def reasons(feed):
        return [end["reason"] for end in service.events(feed=feed, type="alert", change="end")]

    with (
        two_nodes() as (env, kill_a_node),
        serving("--workers", 2, config=PATIENT + RULE, env=env) as service,
    ):
        for name in "ab":
            service.send(huddle(), feed=name)
        eventually(lambda: service.metric("streamact_frames_total") == 120)
        kill_a_node()
        # Frames that wait for a slow restart may be shed, like any others that wait too long.
        eventually(lambda: service.log().count("runs in process") == 3, 180)
        for name in "ab":
            service.send(huddle(6), feed=name)
        # A busy worker's totals are those last known.
        eventually(lambda: service.metric("streamact_frames_total") == 240)
        assert service.metric("streamact_engine_restarts_total") == 1
        assert service.stop() == 0

    check_life_cycles(service.events())
    assert sorted(map(reasons, "ab")) == [["engine_lost", "shutdown"], ["shutdown"]]
