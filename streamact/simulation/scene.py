"""A script as a tracker sees it, with the truth beside each row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil

import numpy as np
import polars as pl

from streamact.core.arrays import Floats, Ints
from streamact.core.frame import Frame, TrackId
from streamact.simulation.motion import animate
from streamact.simulation.script import Script
from streamact.simulation.truth import State, meeting_spans, timeline


@dataclass(frozen=True)
class Scene:
    """One row for each person in each frame, in order of time and then of id."""

    t: Floats
    ids: Ints
    xy: Floats
    route_labels: dict[TrackId, str]  # only of those who follow a route
    _states: list[State]
    _state_of_row: Ints

    def frames(self) -> Iterator[Frame]:
        """Yield the frames that have someone in them, as a file of the scene would."""
        cuts = np.flatnonzero(np.diff(self.t, prepend=-1, append=np.inf)).tolist()
        for start, end in pairwise(cuts):
            yield Frame(float(self.t[start]), self.ids[start:end], self.xy[start:end])

    def tracks(self) -> dict[TrackId, Floats]:
        """Return each person's rows of t, x and y."""
        order = np.argsort(self.ids, kind="stable")
        ids, starts = np.unique(self.ids[order], return_index=True)
        rows = np.split(np.column_stack([self.t, self.xy])[order], starts[1:])
        return dict(zip(ids.tolist(), rows, strict=True))

    @property
    def table(self) -> pl.DataFrame:
        """The tracker's output: t, id, x and y."""
        return pl.DataFrame({"t": self.t, "id": self.ids, "x": self.xy[:, 0], "y": self.xy[:, 1]})

    @cached_property
    def truth(self) -> pl.DataFrame:
        """The same rows in the columns of `--states`: t, id, gait, group, activities and so on."""
        states = pl.DataFrame(self._states, schema=State._fields, orient="row")
        rows = self.table.select("t", "id").hstack(states[self._state_of_row])
        in_company = pl.len().over("t", "group") > 1
        return rows.with_columns(group=pl.when(in_company).then("group").otherwise(pl.lit("")))


def film(script: Script, seconds: float, fps: float, noise: float) -> Scene:
    """Track a script from 0 to `seconds`, giving ids in order of appearance."""
    spans = meeting_spans(script.people)
    in_view = (person for person in script.people if person.t > 0 and person.times[0] < seconds)
    people = sorted(in_view, key=lambda person: person.times[0])
    states: list[State] = []
    frames, state_of_row = [], []
    for person in people:
        own = np.arange(ceil(max(person.times[0], 0) * fps), ceil(min(person.t, seconds) * fps))
        starts, own_states = zip(*timeline(person, spans), strict=True)
        state_of_row.append(len(states) + np.searchsorted(starts[1:], own / fps, "right"))
        states += own_states
        frames.append(own)
    who = np.repeat(np.arange(len(people)), [len(own) for own in frames])
    t = np.concatenate(frames) / fps

    # A tracker's error is half a slow drift and half fresh in each frame.
    half = noise / np.sqrt(2)
    xy = animate(people, seconds, script.rng, half).at(who, t).view(float).reshape(-1, 2)
    xy += script.rng.normal(0, half, xy.shape)
    order = np.argsort(t, kind="stable")
    return Scene(
        t[order].round(6),
        who[order] + 1,
        xy[order].round(3),
        {id: person.route for id, person in enumerate(people, 1) if person.route},
        states,
        np.concatenate(state_of_row)[order],
    )
