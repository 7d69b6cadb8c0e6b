"""The best leaves of a whole recording, found by annealing the live sampler behind the feed."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from streamact.activity.grammar import TICK_SECONDS, State
from streamact.activity.inference.sampler import leaves_at
from streamact.activity.recogniser import Recogniser
from streamact.activity.ticks import between
from streamact.activity.window import LENGTH
from streamact.core.frame import TrackId
from streamact.core.records import NOBODY
from streamact.core.sighting import Sighting

TEMPERATURES = (1.0, 0.6, 0.3, 0.1, 0.02)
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
    start: int
    stop: int


class LeafFinder:
    def __init__(self, recogniser: Recogniser, proposals: int) -> None:
        self.leaves: list[Leaf] = []  # in order of their start
        self.times: list[float] = []  # of each tick
        self.track_in: dict[int, Track] = {}  # by slot
        self._recogniser = recogniser
        self._proposals = proposals
        self._open: deque[dict[int, Track]] = deque()  # by row, for each tick not yet fixed

    def observe(self, sighting: Sighting) -> None:
        recogniser = self._recogniser
        for slot in sighting.ended.tolist():
            if track := self.track_in.pop(slot, None):
                track.until = float(sighting.last_seen[slot])
        for slot in sighting.born[sighting.is_person[sighting.born]].tolist():
            self.track_in[slot] = Track(sighting.people[slot].id, sighting.t)
        recogniser.detect(sighting)
        for _ in recogniser.slides():
            rows = recogniser.tracks["row"].tolist()
            self._open.append({rows[slot]: track for slot, track in self.track_in.items()})
            self._open[-1].pop(NOBODY, None)  # what turned out to be no person
            self.times.append(recogniser.t)
            recogniser.window.chain["editable"] = between(0, len(self._open))
            recogniser.revise(self._proposals)
            if len(self._open) == LENGTH - 1:
                self._fix(FIXED_AT_ONCE)

    def finish(self, last: Sighting) -> None:
        for slot, track in self.track_in.items():
            track.until = float(last.last_seen[slot])
        self._fix(len(self._open))

    def _fix(self, ticks: int) -> None:
        """Cool the chain to its best tree, and take the oldest open ticks from that."""
        window = self._recogniser.window
        for temperature in TEMPERATURES:
            window.chain["temperature"] = temperature
            self._recogniser.revise(self._proposals, thorough=True)
        window.chain["temperature"] = 1.0
        for _ in range(ticks):
            tick, present = len(self.times) - len(self._open), self._open.popleft()
            found = leaves_at(window, len(self._open)).tolist()
            groups = defaultdict(list)
            for row, track in present.items():
                if self.times[tick] < track.until + TICK_SECONDS:  # or it was only coasting
                    groups[tuple(found[row])].append(track)
            for (state, _), tracks in groups.items():
                self._extend(tuple(tracks), self._recogniser.states[state], tick)

    def _extend(self, tracks: tuple[Track, ...], state: State, tick: int) -> None:
        earlier = tracks[0].leaves
        if earlier and (earlier[-1].tracks, earlier[-1].state) == (tracks, state):
            earlier[-1].stop = tick + 1
            return
        self.leaves.append(Leaf(tracks, state, tick, tick + 1))
        for track in tracks:
            track.leaves.append(self.leaves[-1])
