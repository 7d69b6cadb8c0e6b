"""The best activity tree of a whole recording."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

from streamact.activity.grammar import GRAMMAR, ROOT
from streamact.activity.recogniser import Recogniser
from streamact.activity.tree import COLUMNS, Activity
from streamact.frame import Frame
from streamact.hindsight.leaves import LeafFinder, Track
from streamact.hindsight.parse import parse
from streamact.hindsight.telling import Telling
from streamact.settings.site import Site
from streamact.sighting import Sighting
from streamact.tracking.clock import Clock, Taken
from streamact.tracking.roster import Roster
from streamact.tracking.rows import Rows, rows_of


@dataclass(frozen=True)
class Explanation:
    tree: Activity
    states: list[dict[str, list[str]]]  # for each frame, in the shape of `Engine.states()`


def explain(frames: Iterable[Frame], config: Site | None = None, seed: int = 0) -> Explanation:
    """Explain one feed's frames. Dirty ones are treated as the engine treats them."""
    explainer = _Explainer(config or Site(), seed)
    for frame in frames:
        explainer.push(rows_of(frame))
    return explainer.close()


class _Explainer:
    def __init__(self, site: Site, seed: int) -> None:
        self._site, self._seed = site, seed
        self._clock = Clock(site.engine.occlusion_seconds, Counter())
        self._numbers = count(1)
        self._activities: list[Activity] = []
        self._states: list[dict[str, list[str]]] = []
        self._undecided: dict[int, tuple[Rows, int]] = {}  # the clock may hold a frame back
        self._begin()

    def push(self, rows: Rows) -> None:
        self._undecided[id(rows)] = rows, len(self._states)
        self._states.append({name: [""] * len(rows.ids) for name in COLUMNS})
        self._take(self._clock.admit(rows, self._roster.knows_any))

    def close(self) -> Explanation:
        self._take(self._clock.flush())
        self._tell()
        top = tuple(self._activities)
        members = tuple(dict.fromkeys(member for activity in top for member in activity.members))
        since = min((activity.since for activity in top), default=0.0)
        until = max((a.until for a in top if a.until is not None), default=since)
        return Explanation(Activity("root", ROOT, None, members, since, until, top), self._states)

    def _begin(self) -> None:
        self._roster = Roster(Counter(), Counter())
        recogniser = Recogniser(self._seed)
        self._finder = LeafFinder(recogniser, self._site.engine.proposals)
        self._seen: list[tuple[int, float, list[Track | None]]] = []
        self._last: Sighting | None = None

    def _take(self, taken: list[Taken]) -> None:
        for rows, patience, after_reset, _ in taken:
            if after_reset:  # nothing spans two clocks
                self._tell()
                self._begin()
            self._last = self._roster.see(rows, patience)
            self._finder.observe(self._last)
            tracks = list(map(self._finder.track_in.get, self._roster.row_slots.tolist()))
            self._seen.append((self._undecided.pop(id(rows))[1], rows.t, tracks))

    def _tell(self) -> None:
        if self._last is None:
            return
        self._finder.finish(self._last)
        root, paths = parse(self._finder.leaves, GRAMMAR)
        telling = Telling(root, paths, self._finder.times, GRAMMAR, self._numbers)
        self._activities += telling.activities
        for index, t, tracks in self._seen:
            if tracks:
                columns = zip(*[telling.cells(track, t) for track in tracks], strict=True)
                self._states[index] = dict(zip(COLUMNS, map(list, columns), strict=True))
