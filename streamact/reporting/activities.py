"""The engine's stage for groups and activities."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streamact.activity.consensus import agree
from streamact.activity.grammar import ROOT, role_starting_with
from streamact.activity.recogniser import Recogniser
from streamact.activity.sampler import revise
from streamact.activity.tree import Activity
from streamact.activity.window import NOBODY
from streamact.arrays import Ints
from streamact.event import Event
from streamact.ledger import Ledger
from streamact.reporting.announcer import Announcer
from streamact.reporting.claims import (
    ACTIVITY,
    GAIT,
    GATHERING,
    GROUP,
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

    def detect(self, sighting: Sighting) -> None:
        self._left = self.recogniser.detect(sighting)

    def revise(self, sighting: Sighting) -> None:
        recogniser, ticked = self.recogniser, False
        for _ in recogniser.slides(sighting.t):
            revise(
                recogniser.window, round(self._proposals * max(self.effort, LEAST_EFFORT)), False
            )
            ticked = True
        if ticked or self._left:
            verdicts = list(map(verdict_from, agree(recogniser.window, ticked).tolist()))
            if verdicts:
                claims = claims_by_layer(recogniser, verdicts)
                self._announcer.reconcile(verdicts, claims, sighting, self._left)

    def close(self, reason: str) -> None:
        self._announcer.close(reason)

    def columns(self, slots: Ints) -> dict[str, list[str]]:
        tracks, layers = self.recogniser.tracks, self._announcer.layers
        rows = np.where(tracks["live"][slots], tracks["row"][slots], NOBODY).tolist()
        gaits, groups = map(layers[GAIT].get, rows), map(layers[GROUP].get, rows)
        paths = [
            [above for above in (layers[GATHERING].get(row), layers[ACTIVITY].get(row)) if above]
            for row in rows
        ]
        return {
            "gait": [gait.label if gait else "" for gait in gaits],
            "group": [group.id if group else "" for group in groups],
            "activities": ["/".join([above.label for above in path]) for path in paths],
            "party": [path[0].id if path else "" for path in paths],
        }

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
