"""`streamact check`"""

import secrets
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.core.errors import Refusal

if TYPE_CHECKING:
    from streamact.sinks.sink import Sink


@click.command()
@click.argument("site_file", type=click.Path(path_type=Path))
@click.option("--routes", type=click.Path(path_type=Path), help="The routes that rules name.")
@click.option("--send", is_flag=True, help="Also send a test alert to each sink.")
def command(site_file: Path, routes: Path | None, send: bool) -> None:
    """Check a site file as `serve` would, and with --send, try its sinks."""
    from streamact.config.sinks import MissingSecret
    from streamact.config.site import load_site
    from streamact.routes.store import load_routes
    from streamact.service.reload import checked
    from streamact.service.security import check_addresses
    from streamact.sinks.sink import Failure
    from streamact.sinks.target import Target, named_sinks

    site = load_site(site_file)
    check_addresses(site.service)
    checked(site, load_routes(routes) if routes else None)
    faults = 0
    for name, settings in named_sinks(site).items():
        try:
            target = replace(Target.read(name, settings, site, None), is_test=True)
            # No test alert is in the history, so a link to it would lead nowhere.
            target = replace(target, wording=replace(target.wording, page_url=None))
            with closing(target.open({})) as sink:
                if send:
                    _send_test(sink)
            click.echo(f"sink {name}: {'took a test alert' if send else 'ready'}")
        except MissingSecret as lack:
            # A site file is often checked away from its secrets.
            faults += send
            click.echo(f"{lack}; `serve` will need it", err=True)
        except (Refusal, Failure) as fault:
            faults += 1
            click.echo(fault if isinstance(fault, Refusal) else f"sink {name}: {fault}", err=True)
    if faults:
        raise Refusal(f"{site_file}: {faults} of {len(site.sinks)} sinks failed")
    counts = (f"{key}: {len(getattr(site, key))}" for key in ("zones", "lines", "rules", "sinks"))
    click.echo(f"{site_file} is valid ({', '.join(counts)})")


def _send_test(sink: Sink) -> None:
    from streamact.core.event import Event
    from streamact.sinks.message import Message

    now = time.time()
    start = Event(
        type="alert",
        change="start",
        id="x1",
        label="streamact-test",
        members=(),
        persons=(),
        t=now,
        since=now,
        p=1.0,
        position=None,
        feed="test",
        seq=1,
        severity="info",
        detail="This is a test from streamact check. Nothing has happened.",
    )
    end = replace(start, change="end", seq=2, until=now, reason="cleared")
    run = {"run": secrets.token_hex(8), "time": now}
    for event in (start, end):
        sink.send(Message.of(event.as_dict() | run))
