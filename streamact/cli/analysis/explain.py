"""`streamact explain`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamact.cli.track_options import (
    OUTPUT,
    TRACKS,
    guard_outputs,
    model_option,
    seed_option,
    track_options,
)
from streamact.core.errors import Refusal
from streamact.io.options import TrackOptions

if TYPE_CHECKING:
    from streamact.activity.tree import Activity
    from streamact.config.grammar import Grammar


@click.command()
@click.argument("tracks", type=TRACKS)
@click.option("--states", type=OUTPUT, help="A table with one row for each input row.")
@click.option("--json", "as_json", is_flag=True, help="Print each feed's tree as a line of JSON.")
@model_option
@seed_option
@track_options
def command(
    tracks: Path,
    states: Path | None,
    as_json: bool,
    model: Path | None,
    seed: int,
    options: TrackOptions,
) -> None:
    """Print the best activity tree of a whole recording, with hindsight."""
    guard_outputs(states, Path("-") if as_json else None)
    import orjson
    from tqdm import tqdm

    from streamact.hindsight import explain
    from streamact.io.outputs.states import open_states
    from streamact.io.reading import read_frames

    reader = read_frames(tracks, options.with_model(model))
    site = reader.site
    readings = [(reading.message, reader.file.block) for reading in reader]
    frames = defaultdict(list)
    for message, _ in readings:
        frames[site.scene_of(message.feed)].append(message)
    explanations = {
        feed: explain(
            tqdm(own, "explaining", unit="frame", leave=False, disable=None), site, seed, feed
        )
        for feed, own in frames.items()
    }

    has_rows = any(len(message.ids) for message, _ in readings)
    if has_rows and not any(explanation.tree.members for explanation in explanations.values()):
        raise Refusal(f"{tracks}: nobody was followed; `streamact replay` says why")
    if states:
        columns = {feed: iter(explanation.states) for feed, explanation in explanations.items()}
        with open_states(states) as writer:
            for message, block in readings:
                writer.add(message, block, next(columns[site.scene_of(message.feed)]))
    for feed, explanation in explanations.items():
        if as_json:
            click.echo(orjson.dumps({"feed": feed} | explanation.tree.as_dict()))
        elif str(states) != "-":
            if len(explanations) > 1:
                click.echo(f"feed {feed!r}")
            click.echo("\n".join(_lines(explanation.tree, site.grammar)))


def _lines(
    activity: Activity,
    grammar: Grammar,
    branch: str = "",
    indent: str = "",
    has_roles: bool = False,
) -> Iterator[str]:
    """Ids are shown as Python literals, so that no control character reaches the terminal."""
    people = ", ".join(map(repr, activity.members))
    if activity.role is None:
        people = f"{len(activity.members)} people"
    role = f"  as {activity.role}" if has_roles else ""
    span = f"{activity.since:.1f} to {activity.until:.1f} s"
    yield f"{branch}{activity.label}  {span}  [{people}]{role}"
    for child in activity.children:
        is_last = child is activity.children[-1]
        branches = ("└─ ", "   ") if is_last else ("├─ ", "│  ")
        several = len(grammar[activity.label].roles) > 1
        yield from _lines(child, grammar, indent + branches[0], indent + branches[1], several)
