"""`streamact fit`."""

import math
from pathlib import Path

import click

from streamact.cli.track_options import (
    INPUT,
    OUTPUT,
    TRACKS,
    guard_outputs,
    track_options,
)
from streamact.io.options import TrackOptions


@click.command()
@click.argument("tracks", type=TRACKS)
@click.argument("truth", type=INPUT)
@click.option("--out", type=OUTPUT, required=True, help="The model, for --model.")
@track_options
def command(tracks: Path, truth: Path, out: Path, options: TrackOptions) -> None:
    """Fit the activity model to a few labelled minutes of your own site.

    TRUTH is in the form that `score` reads, with a column group or gait, or both. The last third
    of it is first left out, to show what fitting gains. The model is then fitted to all of it.
    """
    guard_outputs(out)
    from streamact.core.atomic import replacing
    from streamact.io.reading import read_frames
    from streamact.scoring import read_states
    from streamact.tools.fitting.site import fit_site

    labels = read_states(truth)
    reader = read_frames(tracks, options)
    with replacing(out) as file:
        fit = fit_site(list(reader.messages()), labels, reader.site)
        file.write(fit.model.as_toml().encode())

    lines = [f"F1 on the labels from t={fit.left_out_from:.1f} on, which were left out:"]
    lines.append(f"{'':18}{'before':>9}{'after':>9}")
    gains = []
    for name, before in fit.before.items():
        if not math.isnan(gain := fit.after[name].f1 - before.f1):
            lines.append(f"{name:18}{before.f1:9.3f}{fit.after[name].f1:9.3f}")
            gains.append(gain)
    if sum(gains) <= 0:
        lines.append("Fitting gained nothing here: label more of the site, or do without --model.")
    click.echo("\n".join(lines), err=str(out) == "-")
