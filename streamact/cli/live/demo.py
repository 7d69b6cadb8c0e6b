"""`streamact demo`"""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from streamact.cli.event_lines import line
from streamact.cli.live.send import paced
from streamact.io.options import ReadOptions
from streamact.tools import bundled

if TYPE_CHECKING:
    from streamact.service.startup import Service

_ORDINARY = {"STAND", "WALK", "MOVE_TO"}  # too frequent to read along with


@click.command()
@click.option(
    "--speed",
    type=click.FloatRange(min=0),
    default=1.0,
    show_default=True,
    help="Times real time; 0 is as fast as it can.",
)
@click.option("--loop", is_flag=True, help="Play the recording again and again, until Ctrl-C.")
@click.option("--http", default="127.0.0.1:0", metavar="HOST:PORT", help="[default: a free port]")
def command(speed: float, loop: bool, http: str) -> None:
    """Watch the whole product work on a bundled recording of a lobby.

    A sender plays it over ZeroMQ into the live engine, whose events are printed here and drawn in
    the browser.
    """
    from streamact.config.service import ServiceSettings
    from streamact.config.site import Site, load_site
    from streamact.io.log import log_to_stderr
    from streamact.routes.store import load_routes
    from streamact.service.startup import open_service

    log_to_stderr()
    anywhere = "tcp://127.0.0.1:*"
    settings = ServiceSettings(feeds=(anywhere,), bind=True, publish=anywhere, http=http)
    routes, over = load_routes(bundled.ROUTES), threading.Event()

    def read_site() -> Site:
        service = settings.model_copy(update={"state_dir": Path(folder)})
        return load_site(bundled.SITE).model_copy(update={"service": service})

    with (
        TemporaryDirectory() as folder,
        ThreadPoolExecutor() as pool,
        open_service(read_site, None, routes, 0, ReadOptions()) as service,
    ):
        click.secho(f"Open {service.url}/ to see the lobby. Ctrl-C stops.", bold=True)
        click.echo("Below, + is a start, ~ a change and - an end. Plain walking is left out;")
        click.echo(f"for every event, run: streamact watch {service.publish}\n")
        jobs = [pool.submit(_tell, service, over), pool.submit(_play, service, speed, loop, over)]
        for job in jobs:
            job.add_done_callback(lambda _: service.stop())
        try:
            service.run()
        finally:
            over.set()
        for job in jobs:
            job.result()
    if not loop:
        click.echo("\nWith --loop it plays until Ctrl-C. `streamact serve` takes a real tracker.")


def _play(service: Service, speed: float, loop: bool, over: threading.Event) -> None:
    from streamact.io.files import TrackFile
    from streamact.sender import Sender

    messages = list(TrackFile(bundled.RECORDING, ReadOptions()))
    with Sender(service.feeds[0], bind=False) as sender:
        while not sender.wait(0.1):
            if over.is_set():
                return
        for message in paced(cycle(messages) if loop else messages, speed):
            sender.send(message)
            if over.is_set():
                return
    service.api.last_message = b"event: recording_ended\ndata: {}\n\n"


def _tell(service: Service, over: threading.Event) -> None:
    from streamact.subscriber import Subscriber

    told: dict[str, object] = {}
    with Subscriber(service.publish) as subscriber:
        while (events := subscriber.receive()) or not over.is_set():
            for event in events:
                gist = event["label"], event["members"], event.get("phase"), event.get("reason")
                if event["label"] not in _ORDINARY and told.get(event["id"]) != gist:
                    click.echo(line(event))
                told[event["id"]] = gist
                if event["change"] == "end":
                    del told[event["id"]]
