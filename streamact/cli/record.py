"""`streamact record`."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli._tracks import INPUT, Positive, format_options, guard_outputs
from streamact.errors import Refusal
from streamact.inputs.options import ReadOptions

if TYPE_CHECKING:
    from streamact.inputs.recording import Recorder
    from streamact.inputs.wire import Message

_SYNC_SECONDS = 1.0
_POLL_MS = 100


@click.command()
@click.argument("endpoint")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The recording. If it exists, it is carried on.",
)
@click.option("--seconds", type=Positive(), help="Stop after this long.  [default: at Ctrl-C]")
@click.option("--bind", is_flag=True, help="Listen, for a tracker that connects.")
@click.option("--pull", is_flag=True, help="Use PULL, for a tracker that pushes.")
@click.option("--key", type=INPUT, help="The engine's secret CURVE key, if the tracker uses keys.")
@click.option("--insecure", is_flag=True, help="Let any machine connect and add frames.")
@format_options
def command(
    endpoint: str,
    out: Path,
    seconds: float | None,
    bind: bool,
    pull: bool,
    key: Path | None,
    insecure: bool,
    reading: ReadOptions,
) -> None:
    """Store a live feed, for `replay` and `send`."""
    guard_outputs(out)
    import zmq

    from streamact.inputs.live import Decoder
    from streamact.inputs.recording import Recorder
    from streamact.inputs.wire import BadMessage
    from streamact.sockets import ServerKeys, is_local, open_socket

    if bind and not insecure and not is_local(endpoint):
        raise Refusal(f"any machine could add frames at {endpoint}: opt in with --insecure")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    decoder = Decoder(reading)
    kind, keys = zmq.PULL if pull else zmq.SUB, ServerKeys(key) if key else None
    with (
        zmq.Context() as context,
        open_socket(context, kind, endpoint, bind=bind, keys=keys, insecure=insecure) as socket,
        closing(Recorder(out)) as recorder,
    ):
        click.echo(f"recording {endpoint} to {out}", err=True)
        session = _Session(recorder, out)
        deadline = time.monotonic() + (seconds or float("inf"))
        while not stop.is_set() and time.monotonic() < deadline:
            try:
                if socket.poll(_POLL_MS):
                    session.store(decoder.decode(socket.recv_multipart()[-1]))
                else:
                    session.store(decoder.flush())
            except BadMessage as error:
                session.refuse(error.cause, str(error))
        session.store(decoder.flush())
        recorder.sync()
    click.echo(session.summary(), err=True)


class _Session:
    def __init__(self, recorder: "Recorder", path: Path) -> None:
        self._recorder, self._path = recorder, path
        self._frames = self._lost = 0
        self._refused: Counter[str] = Counter()
        self._next_seq: dict[str, int] = {}
        self._synced = (time.monotonic(), 0)

    def store(self, messages: Iterable["Message"]) -> None:
        from streamact import limits
        from streamact.inputs.wire import check_size, encode

        try:
            for message in messages:
                check_size(payload := encode(message))
                self._recorder.append(payload)
                self._frames += 1
                if message.seq is not None and len(self._next_seq) <= limits.MAX_FEEDS:
                    self._lost += max(
                        message.seq - self._next_seq.get(message.feed, message.seq), 0
                    )
                    self._next_seq[message.feed] = message.seq + 1
            when, frames = self._synced
            if frames < self._frames and time.monotonic() > when + _SYNC_SECONDS:
                self._recorder.sync()
                self._synced = (time.monotonic(), self._frames)
        except OSError as error:
            raise Refusal(
                f"{self._path}: {error.strerror}; the {self._frames:,} frames before that are kept"
            ) from error

    def refuse(self, cause: str, text: str) -> None:
        self._refused[cause] += 1
        if self._refused[cause] == 1:
            click.echo(f"skipped a message: {text}", err=True)

    def summary(self) -> str:
        refused = "".join(
            f", {count:,} skipped ({cause})" for cause, count in self._refused.items()
        )
        return f"{self._frames:,} frames recorded, {self._lost:,} lost on the way{refused}"
