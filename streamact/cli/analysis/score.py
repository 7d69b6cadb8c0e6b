"""`streamact score`."""

import math
from pathlib import Path

import click

from streamact.cli.track_options import INPUT


@click.command()
@click.argument("states", type=INPUT)
@click.argument("truth", type=INPUT)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the counts.")
@click.option("--config", type=INPUT, help="The site file, if it adds activities.")
def command(states: Path, truth: Path, as_json: bool, config: Path | None) -> None:
    """Measure the --states of `replay` or `explain` against the truth.

    TRUTH has the columns t and id, and any of gait, group, activities and party. Only its rows
    are judged, so it may cover part of a recording.
    """
    import orjson

    from streamact.config.site import Site, load_site
    from streamact.scoring import read_states, score

    site = load_site(config) if config else Site()
    tallies = score(read_states(states), read_states(truth), site.grammar)
    rates = {
        name: {"precision": tally.precision, "recall": tally.recall, "f1": tally.f1}
        for name, tally in tallies.items()
    }
    if as_json:
        click.echo(orjson.dumps({name: rates[name] | tallies[name]._asdict() for name in rates}))
        return
    click.echo(f"{'':18}{'precision':>11}{'recall':>11}{'F1':>11}")
    for name, figures in rates.items():
        cells = ("-" if math.isnan(figure) else f"{figure:.3f}" for figure in figures.values())
        click.echo(f"{name:18}" + "".join(f"{cell:>11}" for cell in cells))
