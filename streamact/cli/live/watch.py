"""`streamact watch`"""

import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from streamact.cli.event_lines import line
from streamact.cli.key_options import client_key_options

if TYPE_CHECKING:
    from streamact.io.sockets import ClientKeys


@click.command()
@click.argument("endpoint")
@click.option(
    "--http",
    metavar="HOST:PORT",
    help="The service's HTTP address, from which to catch up on what is open or was missed. "
    "A token is read from STREAMACT_TOKEN.",
)
@client_key_options
def command(endpoint: str, http: str | None, keys: ClientKeys | None) -> None:
    """Print the live events that `serve` publishes on ENDPOINT.

    They are readable on a terminal, and JSON Lines in a pipe.
    """
    import orjson

    from streamact.io.log import log_to_stderr
    from streamact.subscriber import Subscriber

    log_to_stderr()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tell = line if sys.stdout.isatty() else lambda event: orjson.dumps(event).decode()
    with suppress(KeyboardInterrupt), Subscriber(endpoint, http, keys=keys) as subscriber:
        while True:
            if events := subscriber.receive():
                click.echo("\n".join(map(tell, events)))
