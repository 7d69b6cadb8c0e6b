"""A script as a tracker sees it, with the truth beside each row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import ceil
from typing import ClassVar

import numpy as np
import polars as pl

from streamact.core.arrays import AnyArray, Floats, Ints
from streamact.core.frame import Frame, TrackId
from streamact.simulation.motion import animate
from streamact.simulation.script import Script
from streamact.simulation.truth import State, meeting_spans, timeline


@dataclass(frozen=True)
class Scene:
    """One row for each person in each frame, in order of time and then of id."""

    BY_ROW: ClassVar = ("t", "ids", "xy", "_state_of_row", "true_ids", "feeds")

    t: Floats
    ids: Ints
    xy: Floats
    route_labels: dict[TrackId, str]  # only of those who follow a route, by their true id
    _states: list[State]
    _state_of_row: Ints
    true_ids: Ints | None = None  # if they differ from the tracker's
    feeds: AnyArray | None = None  # each row's camera, if there are several

    @property
    def persons(self) -> Ints:
        """The true person of each row."""
        return self.ids if self.true_ids is None else self.true_ids

    def frames(self) -> Iterator[Frame]:
        """Yield the frames that have someone in them, as a file of the scene would."""
        return (frame for _, frame in self.frames_by_feed())

    def frames_by_feed(self) -> Iterator[tuple[str, Frame]]:
        """Yield the same frames, each with the name of its camera."""
        feeds = np.full(len(self.t), "default") if self.feeds is None else self.feeds
        changes = (np.diff(self.t) != 0) | (feeds[1:] != feeds[:-1])
        cuts = [0, *(np.flatnonzero(changes) + 1).tolist(), len(self.t)] if len(self.t) else []
        for start, end in pairwise(cuts):
            frame = Frame(float(self.t[start]), self.ids[start:end], self.xy[start:end])
            yield str(feeds[start]), frame

    def rows_by_id(self) -> dict[int, Ints]:
        order = np.argsort(self.ids, kind="stable")
        ids, starts = np.unique(self.ids[order], return_index=True)
        return dict(zip(ids.tolist(), np.split(order, starts)[1:], strict=True))

    def tracks(self) -> dict[TrackId, Floats]:
        """Return each id's rows of t, x and y."""
        table = np.column_stack([self.t, self.xy])
        return {id: table[rows] for id, rows in self.rows_by_id().items()}

    def take(self, rows: Ints) -> Scene:
        """Keep only some rows, and put them in order."""
        feeds = () if self.feeds is None else (self.feeds[rows],)
        rows = rows[np.lexsort((self.ids[rows], *feeds, self.t[rows]))]
        columns = {name: getattr(self, name) for name in self.BY_ROW}
        return replace(self, **{name: c[rows] for name, c in columns.items() if c is not None})

    @property
    def table(self) -> pl.DataFrame:
        """The tracker's output: t, id, x and y, and `feed` if there are several cameras."""
        columns = {"t": self.t, "id": self.ids, "x": self.xy[:, 0], "y": self.xy[:, 1]}
        return pl.DataFrame(columns if self.feeds is None else columns | {"feed": self.feeds})

    @cached_property
    def truth(self) -> pl.DataFrame:
        """The same rows in the columns of `--states`: t, id, gait, group, activities and so on."""
        states = pl.DataFrame(self._states, schema=State._fields, orient="row")
        rows = self.table.drop("x", "y").hstack(states[self._state_of_row])
        if self.true_ids is not None:
            rows = rows.with_columns(person=self.true_ids)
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
