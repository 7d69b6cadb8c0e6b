"""The engine's stage for groups and activities."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from math import inf

import numpy as np

from streamact.activity.consensus import agree
from streamact.activity.grammar import ROOT, role_starting_with
from streamact.activity.nomination import Profile
from streamact.activity.recogniser import Recogniser
from streamact.activity.sampler import revise
from streamact.activity.tree import COLUMNS, Activity
from streamact.activity.window import NOBODY
from streamact.arrays import Ints, grown
from streamact.event import Event
from streamact.ledger import Ledger
from streamact.reporting.announcer import Announcer, Left
from streamact.reporting.claims import claims_by_layer, verdict_from
from streamact.reporting.economy import FULL, Economy
from streamact.sighting import Sighting


class ActivityStage:
    def __init__(self, ledger: Ledger, recogniser: Recogniser, proposals: int) -> None:
        self._economy = FULL
        self._profiles = np.empty((0, len(Profile._fields)))
        self.recogniser = recogniser
        self._proposals = proposals
        self._ledger = ledger
        self._announcer = Announcer(ledger)
        self._left: Left = {}
        # By row, and brought up to date only when asked for. The last row is nobody's.
        self._cells = np.full((1, len(COLUMNS)), "", object)
        self._restated: set[int] = set()

    def economise(self, economy: Economy, profiles: Collection[Profile]) -> None:
        """Spend less on those who fit no profile, and follow only a share of them."""
        self._economy = economy
        self.recogniser.window.chain["thrift"] = economy.thrift
        self._profiles = np.array([*profiles], np.float64).reshape(-1, len(Profile._fields))

    def detect(self, sighting: Sighting) -> None:
        for row, last_seen in self.recogniser.detect(sighting).items():
            self._left[row] = last_seen, "left"

    def revise(self, sighting: Sighting) -> None:
        recogniser, economy = self.recogniser, self._economy
        ticked, given_up = False, []
        if economy != FULL or recogniser.aside:
            if recogniser.ticks_due < economy.stride and not recogniser.idle:
                return
            rows = recogniser.prefer(self._profiles, _edge(sighting, economy.breadth))
            self._left |= dict.fromkeys(rows, (recogniser.t, "overload"))
            given_up = self._announcer.give_up(rows, recogniser.t)
        for _ in recogniser.slides(hurried=economy.effort < 1):
            revise(recogniser.window, round(self._proposals * economy.per_tick), False)
            ticked = True
        if ticked or (self._left and recogniser.idle):
            self._announce(sighting, ticked, given_up)

    def _announce(self, sighting: Sighting, ticked: bool, given_up: list[int]) -> None:
        verdicts, bounds = agree(self.recogniser.window, ticked)
        if given_up:
            kept = np.flatnonzero(~np.isin(verdicts["row"], given_up))
            verdicts, bounds = verdicts[kept], np.searchsorted(kept, bounds)
        for start, stop in pairwise(bounds.tolist()):
            if people := {v.row: v for v in map(verdict_from, verdicts[start:stop].tolist())}:
                claims = claims_by_layer(self.recogniser, people.values(), sighting.ids)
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


def _edge(sighting: Sighting, share: float) -> float:
    """Return the x below which a share of the crowd is. A strip of ground keeps groups whole."""
    if share >= 1:
        return inf
    return float(np.quantile(sighting.xy[:, 0], share)) if share and len(sighting.xy) else -inf
