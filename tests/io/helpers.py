import csv
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import zmq
from click.testing import CliRunner

from streamact.cli import main
from streamact.io.options import ReadOptions, TrackOptions
from streamact.io.reading import read_frames
from streamact.io.sockets import open_socket
from streamact.io.wire import decode

ROOT = Path(__file__).parents[2]


def saved(text, name="tracks.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def rows(path, overrides=None, **reading):
    """Return (t, id, x, y) for every row that reaches the engine."""
    options = TrackOptions(ReadOptions(**reading), overrides=overrides or {})
    return [
        (reading.frame.t, id, *np.round(xy, 6).tolist())
        for reading in read_frames(path, options)
        for id, xy in zip(np.array(reading.frame.ids, object), reading.frame.xy, strict=True)
    ]


def pair_walking(seconds=8, ids=(3, 7), start=0.0, fps=5):
    """Return the lines, without a header, of two people side by side."""
    return [
        f"{start + k / fps:.3f},{id},{1.3 * k / fps:.3f},{0.6 * place}"
        for k in range(seconds * fps)
        for place, id in enumerate(ids)
    ]


def table(lines, header="t,id,x,y"):
    return saved("\n".join([header, *lines, ""]))


def run(*arguments, **more):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False, **more)


def refusal(*arguments):
    result = run(*arguments)
    assert result.exit_code and len(result.stderr.splitlines()) == 1, result.output
    return result.stderr


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def csv_rows(text):
    return list(csv.DictReader(text.splitlines()))


@contextmanager
def process(*arguments, **more):
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, **more) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def listening(endpoint, kind=zmq.SUB, **options):
    """Yield a function that returns the next message."""
    with (
        zmq.Context() as context,
        open_socket(context, kind, endpoint, rcvtimeo=60_000, **options) as socket,
    ):
        yield lambda: decode(socket.recv())
