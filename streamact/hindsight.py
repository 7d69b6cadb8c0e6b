"""The best activity tree of a whole recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from streamact.activity.hindsight.explanation import Export
from streamact.activity.hindsight.leaves import LeafFinder, Track
from streamact.activity.hindsight.mending import Recording
from streamact.activity.hindsight.parse import parse
from streamact.activity.publish.stage import ActivityStage
from streamact.activity.recogniser import Recogniser
from streamact.activity.tree import COLUMNS, Activity
from streamact.config.grammar import ROOT
from streamact.config.site import Site
from streamact.core.event_log import EventLog
from streamact.core.frame import Frame
from streamact.core.message import Message
from streamact.core.sighting import GONE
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
            states.append({name: [""] * len(message.ids) for name in (*COLUMNS, "person")})
            undecided[id(message)] = message, states[-1]
            yield message

    runs: list[tuple[Recording, list[States]]] = []  # between resets of the clock
    for step in follow(messages(), site, feed):
        if step.after_reset or not runs:
            runs.append((Recording(), []))
        runs[-1][0].add(step.sighting, [slots for _, slots in step.rows])
        runs[-1][1].extend(undecided.pop(id(message))[1] for message, _ in step.rows)
    top = [activity for run in runs for activity in _explain_run(*run, site, seed, numbers)]
    members = tuple(dict.fromkeys(member for activity in top for member in activity.members))
    since = min((activity.since for activity in top), default=0.0)
    until = max((a.until for a in top if a.until is not None), default=since)
    root = Activity("root", ROOT, None, members, since, until, tuple(top))
    return Explanation(root, states)


def _explain_run(
    recording: Recording, states: list[States], site: Site, seed: int, numbers: count[int]
) -> tuple[Activity, ...]:
    """Fill in the states of each message, and return the activities below the root."""
    log = EventLog("")
    finder = LeafFinder(ActivityStage(log, Recogniser.for_site(site, seed), site.engine.proposals))
    seen: list[tuple[float, list[Track | None], list[str]]] = []
    for sighting, rows in recording.play():
        log.t = sighting.t
        finder.observe(sighting)
        log.drain()
        for slots in (own.tolist() for own in rows):
            names = ["" if slot == GONE else sighting.people[slot].name for slot in slots]
            seen.append((sighting.t, list(map(finder.track_in.get, slots)), names))
    finder.finish(sighting)

    root, paths = parse(finder.leaves, site.grammar)
    export = Export(root, paths, finder.times, site.grammar, numbers)
    for own, (t, tracks, names) in zip(states, seen, strict=True):
        if tracks:
            columns = zip(*[export.cells(track, t) for track in tracks], strict=True)
            own |= dict(zip(COLUMNS, map(list, columns), strict=True), person=names)
    return export.activities
