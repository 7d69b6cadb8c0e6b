"""`streamact simulate`."""

from pathlib import Path

import click

from streamact.cli.track_options import OUTPUT, Positive, guard_outputs
from streamact.core.errors import Refusal


@click.command()
@click.argument("scene", type=click.Choice(["lobby", "exchange", "nested", "crowd"], False))
@click.option("--out", type=OUTPUT, default="-", help="The tracks: t,id,x,y.  [default: -]")
@click.option("--truth", type=OUTPUT, help="What they really do, in the columns of --states.")
@click.option("--labels", type=OUTPUT, help="Their routes, for `streamact train`.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Varies layout and timing.")
@click.option("--fps", type=Positive(), default=10.0, show_default=True, help="Frames a second.")
@click.option("--noise", default=0.05, show_default=True, help="The tracker's error in metres.")
@click.option("--people", type=int, help="How many a crowd has in view.  [default: 100]")
@click.option("--seconds", type=Positive(), help="Of a lobby or crowd.  [default: 90 or 60]")
def command(
    scene: str,
    out: Path,
    truth: Path | None,
    labels: Path | None,
    seed: int,
    fps: float,
    noise: float,
    people: int | None,
    seconds: float | None,
) -> None:
    """Write a simulated scene whose true activities are known.

    \b
    lobby     traffic between four doors, with meetings and runners
    exchange  five people in a series of meetings that exchange members
    nested    four people meet, then go on together to meet a fifth
    crowd     a busy campus of any size
    """
    guard_outputs(out, truth, labels)
    import polars as pl

    from streamact.core.atomic import replacing
    from streamact.simulation import simulate

    made = simulate(scene, seed, fps, noise, people, seconds)
    tables = {out: made.table}
    if truth:
        tables[truth] = made.truth
    if labels:
        if not made.route_labels:
            raise Refusal(f"nobody follows a route in this {scene} scene, so it has no --labels")
        tables[labels] = pl.DataFrame([*made.route_labels.items()], ["id", "label"], orient="row")
    for path, table in tables.items():
        with replacing(path) as file:
            for number, part in enumerate(table.iter_slices(100_000)):
                text = part.write_csv(include_header=number == 0, quote_style="never")
                file.write(text.encode())
