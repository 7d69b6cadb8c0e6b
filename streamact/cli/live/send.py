"""`streamact send`."""

import math
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli.key_options import client_key_options
from streamact.cli.track_options import TRACKS, format_options
from streamact.io.options import ReadOptions

if TYPE_CHECKING:
    from streamact.core.message import Message
    from streamact.io.sockets import ClientKeys

# Waiting out a longer gap would read as a silent tracker, and a stray time would hang the feed.
LONGEST_WAIT_SECONDS = 3.0


@click.command()
@click.argument("tracks", type=TRACKS)
@click.option("--to", required=True, metavar="ENDPOINT", help="Such as tcp://127.0.0.1:5555.")
@click.option(
    "--speed",
    type=click.FloatRange(min=0),
    default=1.0,
    show_default=True,
    help="Times real time; 0 is as fast as the engine takes frames.",
)
@click.option("--feed", metavar="NAME", help="The feed's name, for rows that give none.")
@click.option("--connect", is_flag=True, help="Connect to an engine that binds.")
@click.option("--push", is_flag=True, help="Use PUSH, for an engine that pulls.")
@click.option("--insecure", is_flag=True, help="Listen beyond this machine without keys.")
@client_key_options
@format_options
def command(
    tracks: Path,
    to: str,
    speed: float,
    feed: str | None,
    connect: bool,
    push: bool,
    insecure: bool,
    keys: ClientKeys | None,
    reading: ReadOptions,
) -> None:
    """Play a file of tracks as its tracker would, once an engine listens, and lose no frame.

    Boxes and classes go out as they are: what they mean is in the engine's site file.
    """
    from tqdm import tqdm

    from streamact.io.files import TrackFile
    from streamact.sender import Sender

    file = TrackFile(tracks, reading, feed)
    messages = iter(file)
    first = next(messages)  # so that a bad file is refused before anyone is waited for
    with Sender(
        to,
        feed or "default",
        bind=not connect,
        push=push,
        lossless=True,
        keys=keys,
        insecure=insecure,
    ) as sender:
        if not sender.wait(2):
            click.echo(f"waiting for an engine on {sender.endpoint}", err=True)
            sender.wait()
        with tqdm(total=file.rows, unit=" rows", unit_scale=True, disable=None) as bar:
            for message in paced(chain([first], messages), speed):
                sender.send(message)
                bar.update(len(message.ids))
    for note in file.notes:
        click.echo(f"{tracks}: {note}", err=True)


def paced(messages: Iterable[Message], speed: float) -> Iterator[Message]:
    """Yield each message when it is due. Each feed is timed by its own clock."""
    latest: dict[str, tuple[float, float]] = {}  # feed -> its last time, and when that was due
    for message in messages:
        if 0 < speed < math.inf and math.isfinite(message.t):
            now = time.monotonic()
            before, due = latest.get(message.feed, (message.t, now))
            due += min(max(message.t - before, 0) / speed, LONGEST_WAIT_SECONDS)
            # After a stall, carry on at the same pace rather than in a burst.
            latest[message.feed] = message.t, max(due, now - 1)
            if due > now:
                time.sleep(due - now)
        yield message
