"""Keeps the open group and activity events in step with the claims, under stable ids."""

from dataclasses import dataclass, field
from math import dist, inf
from typing import Any

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.nesting import PATIENCE_SECONDS, Node, absorb_approaches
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
from streamact.config.grammar import Grammar
from streamact.core.event import Event, EventType
from streamact.core.event_log import EventLog
from streamact.core.records import NOBODY

# Changes that are worth an update.
RESTATE_P = 0.1
RESTATE_METRES = 0.25
RESTATE_SECONDS = 1.0
QUORUM = (2, 1, 1, 2)  # by layer: the people it takes to carry an event on
MAX_FINISHED, MAX_HEIGHT = 12, 6  # the children that an activity keeps, and their depth
WINDOW_SECONDS = LENGTH * TICK_SECONDS


@dataclass(slots=True, eq=False)
class Announced(Node):
    id: str = ""
    since: float = 0.0
    rows: list[int] = field(default_factory=list)
    came_true: bool = False  # a meeting that never gathers was a wrong guess
    above: Announced | None = None  # the open activity that it is in
    last_event: Event | None = None  # once it has ended

    def keep_latest(self) -> None:
        if len(self.children) > MAX_FINISHED:
            self.children.sort(key=lambda child: child.stop)
            del self.children[:-MAX_FINISHED]


Heirs = dict[Claim, Announced]
Left = dict[int, tuple[float, str]]  # by row: when each leaver was last followed, and the reason


class Announcer:
    def __init__(self, event_log: EventLog, grammar: Grammar) -> None:
        self.event_log = event_log
        self.collective_of: dict[int, Announced] = {}  # by row
        self.layers: list[dict[int, Announced]] = [{} for _ in LAYERS]  # each by row
        self._grammar = grammar
        self._episodes: dict[int, Announced] = {}  # by row: the latest journey or gathering

    def reconcile(
        self,
        people: dict[int, Summary],
        claims: list[list[Claim]],
        left: Left,
        collectives: dict[int, Announced],
    ) -> None:
        """Replace all that was published of these people."""
        for row, summary in people.items():
            if summary.collective != NOBODY:
                self.collective_of[row] = collectives[summary.collective]
            elif row in self.collective_of:
                del self.collective_of[row]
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
        self._nest(people)

    def close(self, reason: str) -> None:
        for announced in reversed(self.layers):
            for lapsed in dict.fromkeys(announced.values()):
                self.event_log.end(lapsed.id, reason, self.event_log.t)
            announced.clear()
        self.collective_of.clear()
        self._episodes.clear()

    def _nest(self, people: dict[int, Summary]) -> None:
        """Note what each person has gone on to, and let gatherings take in the ways to them."""
        episodes, journeys, gatherings = (
            self._episodes,
            self.layers[ACTIVITY],
            self.layers[GATHERING],
        )
        joined: dict[Announced, None] = {}
        for row, summary in people.items():
            now = gatherings.get(row) if summary.gathers else journeys.get(row)
            if summary.slot == NOBODY:
                episodes.pop(row, None)
            elif now and now.came_true and now is not (before := episodes.get(row)):
                episodes[row] = now
                if before and self.event_log.t - before.stop < PATIENCE_SECONDS:
                    _forget_distant_past(before)
                    before.lead_to(now, row)
                    if summary.gathers:
                        joined[now] = None
        for gathering in joined:
            absorb_approaches(
                gathering, self._grammar[gathering.label], PATIENCE_SECONDS, MAX_HEIGHT
            )
            gathering.earlier.clear()
            gathering.keep_latest()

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
        above, log = self._above(layer, claim), self.event_log
        kind: EventType = "group" if layer == GROUP else "activity"
        context = _context(claim, above, log.t)
        id = log.start(kind, claim.label, claim.members, since, claim.p, claim.position, **context)
        return Announced(claim.label, since, id=id, since=since, rows=claim.rows, above=above)

    def _update(self, layer: int, claim: Claim, announced: Announced) -> None:
        log, above = self.event_log, self._above(layer, claim)
        old = log.open[announced.id]
        if (
            above is not announced.above
            or log.people[old.id] != claim.members
            or _differs(old, claim)
        ):
            announced.above = above
            context = _context(claim, above, old.eta if old.phase == "gathered" else log.t)
            log.update(old.id, claim.members, p=claim.p, position=claim.position, **context)

    def _above(self, layer: int, claim: Claim) -> Announced | None:
        if layer == GROUP:
            return None
        row = claim.rows[0]
        for outer in range(layer - 1, -1, -1):
            if above := self.layers[outer].get(row):
                return above
        return self.collective_of.get(row)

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
        lapsed.last_event, lapsed.stop = self.event_log.open[lapsed.id], max(until, lapsed.since)
        above, lapsed.above = lapsed.above, None
        if above and lapsed.stop > lapsed.since:
            if self._grammar[above.label].is_collective:
                above.adopt(lapsed)
            elif layer == GAIT:  # whether a journey belongs to a meeting depends on how it ends
                above.children.append(lapsed)
            above.keep_latest()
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


def _context(claim: Claim, above: Announced | None, gathered_at: float | None) -> dict[str, Any]:
    if not claim.phase:
        return {"parent": above and above.id}
    eta = claim.eta if claim.phase == "forming" else gathered_at
    return {"parent": above and above.id, "phase": claim.phase, "eta": eta}


def _differs(old: Event, claim: Claim) -> bool:
    if abs(old.p - claim.p) > RESTATE_P:
        return True
    if not claim.phase or not old.position:
        return False
    late = claim.eta is not None and abs((old.eta or 0) - claim.eta) > RESTATE_SECONDS
    return late or old.phase != claim.phase or dist(old.position, claim.position) > RESTATE_METRES


def _forget_distant_past(episode: Node) -> None:
    """Nesting looks back a few episodes, and memory must not grow with the rest."""
    for earlier in episode.earlier:
        for distant in earlier.earlier:
            distant.earlier.clear()
            distant.later.clear()
