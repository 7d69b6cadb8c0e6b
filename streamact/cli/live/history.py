"""`streamact history`"""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from itertools import batched, islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from streamact.cli.event_lines import line
from streamact.cli.track_options import INPUT
from streamact.core.errors import Refusal

if TYPE_CHECKING:
    from streamact.config.site import Site


@click.command()
@click.option("--config", type=INPUT, help="The site file that the service runs with.")
@click.option("--state-dir", type=click.Path(path_type=Path), help="If the service was given one.")
@click.option("--feed", metavar="NAME", help="One feed or scene.")
@click.option("--since", metavar="TIME", help="Such as 2027-01-05T14:00, or Unix seconds.")
@click.option("--until", metavar="TIME", help="The same. Both are in the site's time zone.")
@click.option("--type", metavar="TYPE", help="alert, activity or feed.")
@click.option("--label", metavar="LABEL", help="A rule's name, or an activity such as MEET.")
@click.option("--severity", metavar="LEVEL", help="info, warning or critical.")
@click.option("--limit", type=click.IntRange(1), help="Stop after so many lines.")
@click.option("--counts", is_flag=True, help="Print counts as CSV, in place of events.")
@click.option("--place", metavar="NAME", help="With --counts, one zone or line.")
@click.option("--measure", metavar="NAME", help="With --counts, one measure, such as entries.")
@click.option("--interval", metavar="SECONDS", help="With --counts, merge minutes: 3600 for hours.")
def command(
    config: Path | None, state_dir: Path | None, limit: int | None, counts: bool, **given: Any
) -> None:
    """Print the events or the counts that a service has kept. It need not be running.

    Events come newest first. They are readable on a terminal, and JSON Lines in a pipe.
    """
    import orjson

    from streamact.analytics.history.query import Query
    from streamact.analytics.history.reader import History
    from streamact.config.site import Site, load_site

    site = load_site(config) if config else Site()
    query = Query.parse(given, site.timezone)
    with History(state_dir or history_folder(site, config)) as history:
        if counts:
            _print_counts(islice(history.counts(query), limit), site.timezone)
            return
        for event in islice(history.events(query), limit):
            if sys.stdout.isatty():
                began = _local(event["began"], site.timezone)
                click.echo(line(event, when=f"{began:%Y-%m-%d %H:%M:%S}"))
            else:
                click.echo(orjson.dumps(event).decode())


def history_folder(site: Site, site_path: Path | None) -> Path:
    """Return the state folder of the service that runs with a site file, or with none."""
    from streamact.service.state_dir import state_dirs_of

    folders = [site.service.state_dir] if site.service.state_dir else state_dirs_of(site_path)
    if not folders:
        raise Refusal("no such service has run here: give the --config or --state-dir that it had")
    if len(folders) > 1:
        raise Refusal(f"give --state-dir, as one of {', '.join(map(str, folders))}")
    return folders[0]


def _print_counts(rows: Iterable[dict[str, Any]], zone: tzinfo | None) -> None:
    import polars as pl

    from streamact.analytics.tally import COLUMNS
    from streamact.io.outputs.tables import open_table

    schema = dict.fromkeys(COLUMNS, pl.String) | {"value": pl.Float64}
    with open_table("-") as write:
        write(pl.DataFrame(schema=schema))
        for some in batched(rows, 10_000, strict=False):
            for row, key in product(some, ("start", "end")):
                row[key] = _local(row[key], zone).isoformat(timespec="seconds")
            write(pl.DataFrame(some, schema))


def _local(time: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(time, UTC).astimezone(zone)
