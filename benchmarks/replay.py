"""What `replay` adds to the engine's own time, against the reference detectors, and its start-up.

python -m benchmarks.replay [PEOPLE...]
"""

import contextlib
import io
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.harness import Reference, cpu_seconds, crowd
from streamact.cli import main
from streamact.engine import Engine, warm_up


def replay_overhead(*arguments: object) -> tuple[float, float]:
    """Run `replay`, and return the CPU seconds spent inside `Engine.push` and outside it."""
    push, inside = Engine.push, 0.0

    def timed_push(*given: Any) -> Any:
        nonlocal inside
        began = time.thread_time()
        events = push(*given)
        inside += time.thread_time() - began
        return events

    with patch.object(Engine, "push", timed_push), contextlib.redirect_stderr(io.StringIO()):
        total, _ = cpu_seconds(
            lambda: main(["replay", *map(str, arguments)], standalone_mode=False)
        )
    return inside, total - inside


def compare(people: int, folder: Path) -> None:
    scene = crowd(people, seconds=60 if people <= 100 else 20)
    scene.table.write_csv(tracks := folder / "tracks.csv", float_precision=3)
    frames, reference = list(scene.frames()), Reference()
    Reference().push(frames[0])  # pays for what scikit-learn loads on first use
    theirs, _ = cpu_seconds(lambda: [reference.push(frame) for frame in frames])
    engine, added = replay_overhead(tracks, "--events", folder / "events.jsonl")
    _, with_states = replay_overhead(tracks, "--states", folder / "states.csv")
    print(
        f"{people:6} people: reference {theirs / len(frames) * 1e3:.2f} ms a frame; as shares of "
        f"that, the engine takes {engine / theirs:.2f} and replay adds {added / theirs:.2f} "
        f"({with_states / theirs:.2f} with --states), which is {added / len(frames) * 1e3:.3f} ms"
    )


def warm_start(tracks: Path) -> None:
    def children() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu, wall = children(), time.perf_counter()
    command = [sys.executable, "-m", "streamact", "replay", str(tracks)]
    subprocess.run(command, check=True, capture_output=True)
    print(f"warm start: {time.perf_counter() - wall:.2f} s ({children() - cpu:.2f} s of CPU)")


if __name__ == "__main__":
    warm_up()
    with tempfile.TemporaryDirectory() as name:
        small = Path(name, "small.csv")
        crowd(10, seconds=2).table.write_csv(small)
        replay_overhead(small, "--events", Path(name, "events.jsonl"))  # pays for the imports
        warm_start(small)
        for size in map(int, sys.argv[1:] or ("10", "100", "1000")):
            compare(size, Path(name))
