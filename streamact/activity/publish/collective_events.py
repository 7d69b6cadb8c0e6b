"""Keeps one open event for each collective activity, while its people come and go."""

from collections.abc import Sequence
from math import dist
from typing import Any

from streamact.activity.publish.announcer import RESTATE_P, Announced, Left
from streamact.config.grammar import Grammar
from streamact.core.arrays import Ints
from streamact.core.event import Event
from streamact.core.event_log import EventLog
from streamact.core.records import Record
from streamact.core.sighting import Person

RESTATE_METRES, RESTATE_WAIT, RESTATE_DENSITY = 2.0, 5.0, 0.3  # and seconds, and people to a m²


class CollectiveEvents:
    """They start before the activities inside them, and end after those have moved out."""

    def __init__(self, event_log: EventLog, grammar: Grammar) -> None:
        self.open: dict[int, Announced] = {}  # by key
        self._event_log = event_log
        self._definitions = list(grammar.items())
        self._lapsed: list[Announced] = []

    def announce(self, found: Record, rows: Ints, slots: Ints, persons: Sequence[Person]) -> None:
        log, before, self.open = self._event_log, self.open, {}
        for key, index, first, last, x, y, p, density, waited in found.tolist():
            label, definition = self._definitions[index]
            own_rows = rows[first:last].tolist()
            members = tuple([persons[slot] for slot in slots[rows[first:last]].tolist()])
            fields: dict[str, Any] = {"p": round(p, 3), "position": (round(x, 3), round(y, 3))}
            if definition.formation == "file":
                fields |= {"length": len(members), "wait": round(waited, 1)}
            elif definition.formation == "mass":
                fields["density"] = round(density, 2)
            if announced := before.pop(key, None):
                if log.people[announced.id] != members or _differs(log.open[announced.id], fields):
                    log.update(announced.id, members, **fields)
            else:
                id = log.start("activity", label, members, log.t, **fields)
                announced = Announced(label, log.t, id=id, since=log.t)
            announced.rows, self.open[key] = own_rows, announced
        self._lapsed = list(before.values())

    def end_lapsed(self, left: Left) -> None:
        if not self._lapsed:
            return
        label_of = {row: heir.label for heir in self.open.values() for row in heir.rows}
        for lapsed in self._lapsed:
            until, reason = self._event_log.t, "over"
            staying = [row for row in lapsed.rows if row not in left]
            if len(staying) < 2:
                until, reason = max(left[row] for row in lapsed.rows if row in left)
            elif all(label_of.get(row) == lapsed.label for row in staying):
                reason = "merged"
            self._event_log.end(lapsed.id, reason, until)
        self._lapsed = []

    def close(self, reason: str) -> None:
        for announced in self.open.values():
            self._event_log.end(announced.id, reason, self._event_log.t)
        self.open = {}


def _differs(old: Event, new: dict[str, Any]) -> bool:
    return bool(
        abs(old.p - new["p"]) > 2 * RESTATE_P
        or dist(old.position or (0, 0), new["position"]) > RESTATE_METRES
        or abs((old.wait or 0) - new.get("wait", 0)) > RESTATE_WAIT
        or abs((old.density or 0) - new.get("density", 0)) > RESTATE_DENSITY
    )
