"""`streamact record`."""

import time
from contextlib import closing
from pathlib import Path

import click

from streamact.cli.signals import Stop
from streamact.cli.track_options import INPUT, Positive, format_options, guard_outputs
from streamact.io.options import ReadOptions

_DRAIN_SECONDS = 1.0  # for what has arrived by the time of a stop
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
@click.option(
    "--allow",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with the public keys of the trackers to accept.",
)
@click.option("--insecure", is_flag=True, help="Listen beyond this machine without keys.")
@format_options
def command(
    endpoint: str,
    out: Path,
    seconds: float | None,
    bind: bool,
    pull: bool,
    key: Path | None,
    allow: Path | None,
    insecure: bool,
    reading: ReadOptions,
) -> None:
    """Store a live feed, for `replay` and `send`."""
    if str(out) == "-" or (out.exists() and not out.is_file()):
        raise click.UsageError("--out must name a file, so that a recording can be carried on")
    guard_outputs(out)
    import zmq

    from streamact.config.service import ServiceSettings
    from streamact.io.decoder import Decoder
    from streamact.io.recorder import Recorder
    from streamact.io.recording import RecordingWriter
    from streamact.io.sockets import open_socket
    from streamact.service.security import gatekeeper

    if (key is None) != (allow is None):
        raise click.UsageError("--key and --allow are needed together")
    decoder = Decoder(reading)
    kind = zmq.PULL if pull else zmq.SUB
    with (
        Stop(is_patient=True) as stop,
        zmq.Context() as context,
        gatekeeper(context, ServiceSettings(key=key, allow=allow)) as keys,
        open_socket(context, kind, endpoint, bind=bind, keys=keys, insecure=insecure) as socket,
        closing(RecordingWriter(out)) as writer,
    ):
        click.echo(f"recording {endpoint} to {out}", err=True)
        recorder = Recorder(decoder, writer)
        deadline = time.monotonic() + (seconds or float("inf"))
        while not stop.is_asked and time.monotonic() < deadline:
            recorder.take(socket.recv_multipart()[-1] if socket.poll(_POLL_MS) else None)
        deadline = time.monotonic() + _DRAIN_SECONDS
        while socket.poll(0) and time.monotonic() < deadline:
            recorder.take(socket.recv_multipart()[-1])
        recorder.take(None)
        writer.sync()
    click.echo(recorder.summary(), err=True)
