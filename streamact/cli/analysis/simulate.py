"""`streamact simulate`."""

from pathlib import Path

import click

from streamact.cli.track_options import OUTPUT, Positive, guard_outputs
from streamact.core.errors import Refusal


@click.command()
@click.argument("scene", type=str.lower)
@click.option("--out", type=OUTPUT, default="-", help="The tracks: t,id,x,y.  [default: -]")
@click.option("--truth", type=OUTPUT, help="What they really do, in the columns of --states.")
@click.option("--labels", type=OUTPUT, help="Their routes, for `streamact train`.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Varies layout and timing.")
@click.option("--fps", type=Positive(), default=10.0, show_default=True, help="Frames a second.")
@click.option("--noise", default=0.05, show_default=True, help="The tracker's error in metres.")
@click.option("--people", type=int, help="How many are in view, where a scene takes a number.")
@click.option("--seconds", type=Positive(), help="How long it lasts, where a scene takes a length.")
@click.option("--faults", default=0.0, help="Gaps, new ids and swaps; 1 is an ordinary tracker.")
@click.option("--cameras", default=1, help="Split it among overlapping cameras, in a column feed.")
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
    faults: float,
    cameras: int,
) -> None:
    """Write a simulated scene whose true activities are known.

    \b
    lobby      traffic between four doors, with meetings, a queue and runners
    exchange   five people in a series of meetings that exchange members
    nested     four people meet, then go on together to meet a fifth
    crowd      a busy campus of any size
    reception  rings of people who converse, close to one another
    audience   one large ring round a speaker
    queue      a queue at a counter, with some couples in it
    crush      strangers packed in before a gate
    follow     one person tails another, and two merely go the same way
    corridor   busy traffic that is no queue or crowd
    platform   strangers who wait apart, and are no queue or meeting
    """
    guard_outputs(out, truth, labels)
    if labels and (faults or cameras > 1):
        raise Refusal("--labels names whole tracks, so it does not go with --faults or --cameras")
    import polars as pl

    from streamact.core.atomic import replacing
    from streamact.simulation import simulate

    made = simulate(scene, seed, fps, noise, people, seconds, faults, cameras)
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
