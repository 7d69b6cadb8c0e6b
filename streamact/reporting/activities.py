"""The engine's stage for groups and activities."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from streamact.activity.consensus import agree
from streamact.activity.grammar import ROOT, role_starting_with
from streamact.activity.recogniser import Recogniser
from streamact.activity.sampler import revise
from streamact.activity.tree import COLUMNS, Activity
from streamact.activity.window import NOBODY
from streamact.arrays import Ints, grown
from streamact.event import Event
from streamact.ledger import Ledger
from streamact.reporting.announcer import Announcer
from streamact.reporting.claims import (
    claims_by_layer,
    verdict_from,
)
from streamact.sighting import Sighting

LEAST_EFFORT = 0.15  # with no proposals at all, nothing announced would ever change


class ActivityStage:
    def __init__(self, ledger: Ledger, recogniser: Recogniser, proposals: int) -> None:
        self.effort = 1.0
        self.recogniser = recogniser
        self._proposals = proposals
        self._ledger = ledger
        self._announcer = Announcer(ledger)
        self._left: dict[int, float] = {}
        # By row, and brought up to date only when asked for. The last row is nobody's.
        self._cells = np.full((1, len(COLUMNS)), "", object)
        self._restated: set[int] = set()

    def detect(self, sighting: Sighting) -> None:
        self._left |= self.recogniser.detect(sighting)

    def revise(self, sighting: Sighting) -> None:
        recogniser, ticked = self.recogniser, False
        for _ in recogniser.slides():
            revise(
                recogniser.window, round(self._proposals * max(self.effort, LEAST_EFFORT)), False
            )
            ticked = True
        if ticked or (self._left and recogniser.idle):
            verdicts, bounds = agree(recogniser.window, ticked)
            for start, stop in pairwise(bounds.tolist()):
                if people := {v.row: v for v in map(verdict_from, verdicts[start:stop].tolist())}:
                    claims = claims_by_layer(recogniser, people.values(), sighting.ids)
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
        for event in self._ledger.open.values():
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
        since = min((activity.since for activity in top), default=self._ledger.t)
        return Activity("root", ROOT, None, members, since, children=tuple(top))

    def move_counts(self) -> dict[str, tuple[int, int]]:
        return self.recogniser.move_counts()
