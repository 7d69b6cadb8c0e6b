"""The best leaves of a whole recording, found by annealing the live sampler behind the feed."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from streamact.activity.evidence.formations.records import RING
from streamact.activity.grammar import TICK_SECONDS, State
from streamact.activity.inference.sampler import leaves_at
from streamact.activity.nesting import Node
from streamact.activity.publish.stage import ActivityStage
from streamact.activity.ticks import between
from streamact.activity.window import LENGTH
from streamact.core.compiled.records import NOBODY
from streamact.core.frame import TrackId
from streamact.core.sighting import Sighting

TEMPERATURES = (1.0, 0.6, 0.3, 0.1, 0.02)
EFFORT = 2  # times the live proposals, at each temperature
FIXED_AT_ONCE = 8  # ticks; the rest of the window is their hindsight


@dataclass(slots=True, eq=False)
class Track:
    id: TrackId
    since: float
    until: float = np.inf
    leaves: list[Leaf] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Leaf:
    """The same people in the same state, from tick `start` up to but not including `stop`."""

    tracks: tuple[Track, ...]
    state: State
    collective: Node | None  # as the live engine announced it
    in_front: bool
    start: int
    stop: int


class _Tick(NamedTuple):
    """What was known at a tick that is not yet fixed, by row."""

    tracks: dict[int, Track]
    rings: dict[int, int]  # the lowest row of a large ring
    collectives: Mapping[int, tuple[Node, bool]]


class LeafFinder:
    """Drives the live stage, and takes its leaves from the far end of the window."""

    def __init__(self, stage: ActivityStage) -> None:
        self.leaves: list[Leaf] = []  # in order of their start
        self.times: list[float] = []  # of each tick
        self.track_in: dict[int, Track] = {}  # by slot
        self._stage, self._recogniser = stage, stage.recogniser
        self._open: deque[_Tick] = deque()

    def observe(self, sighting: Sighting) -> None:
        for slot in sighting.ended.tolist():
            if track := self.track_in.pop(slot, None):
                track.until = float(sighting.last_seen[slot])
        for slot in sighting.born[sighting.is_person[sighting.born]].tolist():
            self.track_in[slot] = Track(sighting.people[slot].id, sighting.t)
        self._stage.detect(sighting)
        self._stage.revise(sighting, self._after_tick)

    def finish(self, last: Sighting) -> None:
        for slot, track in self.track_in.items():
            track.until = float(last.last_seen[slot])
        self._fix(len(self._open))

    def _after_tick(self) -> None:
        rows, formed = self._recogniser.tracks["row"].tolist(), self._recogniser.evidence.formed
        tracks = {rows[slot]: track for slot, track in self.track_in.items()}
        tracks.pop(NOBODY, None)  # what turned out to be no person
        in_rings = np.flatnonzero(formed["kind"][: self._recogniser.window.chain["rows"]] == RING)
        rings = dict(zip(in_rings.tolist(), formed["root"][in_rings].tolist(), strict=True))
        self._open.append(_Tick(tracks, rings, self._stage.collectives()))
        self.times.append(self._recogniser.t)
        if len(self._open) == LENGTH - 1:
            self._fix(FIXED_AT_ONCE)
        self._recogniser.window.chain["editable"] = between(0, len(self._open) + 1)

    def _fix(self, ticks: int) -> None:
        """Cool the chain to its best tree, and take the oldest open ticks from that."""
        window = self._recogniser.window
        window.chain["editable"] = between(0, len(self._open))
        for temperature in TEMPERATURES:
            window.chain["temperature"] = temperature
            self._recogniser.revise(EFFORT * self._stage.proposals, thorough=True)
        window.chain["temperature"] = 1.0
        for _ in range(ticks):
            tick, known = len(self.times) - len(self._open), self._open.popleft()
            found = leaves_at(window, len(self._open)).tolist()
            groups = defaultdict(list)
            for row, track in known.tracks.items():
                if self.times[tick] < track.until + TICK_SECONDS:  # or it was only coasting
                    groups[tuple(found[known.rings.get(row, row)])].append(row)
            for (state, _), rows in groups.items():
                collective, in_front = known.collectives.get(min(rows), (None, False))
                tracks, doing = (
                    tuple(known.tracks[row] for row in rows),
                    self._recogniser.states[state],
                )
                self._extend(Leaf(tracks, doing, collective, in_front, tick, tick + 1))

    def _extend(self, leaf: Leaf) -> None:
        for last in leaf.tracks[0].leaves[-1:]:
            if (last.tracks, last.state, last.collective) == (
                leaf.tracks,
                leaf.state,
                leaf.collective,
            ):
                last.stop = leaf.stop
                return
        self.leaves.append(leaf)
        for track in leaf.tracks:
            track.leaves.append(leaf)
