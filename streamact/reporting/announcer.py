"""Keeps the open group and activity events in step with the claims, under stable ids."""

from collections import Counter
from dataclasses import dataclass
from math import dist
from typing import Any

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.window import LENGTH, NOBODY
from streamact.ledger import Ledger
from streamact.reporting.claims import (
    ACTIVITY,
    GAIT,
    GATHERING,
    GROUP,
    LAYERS,
    Claim,
    Verdict,
    seconds_held,
    seconds_since_held,
)
from streamact.sighting import Sighting

RESTATE_P = 0.15


@dataclass(slots=True, eq=False)
class Announced:
    id: str
    label: str
    since: float
    rows: list[int]
    came_true: bool = False  # a meeting that never gathers was a wrong guess


class Announcer:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.layers: list[dict[int, Announced]] = [{} for _ in LAYERS]  # each by row

    def reconcile(
        self,
        verdicts: list[Verdict],
        claims: list[list[Claim]],
        sighting: Sighting,
        left: dict[int, float],
    ) -> None:
        """Replace all that was said of these people. `left` has when each leaver was last seen."""
        by_row = {verdict.row: verdict for verdict in verdicts}
        heirs: list[dict[int, Announced]] = [{} for _ in LAYERS]
        for layer in reversed(LAYERS):  # children end before their parents
            announced = self.layers[layer]
            heirs[layer] = _match(layer, announced, claims[layer])
            before = dict.fromkeys(announced.pop(row) for row in by_row if row in announced)
            for heir in heirs[layer].values():
                del before[heir]
            if before:
                claim_of = {v.row: claim for claim in claims[layer] for v in claim.people}
                for lapsed in before:
                    self._end(layer, lapsed, by_row, claim_of, left)
        for layer in LAYERS:
            for index, claim in enumerate(claims[layer]):
                self._say(layer, claim, heirs[layer].get(index), heirs, sighting)

    def close(self, reason: str) -> None:
        for announced in reversed(self.layers):
            for lapsed in dict.fromkeys(announced.values()):
                self.ledger.end(lapsed.id, reason, self.ledger.t)
            announced.clear()

    def _say(
        self,
        layer: int,
        claim: Claim,
        announced: Announced | None,
        heirs: list[dict[int, Announced]],
        sighting: Sighting,
    ) -> None:
        people = sorted(claim.people, key=_seniority)
        rows = [verdict.row for verdict in people]
        fields: dict[str, Any] = {
            "members": tuple([sighting.ids[verdict.slot] for verdict in people]),
            "p": round(claim.p, 3),
            "position": _centre(claim.anchors),
            **claim.extra,
        }
        if layer in (ACTIVITY, GAIT):
            parent = layer == GAIT and self.layers[ACTIVITY].get(rows[0])
            parent = parent or self.layers[GATHERING].get(rows[0])
            fields["parent"] = parent.id if parent else None

        if announced is None:
            since = max(sighting.t - seconds_held(layer, people), people[0].born)
            if layer == GATHERING:  # it began when its first approacher set off
                guests = {verdict.row for verdict in people if verdict.is_guest}
                moves = (move for move in heirs[ACTIVITY].values() if move.rows[0] in guests)
                since = min([since, *(move.since for move in moves)])
            kind: Any = "group" if layer == GROUP else "activity"
            id = self.ledger.start(kind, claim.label, since=since, **fields)
            announced = Announced(id, claim.label, since, rows)
        elif _differs(self.ledger.open[announced.id], fields):
            self.ledger.update(announced.id, **fields)
        announced.rows = rows
        announced.came_true |= claim.extra.get("phase") != "forming"
        for row in rows:
            self.layers[layer][row] = announced

    def _end(
        self,
        layer: int,
        lapsed: Announced,
        by_row: dict[int, Verdict],
        claim_of: dict[int, Claim],
        left: dict[int, float],
    ) -> None:
        t = self.ledger.t
        everyone = [by_row[row] for row in lapsed.rows]
        staying = [verdict for verdict in everyone if verdict.slot != NOBODY]
        successors = [claim_of.get(verdict.row) for verdict in staying]
        if not lapsed.came_true:
            reason, until = "retracted", lapsed.since
        elif len(staying) < min(_quorum(layer), len(everyone)):
            reason, until = "left", max(left.get(row, lapsed.since) for row in lapsed.rows)
        elif all(
            claim and claim is successors[0] and claim.label == lapsed.label for claim in successors
        ):
            reason, until = "merged", t
        else:
            ago = seconds_since_held(layer, staying)
            window = LENGTH * TICK_SECONDS
            never = t - ago < lapsed.since and t - window < lapsed.since
            reason, until = ("retracted", lapsed.since) if never else ("over", t - min(ago, window))
        if layer == GATHERING:
            self.ledger.end(lapsed.id, reason, until)
        else:
            self.ledger.end(lapsed.id, reason, until, position=_centre(everyone))


def _match(
    layer: int, announced: dict[int, Announced], claims: list[Claim]
) -> dict[int, Announced]:
    """Let each claim carry on the event that it shares most people with, the oldest at a tie."""
    overlaps: dict[tuple[int, Announced], int] = Counter()
    for index, claim in enumerate(claims):
        for verdict in claim.people:
            if (old := announced.get(verdict.row)) and old.label == claim.label:
                overlaps[index, old] += 1
    heirs: dict[int, Announced] = {}
    taken = set()
    for (index, old), shared in sorted(overlaps.items(), key=lambda o: (-o[1], o[0][1].since)):
        if shared >= _quorum(layer) and index not in heirs and old not in taken:
            heirs[index] = old
            taken.add(old)
    return heirs


def _quorum(layer: int) -> int:
    return 2 if layer in (GATHERING, GROUP) else 1


def _seniority(verdict: Verdict) -> tuple[float, int]:
    return verdict.born, verdict.slot


def _centre(people: list[Verdict]) -> tuple[float, float]:
    x = y = 0.0
    for verdict in people:
        x, y = x + verdict.x, y + verdict.y
    return round(x / len(people), 3), round(y / len(people), 3)


def _differs(said: Any, fields: dict[str, Any]) -> bool:
    if said.members != fields["members"] or abs(said.p - fields["p"]) > RESTATE_P:
        return True
    if "phase" not in fields:
        return said.parent != fields.get("parent")
    moved = dist(said.position, fields["position"]) > 0.25
    return moved or said.phase != fields["phase"] or abs((said.eta or 0) - (fields["eta"] or 0)) > 1
