"""`streamact rename`."""

from pathlib import Path

import click

from streamact.cli.fitting.train import FILE
from streamact.cli.track_options import INPUT, guard_outputs


@click.command()
@click.argument("model", type=INPUT)
@click.argument("changes", metavar="OLD=NEW...", nargs=-1, required=True)
@click.option("--out", type=FILE, required=True, help="The route model to write.")
def command(model: Path, changes: tuple[str, ...], out: Path) -> None:
    """Copy a route model, giving its routes names of your own."""
    guard_outputs(out)
    from streamact.routes.store import load_routes, save_routes

    pairs = [change.rpartition("=") for change in changes]
    if not all(old for old, _, _ in pairs):
        raise click.UsageError("a change looks like north-to-east=arrivals")
    renamed = load_routes(model).renamed({old: new for old, _, new in pairs})
    save_routes(renamed, out)
    click.echo("\n".join(renamed.names))
