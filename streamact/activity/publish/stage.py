"""The engine's stage for groups and activities."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from math import inf

import numpy as np

from streamact.activity.inference.sampler import revise
from streamact.activity.publish.announcer import Announcer, Left
from streamact.activity.publish.claims import claims_by_layer, summary_from
from streamact.activity.publish.consensus import agree
from streamact.activity.recogniser import Recogniser
from streamact.activity.tree import COLUMNS, Activity
from streamact.config.grammar import ROOT, role_starting_with
from streamact.core.arrays import Ints, grown
from streamact.core.budget import OVERLOAD, Profile
from streamact.core.event import Event
from streamact.core.event_log import EventLog
from streamact.core.records import NOBODY
from streamact.core.sighting import Sighting


class ActivityStage:
    def __init__(self, event_log: EventLog, recogniser: Recogniser, proposals: int) -> None:
        self._breadth = 1.0
        self._profiles = np.empty((0, len(Profile._fields)))
        self.recogniser = recogniser
        self.proposals = proposals
        self._event_log = event_log
        self._announcer = Announcer(event_log)
        self._left: Left = {}
        # By row, and brought up to date only when asked for. The last row is nobody's.
        self._cells = np.full((1, len(COLUMNS)), "", object)
        self._restated: set[int] = set()

    def follow(self, profiles: Collection[Profile], breadth: float) -> None:
        """Follow those who fit a profile, and a share of everyone else."""
        self._breadth = breadth
        self._profiles = np.array([*profiles], np.float64).reshape(-1, len(Profile._fields))

    def detect(self, sighting: Sighting) -> None:
        for row, last_seen in self.recogniser.detect(sighting).items():
            self._left[row] = last_seen, "left"

    def revise(self, sighting: Sighting) -> None:
        recogniser, ticked = self.recogniser, False
        if (self._breadth < 1 or recogniser.aside) and recogniser.ticks_due > 0:
            rows = recogniser.follow_only(self._profiles, _edge(sighting, self._breadth))
            self._left |= dict.fromkeys(rows, (recogniser.t, OVERLOAD))
        for _ in recogniser.slides():
            revise(recogniser.window, self.proposals, False)
            ticked = True
        if ticked or (self._left and recogniser.idle):
            self._announce(sighting, ticked)

    def _announce(self, sighting: Sighting, ticked: bool) -> None:
        summaries, bounds = agree(self.recogniser.window, ticked)
        for start, stop in pairwise(bounds.tolist()):
            if people := {v.row: v for v in map(summary_from, summaries[start:stop].tolist())}:
                claims = claims_by_layer(self.recogniser, people.values(), sighting.people)
                self._announcer.reconcile(people, claims, self._left)
                self._restated.update(people)
        self._left = {}

    def close(self, reason: str) -> None:
        self._restated.update(*self._announcer.layers)
        self._announcer.close(reason)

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
        path = [above for above in (gathering, activity) if above]
        return (
            gait.label if gait else "",
            group.id if group else "",
            "/".join([above.label for above in path]),
            path[0].id if path else "",
        )

    def tree(self) -> Activity:
        children: dict[str | None, list[Event]] = defaultdict(list)
        for event in self._event_log.open.values():
            if event.type == "activity":
                children[event.parent].append(event)

        def below(id: str | None, label: str) -> tuple[Activity, ...]:
            return tuple(
                Activity(
                    event.id,
                    event.label,
                    role_starting_with(self.recogniser.grammar[label], event.label),
                    event.members,
                    event.since,
                    children=below(event.id, event.label),
                )
                for event in children[id]
            )

        top: Sequence[Activity] = below(None, ROOT)
        members = tuple(member for activity in top for member in activity.members)
        since = min((activity.since for activity in top), default=self._event_log.t)
        return Activity("root", ROOT, None, members, since, children=tuple(top))

    def move_counts(self) -> dict[str, tuple[int, int]]:
        return self.recogniser.move_counts()


def _edge(sighting: Sighting, share: float) -> float:
    """Return the x below which a share of the crowd is. A strip of ground keeps groups whole."""
    if share >= 1:
        return inf
    return float(np.quantile(sighting.xy[:, 0], share)) if share and len(sighting.xy) else -inf
