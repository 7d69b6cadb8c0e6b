"""Keeps the open group and activity events in step with the claims, under stable ids."""

from dataclasses import dataclass
from math import dist, inf
from typing import Any

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.claims import (
    ACTIVITY,
    GAIT,
    GATHERING,
    GROUP,
    LAYERS,
    Claim,
    Summary,
    seconds_held,
    seconds_since_held,
)
from streamact.activity.window import LENGTH
from streamact.core.event import Event
from streamact.core.event_log import EventLog
from streamact.core.records import NOBODY

# Changes that are worth an update.
RESTATE_P = 0.1
RESTATE_METRES = 0.25
RESTATE_SECONDS = 1.0
QUORUM = (2, 1, 1, 2)  # by layer: the people it takes to carry an event on
WINDOW_SECONDS = LENGTH * TICK_SECONDS


@dataclass(slots=True, eq=False)
class Announced:
    id: str
    label: str
    since: float
    rows: list[int]
    came_true: bool = False  # a meeting that never gathers was a wrong guess


Heirs = dict[Claim, Announced]
Left = dict[int, tuple[float, str]]  # by row: when each leaver was last followed, and the reason


class Announcer:
    def __init__(self, event_log: EventLog) -> None:
        self.event_log = event_log
        self.layers: list[dict[int, Announced]] = [{} for _ in LAYERS]  # each by row

    def reconcile(self, people: dict[int, Summary], claims: list[list[Claim]], left: Left) -> None:
        """Replace all that was said of these people."""
        heirs: Heirs = {}
        free_since: list[dict[int, float]] = [{} for _ in LAYERS]
        for layer in reversed(LAYERS):  # children end before their parents
            announced = self.layers[layer]
            own = _match(layer, announced, claims[layer])
            heirs |= own
            lapsed = dict.fromkeys([announced.pop(row) for row in people if row in announced])
            for heir in own.values():
                del lapsed[heir]
            claim_of = {row: claim for claim in claims[layer] for row in claim.rows}
            for event in lapsed:
                until = self._end(layer, event, people, claim_of, left)
                for row in event.rows:
                    free_since[layer][row] = until
        set_off = {move.rows[0]: heirs[move].since for move in claims[ACTIVITY] if move in heirs}
        for layer in LAYERS:
            announced = self.layers[layer]
            for claim in claims[layer]:
                if claim in heirs:
                    heir = heirs[claim]
                    self._update(layer, claim, heir)
                else:
                    heir = self._start(layer, claim, set_off, free_since[layer])
                heir.rows = claim.rows
                heir.came_true |= claim.phase != "forming"
                for row in claim.rows:
                    announced[row] = heir

    def close(self, reason: str) -> None:
        for announced in reversed(self.layers):
            for lapsed in dict.fromkeys(announced.values()):
                self.event_log.end(lapsed.id, reason, self.event_log.t)
            announced.clear()

    def _start(
        self, layer: int, claim: Claim, set_off: dict[int, float], free_since: dict[int, float]
    ) -> Announced:
        since = self.event_log.t - seconds_held(layer, claim.people)
        if layer == GATHERING:  # it began when its first approacher set off
            for summary in claim.people:
                if summary.is_approaching:
                    since = min(since, set_off.get(summary.row, inf))
        earliest = inf
        for summary in claim.people:
            earliest = min(earliest, free_since.get(summary.row, summary.born))
        since = min(round(max(since, earliest), 3), self.event_log.t)
        id = self.event_log.start(
            "group" if layer == GROUP else "activity",
            claim.label,
            claim.members,
            since,
            claim.p,
            claim.position,
            **self._context(layer, claim),
        )
        return Announced(id, claim.label, since, claim.rows)

    def _update(self, layer: int, claim: Claim, announced: Announced) -> None:
        context = self._context(layer, claim)
        regrouped = self.event_log.people[announced.id] != claim.members
        if regrouped or _differs(self.event_log.open[announced.id], claim, context.get("parent")):
            self.event_log.update(
                announced.id, claim.members, p=claim.p, position=claim.position, **context
            )

    def _context(self, layer: int, claim: Claim) -> dict[str, Any]:
        if layer == GATHERING:
            return {"phase": claim.phase, "eta": claim.eta}
        if layer == GROUP:
            return {}
        parent = self.layers[ACTIVITY].get(claim.rows[0]) if layer == GAIT else None
        parent = parent or self.layers[GATHERING].get(claim.rows[0])
        return {"parent": parent and parent.id}

    def _end(
        self,
        layer: int,
        lapsed: Announced,
        people: dict[int, Summary],
        claim_of: dict[int, Claim],
        left: Left,
    ) -> float:
        """Returns the time at which it is said to have stopped."""
        t = self.event_log.t
        staying = [people[row] for row in lapsed.rows if people[row].slot != NOBODY]
        if not lapsed.came_true:
            reason, until = "retracted", lapsed.since
        elif len(staying) < QUORUM[layer]:
            until, reason = max([left.get(row, (lapsed.since, "left")) for row in lapsed.rows])
        elif _merged(lapsed, {claim_of.get(summary.row) for summary in staying}):
            reason, until = "merged", t
        else:
            ago = seconds_since_held(layer, staying)
            if t - min(ago, WINDOW_SECONDS) < lapsed.since:
                reason, until = "retracted", lapsed.since
            else:
                reason, until = "over", min(round(t - min(ago, WINDOW_SECONDS), 3), t)
        if layer == GATHERING:
            self.event_log.end(lapsed.id, reason, until)
        else:
            last = staying[0] if staying else people[lapsed.rows[0]]
            self.event_log.end(lapsed.id, reason, until, position=(last.x, last.y))
        return until


def _match(layer: int, announced: dict[int, Announced], claims: list[Claim]) -> Heirs:
    """Let each claim carry on the event that it shares most people with, the oldest at a tie."""
    heirs: Heirs = {}
    overlaps: dict[tuple[Claim, Announced], int] = {}
    for claim in claims:
        for row in claim.rows:
            if (old := announced.get(row)) and old.label == claim.label:
                if old.rows == claim.rows:
                    heirs[claim] = old
                    break
                overlaps[claim, old] = overlaps.get((claim, old), 0) + 1
    taken = set()
    for (claim, old), shared in sorted(overlaps.items(), key=lambda o: (-o[1], o[0][1].since)):
        if shared >= QUORUM[layer] and claim not in heirs and old not in taken:
            heirs[claim] = old
            taken.add(old)
    return heirs


def _merged(lapsed: Announced, successors: set[Claim | None]) -> bool:
    only = successors.pop()
    return not successors and only is not None and only.label == lapsed.label


def _differs(said: Event, claim: Claim, parent: str | None) -> bool:
    if abs(said.p - claim.p) > RESTATE_P:
        return True
    if not claim.phase or not said.position:
        return said.parent != parent
    late = abs((said.eta or 0) - (claim.eta or 0)) > RESTATE_SECONDS
    return late or said.phase != claim.phase or dist(said.position, claim.position) > RESTATE_METRES
