"""The engine's stage for groups and activities."""

from collections.abc import Collection
from itertools import pairwise
from math import inf

import numpy as np

from streamact.activity.publish.announcer import Announcer, Left
from streamact.activity.publish.claims import GROUP, claims_by_layer, summary_from
from streamact.activity.publish.collective_events import CollectiveEvents
from streamact.activity.publish.collectives import find_collectives
from streamact.activity.publish.consensus import changed_people
from streamact.activity.publish.groups import find_groups
from streamact.activity.publish.live_tree import live_tree
from streamact.activity.publish.summary import PUBLISHED
from streamact.activity.recogniser import Recogniser
from streamact.activity.tree import COLUMNS, Activity
from streamact.core.arrays import Ints, grown
from streamact.core.budget import OVERLOAD, Profile
from streamact.core.event_log import EventLog
from streamact.core.records import NOBODY, Record
from streamact.core.sighting import Sighting


class ActivityStage:
    def __init__(self, event_log: EventLog, recogniser: Recogniser, proposals: int) -> None:
        self._breadth = 1.0
        self._profiles = np.empty((0, len(Profile._fields)))
        self.recogniser = recogniser
        self.proposals = proposals
        self._event_log = event_log
        self._announcer = Announcer(event_log, recogniser.grammar)
        self._collectives = CollectiveEvents(event_log, recogniser.grammar)
        self._published: Record = np.zeros(0, PUBLISHED)
        self._left: Left = {}
        # By row, and brought up to date only when asked for. The last row is nobody's.
        self._cells = np.full((1, len(COLUMNS)), "", object)
        self._restated: set[int] = set()

    def follow(self, profiles: Collection[Profile], breadth: float) -> None:
        """Follow those who fit a profile, and a share of everyone else."""
        self._breadth = breadth
        self._profiles = np.array([*profiles], np.float64).reshape(-1, len(Profile._fields))

    def detect(self, sighting: Sighting) -> None:
        if left := self.recogniser.detect(sighting):
            self._left |= left

    def revise(self, sighting: Sighting) -> None:
        recogniser, ticked = self.recogniser, False
        if (self._breadth < 1 or recogniser.aside) and recogniser.ticks_due > 0:
            edge, groups = _edge(sighting, self._breadth), self._published["group"].copy()
            rows = recogniser.follow_only(self._profiles, edge, groups)
            self._left |= dict.fromkeys(rows, (recogniser.t, OVERLOAD))
        for _ in recogniser.slides():
            recogniser.revise(self.proposals)
            ticked = True
        if ticked or (self._left and recogniser.idle):
            self._announce(sighting, ticked)

    def _announce(self, sighting: Sighting, ticked: bool) -> None:
        w, evidence, collectives = (
            self.recogniser.window,
            self.recogniser.evidence,
            self._collectives,
        )
        if len(self._published) < len(w.people):
            self._published = grown(self._published, len(w.people))
        group, state = find_groups(w, evidence, self._published, ticked)
        found, rows = find_collectives(w, evidence, self._published, group, state)
        if len(found) or collectives.open:
            collectives.announce(found, rows, evidence.observed["slot"], sighting.people)
        summaries, bounds = changed_people(w, evidence, self._published, group, state, ticked)
        for start, stop in pairwise(bounds.tolist()):
            if people := {v.row: v for v in map(summary_from, summaries[start:stop].tolist())}:
                claims = claims_by_layer(self.recogniser, people.values(), sighting.people)
                self._announcer.reconcile(people, claims, self._left, collectives.open)
                self._restated.update(people)
        collectives.end_lapsed(self._left)
        self._left = {}

    def close(self, reason: str) -> None:
        self._restated.update(*self._announcer.layers, self._announcer.collective_of)
        self._announcer.close(reason)
        self._collectives.close(reason)

    def columns(self, slots: Ints) -> dict[str, list[str]]:
        tracks = self.recogniser.tracks
        if len(self._cells) <= len(self.recogniser.window.people):
            self._cells = grown(self._cells, len(self.recogniser.window.people) + 1, "")
        while self._restated:
            row = self._restated.pop()
            self._cells[row] = self._cells_of(row)
        rows = np.where(tracks["live"][slots], tracks["row"][slots], NOBODY)
        return dict(zip(COLUMNS, self._cells[rows].T.tolist(), strict=True))

    def _cells_of(self, row: int) -> tuple[str, ...]:
        gathering, activity, gait, group = [layer.get(row) for layer in self._announcer.layers]
        path = (self._announcer.collective_of.get(row), gathering, activity)
        party = gathering or activity
        return (
            gait.label if gait else "",
            group.id if group else "",
            "/".join([above.label for above in path if above]),
            party.id if party else "",
        )

    def tree(self) -> Activity:
        layers = (self._collectives.open, *self._announcer.layers[:GROUP])
        announced = (node for layer in layers for node in layer.values())
        return live_tree(self._event_log, announced, self.recogniser.grammar)

    def move_counts(self) -> dict[str, tuple[int, int]]:
        return self.recogniser.move_counts()


def _edge(sighting: Sighting, share: float) -> float:
    """Return the x below which a share of the crowd is. A strip of ground keeps groups whole."""
    if share >= 1:
        return inf
    return float(np.quantile(sighting.xy[:, 0], share)) if share and len(sighting.xy) else -inf
