"""`streamact serve`"""

import logging
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from streamact.cli.track_options import INPUT, Positive, model_option
from streamact.io.formats import format_name
from streamact.io.options import ReadOptions

_FOLDER = click.Path(file_okay=False, path_type=Path)

log = logging.getLogger(__name__)


@click.command()
@click.option(
    "--feed",
    "feeds",
    metavar="ENDPOINT",
    multiple=True,
    help="Where frames come from; may be repeated.  [default: tcp://127.0.0.1:5555]",
)
@click.option("--bind", is_flag=True, help="Listen on the feed endpoints, instead of connecting.")
@click.option("--pull", is_flag=True, help="Take frames from PUSH sockets, and never drop one.")
@click.option(
    "--publish", metavar="ENDPOINT", help="Where events go.  [default: tcp://127.0.0.1:5556]"
)
@click.option(
    "--http", metavar="HOST:PORT", help="The view, state and metrics.  [default: 127.0.0.1:8765]"
)
@click.option("--config", type=INPUT, help="The site file.")
@click.option("--routes", type=INPUT, help="A route model from `streamact train`.")
@model_option
@click.option("--seed", type=click.IntRange(0), default=0, help="The sampler's seed.")
@click.option("--format", default="table", metavar="NAME", help="If not msgpack frames.")
@click.option("--fps", type=Positive(), help="The frame rate, for a format that counts frames.")
@click.option("--workers", type=click.IntRange(0, 1024), help="Spread feeds over Ray actors.")
@click.option("--state-dir", type=_FOLDER, help="Where waiting alerts and history are kept.")
@click.option("--history-days", type=click.FloatRange(0, 36_500), help="[default: 7]")
@click.option("--history-megabytes", type=click.FloatRange(1), help="[default: 1000]")
@click.option("--retire", "retired", metavar="FEED", multiple=True, help="Stop watching a feed.")
@click.option("--key", type=INPUT, help="The service's secret CURVE key (.key_secret).")
@click.option("--allow", type=_FOLDER, help="A folder of the public keys that may connect.")
@click.option("--token-file", type=INPUT, help="Holds the HTTP token; or set STREAMACT_TOKEN.")
@click.option("--insecure", is_flag=True, help="Listen beyond loopback with no key or token.")
def command(
    config: Path | None,
    routes: Path | None,
    model: Path | None,
    seed: int,
    format: str,
    fps: float | None,
    **options: Any,
) -> None:
    """Run the live engine, until SIGTERM or Ctrl-C. SIGHUP reloads the site file."""
    from streamact.config.site import Site, load_site
    from streamact.io.log import log_to_stderr
    from streamact.service.startup import open_service

    log_to_stderr()
    reading = ReadOptions(format_name(format), fps)
    source = click.get_current_context().get_parameter_source
    given = {key: value for key, value in options.items() if source(key) != ParameterSource.DEFAULT}

    def read_site() -> Site:
        site = (load_site(config) if config else Site()).with_model(model)
        return site.model_copy(update={"service": site.service.model_copy(update=given)})

    route_model = None
    if routes:
        from streamact.routes.store import load_routes

        route_model = load_routes(routes)
    with open_service(read_site, config, route_model, seed, reading) as service:
        log.info(
            "ready: frames from %s, events on %s, the view at %s/",
            " and ".join(service.feeds),
            service.publish,
            service.url,
        )
        service.run()
