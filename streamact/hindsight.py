"""The best activity tree of a whole recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from streamact.activity.hindsight.explanation import Export
from streamact.activity.hindsight.leaves import LeafFinder, Track
from streamact.activity.hindsight.parse import parse
from streamact.activity.recogniser import Recogniser
from streamact.activity.tree import COLUMNS, Activity
from streamact.config.grammar import ROOT
from streamact.config.site import Site
from streamact.core.arrays import Ints
from streamact.core.frame import Frame
from streamact.core.message import Message
from streamact.core.sighting import Sighting
from streamact.tracking.adapters import message_of
from streamact.tracking.stage import follow

type States = dict[str, list[str]]


@dataclass(frozen=True)
class Explanation:
    tree: Activity
    states: list[States]  # for each frame, in the shape of `Engine.states()`


def explain(
    frames: Iterable[Frame | Message],
    config: Site | None = None,
    seed: int = 0,
    feed: str = "default",
) -> Explanation:
    """Explain one feed's frames. Dirty ones are treated as the engine treats them."""
    site, numbers = config or Site(), count(1)
    states: list[States] = []
    undecided: dict[int, tuple[Message, States]] = {}  # The clock may hold a frame back.

    def messages() -> Iterator[Message]:
        for message in map(message_of, frames):
            states.append({name: [""] * len(message.ids) for name in COLUMNS})
            undecided[id(message)] = message, states[-1]
            yield message

    top: list[Activity] = []
    runs = [_Run(site, seed)]
    for sighting, after_reset, rows, _ in follow(messages(), site, feed):
        if after_reset:
            runs.append(_Run(site, seed))
        runs[-1].observe(sighting, [(slots, undecided.pop(id(m))[1]) for m, slots in rows])
    for run in runs:
        top += run.finish(numbers)
    members = tuple(dict.fromkeys(member for activity in top for member in activity.members))
    since = min((activity.since for activity in top), default=0.0)
    until = max((a.until for a in top if a.until is not None), default=since)
    root = Activity("root", ROOT, None, members, since, until, tuple(top))
    return Explanation(root, states)


class _Run:
    """The frames between two resets of the clock. No activity spans two runs."""

    def __init__(self, site: Site, seed: int) -> None:
        self._finder = LeafFinder(Recogniser.for_site(site, seed), site.engine.proposals)
        self._grammar = site.grammar
        self._seen: list[tuple[float, list[Track | None], States]] = []
        self._last: Sighting | None = None

    def observe(self, sighting: Sighting, rows: list[tuple[Ints, States]]) -> None:
        self._finder.observe(sighting)
        for slots, states in rows:
            tracks = list(map(self._finder.track_in.get, slots.tolist()))
            self._seen.append((sighting.t, tracks, states))
        self._last = sighting

    def finish(self, numbers: count[int]) -> tuple[Activity, ...]:
        """Fill in the states of each frame, and return the activities below the root."""
        if self._last is None:
            return ()
        self._finder.finish(self._last)
        root, paths = parse(self._finder.leaves, self._grammar)
        export = Export(root, paths, self._finder.times, self._grammar, numbers)
        for t, tracks, states in self._seen:
            if tracks:
                columns = zip(*[export.cells(track, t) for track in tracks], strict=True)
                states |= zip(COLUMNS, map(list, columns), strict=True)
        return export.activities
