"""Says what has changed, and keeps each open activity's finished children."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamact.activity.evidence.observed import REASONS
from streamact.activity.nesting import PATIENCE_SECONDS, Node, absorb_approaches
from streamact.activity.publish.records import (
    ACTIVITY,
    COLLECTIVE,
    FORMING,
    GAIT,
    GATHERING,
    GROUP,
    NO_EVENT,
    PHASES,
)
from streamact.config.grammar import GAITS, Grammar
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.records import Record
from streamact.core.event import Event, EventType
from streamact.core.event_log import EventLog
from streamact.core.sighting import Person

MAX_FINISHED, MAX_HEIGHT = 12, 6  # the children that an activity keeps, and their depth
# Gaits and groups are many and hold nothing, so they share what they would hold it in.
_CHILDLESS: dict[str, Any] = {"children": (), "earlier": (), "later": {}}


@dataclass(slots=True, eq=False)
class Announced(Node):
    id: str = ""
    layer: int = GROUP
    above: Announced | None = None  # the open activity that it is in
    last_event: Event | None = None  # once it has ended

    def keep_latest(self) -> None:
        if len(self.children) > MAX_FINISHED:
            self.children.sort(key=lambda child: child.stop)
            del self.children[:-MAX_FINISHED]


class Announcer:
    def __init__(self, event_log: EventLog, grammar: Grammar) -> None:
        self.open: dict[int, Announced] = {}  # by the ledger's index
        self.ids = np.full(1, "", object)  # the same, for looking up many at once
        self._log, self._grammar = event_log, grammar
        self._labels = [tuple(grammar)] * GAIT + [GAITS, ("GROUP",)]  # by layer
        self._episodes: dict[int, Announced] = {}  # by row: the latest journey or gathering

    def end(self, endings: Record) -> None:
        log = self._log
        for index, reason, until, x, y in endings.tolist():
            node = self.open.pop(index)
            node.last_event = event = log.open[node.id]
            node.stop, above, node.above = until, node.above, None
            if above and until > event.since:
                if above.layer == COLLECTIVE:
                    above.adopt(node)
                elif node.layer == GAIT:  # whether a journey is a meeting's depends on its end
                    above.children.append(node)
                above.keep_latest()
            if node.layer < ACTIVITY:
                log.end(node.id, REASONS[reason], until)
            else:
                log.end(node.id, REASONS[reason], until, position=(x, y))

    def state(self, claims: Record, people: Sequence[Person], clock: float) -> None:
        """Start or update an event for each claim. `clock` is the window's zero in feed time."""
        log, nodes = self._log, self.open
        for claim in claims.tolist():
            layer, label, a, b, phase, index, parent, since, p, x, y, eta, wait, density = claim
            node, above = nodes.get(index), nodes.get(parent)
            name, inside = self._labels[layer][label], above and above.id
            members = tuple(people[a:b]) if b > a else None
            if layer == GATHERING:
                own = self._of_gathering(node, phase, clock + eta)
            else:
                own = self._of_collective(name, b - a, wait, density) if layer == COLLECTIVE else {}
            if node:
                node.above = above
                log.update(node.id, members, p=p, position=(x, y), parent=inside, **own)
            elif members:
                kind: EventType = "group" if layer == GROUP else "activity"
                id = log.start(kind, name, members, since, p, (x, y), parent=inside, **own)
                self.ids[index] = id
                own = _CHILDLESS if layer >= GAIT else {}
                nodes[index] = Announced(name, since, id=id, layer=layer, above=above, **own)

    def nest(self, episodes: Ints) -> None:
        """Note what each person has gone on to, and let gatherings take in the ways to them."""
        joined: dict[Announced, None] = {}
        for row, index in episodes.reshape(-1, 2).tolist():
            before = self._episodes.pop(row, None)
            if index == NO_EVENT:
                continue
            now = self._episodes[row] = self.open[index]
            if before and self._log.t - before.stop < PATIENCE_SECONDS:
                _forget_distant_past(before)
                before.lead_to(now, row)
                if now.layer == GATHERING:
                    joined[now] = None
        for gathering in joined:
            definition = self._grammar[gathering.label]
            absorb_approaches(gathering, definition, PATIENCE_SECONDS, MAX_HEIGHT)
            gathering.earlier.clear()
            gathering.keep_latest()

    def close(self, reason: str, last_seen: Floats) -> None:
        """End everything, each event at the time when the last of its people was seen."""
        log, seen = self._log, last_seen.tolist()
        for node in sorted(self.open.values(), key=lambda node: -node.layer):
            until = max(seen[person.slot] for person in log.people[node.id])
            log.end(node.id, reason, min(until, log.t))
        self.open.clear()
        self._episodes.clear()

    def _of_gathering(self, node: Announced | None, phase: int, eta: float) -> dict[str, Any]:
        """Once people have gathered, `eta` is when they did."""
        if phase == FORMING:
            return {"phase": PHASES[phase], "eta": round(eta, 2)}
        had_gathered = node and self._log.open[node.id].phase == PHASES[phase]
        return {} if had_gathered else {"phase": PHASES[phase], "eta": self._log.t}

    def _of_collective(self, label: str, size: int, wait: float, density: float) -> dict[str, Any]:
        formation = self._grammar[label].formation
        if formation == "file":
            return {"length": size, "wait": round(wait, 1)}
        return {"density": round(density, 2)} if formation == "mass" else {}


def _forget_distant_past(episode: Node) -> None:
    """Nesting looks back a few episodes, and memory must not grow with the rest."""
    for earlier in episode.earlier:
        for distant in earlier.earlier:
            distant.earlier.clear()
            distant.later.clear()
