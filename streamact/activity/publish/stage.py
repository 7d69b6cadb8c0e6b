"""The engine's stage for groups and activities."""

from collections.abc import Callable, Collection
from functools import cache
from itertools import product
from math import inf

import numpy as np

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.announcer import Announced, Announcer
from streamact.activity.publish.changes import find_changes
from streamact.activity.publish.live_tree import live_tree
from streamact.activity.publish.records import (
    COLLECTIVE,
    EVENT,
    GAIT,
    GROUP,
    LAYERS,
    PUBLISHED,
    Ledger,
)
from streamact.activity.recogniser import Recogniser
from streamact.activity.tree import COLUMNS, Activity
from streamact.config.grammar import GAITS, ROOT
from streamact.core.arrays import AnyArray, Ints, grown
from streamact.core.budget import Profile
from streamact.core.compiled.records import NOBODY
from streamact.core.event_log import EventLog
from streamact.core.sighting import Sighting

_GAIT_CELLS = np.array(["", *GAITS], object)


class ActivityStage:
    def __init__(self, event_log: EventLog, recogniser: Recogniser, proposals: int) -> None:
        self.recogniser = recogniser
        self.proposals = proposals
        self._breadth = 1.0
        self._profiles = np.empty((0, len(Profile._fields)))
        self._event_log = event_log
        self._announcer = Announcer(event_log, recogniser.grammar)
        self._ledger = Ledger(np.zeros(1, PUBLISHED), np.zeros(1, EVENT))
        self._sighting: Sighting | None = None
        self._has_leavers = False  # whose events are still open
        self._cells: AnyArray | None = None  # by row, made when asked for

    def follow(self, profiles: Collection[Profile], breadth: float) -> None:
        """Follow those who fit a profile, and a share of everyone else."""
        self._breadth = breadth
        self._profiles = np.array([*profiles], np.float64).reshape(-1, len(Profile._fields))

    def detect(self, sighting: Sighting) -> None:
        self._sighting = sighting
        self._has_leavers |= len(sighting.ended) > 0
        self.recogniser.detect(sighting)

    def revise(self, sighting: Sighting, after_tick: Callable[[], None] | None = None) -> None:
        recogniser = self.recogniser
        if recogniser.ticks_due > 0:
            if self._breadth < 1 or recogniser.aside:
                sizes = self._ledger.events["size"][self._ledger.people["events"][:, GROUP]]
                recogniser.follow_only(self._profiles, _edge(sighting, self._breadth), sizes)
            for _ in recogniser.slides():
                recogniser.revise(self.proposals)
                if after_tick:
                    after_tick()
            self._announce(sighting, new_tick=True)
        elif self._has_leavers and recogniser.idle:
            self._announce(sighting, new_tick=False)

    def close(self, reason: str) -> None:
        if sighting := self._sighting:
            if self._has_leavers:
                self._announce(sighting, new_tick=False)
            self._announcer.close(reason, sighting.last_seen)
        for table in self._ledger:
            table.view(np.uint8).fill(0)
        self._cells = None

    def columns(self, slots: Ints) -> dict[str, list[str]]:
        if self._cells is None:
            self._cells = self._cells_by_row()
        cells = self._cells[:, self.recogniser.rows_of(slots)]
        return dict(zip(COLUMNS, cells.tolist(), strict=True))

    def beliefs(self, rows: Ints) -> dict[str, AnyArray]:
        """Return the group and gait of some rows, each with the p that is yet to be calibrated."""
        indexes = self._ledger.people["events"][rows]
        group, gait = (self._ledger.events[indexes[:, layer]] for layer in (GROUP, GAIT))
        return {
            "said_group": indexes[:, GROUP],
            "p_group": group["p"],
            "said_gait": np.where(gait["size"], gait["label"], NOBODY),
            "p_gait": gait["p"],
        }

    def collectives(self) -> dict[int, tuple[Announced, bool]]:
        """Return, by row, the collective activity that each is in, and whether at its front."""
        indexes, events = self._ledger.people["events"][:, COLLECTIVE], self._ledger.events
        return {
            row: (self._announcer.open[indexes[row]], events["first_member"][indexes[row]] == row)
            for row in np.flatnonzero(indexes).tolist()
        }

    def tree(self) -> Activity:
        return live_tree(self._event_log, self._announcer.open.values(), self.recogniser.grammar)

    def move_counts(self) -> dict[str, tuple[int, int]]:
        return self.recogniser.move_counts()

    def _announce(self, sighting: Sighting, new_tick: bool) -> None:
        recogniser, announcer = self.recogniser, self._announcer
        window, t = recogniser.window, float(self._event_log.t)
        if len(self._ledger.people) <= (rows := len(window.people)):
            # Each row may end an event in every layer and start another. A spare row is nobody's.
            published, events = self._ledger
            self._ledger = Ledger(grown(published, rows + 1), grown(events, 2 * LAYERS * rows + 1))
            announcer.ids = grown(announcer.ids, len(self._ledger.events), "")
        changes = find_changes(window, recogniser.evidence, self._ledger, t, new_tick)
        endings, claims, slots, episodes = changes
        self._has_leavers, self._cells = False, None
        if len(endings):
            announcer.end(endings)
        if len(claims):
            people = [sighting.people[slot] for slot in slots.tolist()]
            announcer.state(claims, people, recogniser.t - recogniser.ticks * TICK_SECONDS)
        if len(episodes):
            announcer.nest(episodes)

    def _cells_by_row(self) -> AnyArray:
        in_use = self._ledger.people[: self.recogniser.window.chain["rows"] + 1]
        events, ids = in_use["events"].T, self._announcer.ids
        labels = self._ledger.events["label"][events]
        _, gathering, activity, gait, group = events
        gaits = _GAIT_CELLS[np.where(gait, labels[GAIT] + 1, 0)]
        paths = _paths(tuple(self.recogniser.grammar))[*labels[:GAIT]]
        return np.stack([gaits, ids[group], paths, ids[np.where(gathering, gathering, activity)]])


@cache
def _paths(labels: tuple[str, ...]) -> AnyArray:
    """Tabulate the `activities` cell by a label for each layer. The root stands for none."""
    paths = ["/".join(filter(ROOT.__ne__, path)) for path in product(labels, repeat=GAIT)]
    return np.array(paths, object).reshape([len(labels)] * GAIT)


def _edge(sighting: Sighting, share: float) -> float:
    """Return the x below which a share of the crowd is. A strip of ground keeps groups whole."""
    if share >= 1:
        return inf
    return float(np.quantile(sighting.xy[:, 0], share)) if share and len(sighting.xy) else -inf
