"""When an event began, and when and why it ended, by the tree over the window."""

from math import inf

from streamact.activity.evidence.formations.records import RING
from streamact.activity.evidence.observed import MERGED, OVER, RETRACTED
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.claims import rounded
from streamact.activity.publish.records import (
    ACTIVITY,
    COLLECTIVE,
    GAIT,
    GATHERING,
    GROUP,
    LAYERS,
    NO_EVENT,
    Ledger,
)
from streamact.activity.ticks import edges, inner_edges, lowest
from streamact.activity.window import ALL, LENGTH, Window
from streamact.core.arrays import Ints
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record

QUORUM = (2, 2, 1, 1, 2)  # by layer: the people it takes to carry an event on


@step
def date_start(
    w: Window, evidence: Evidence, ledger: Ledger, claim: Record, members: Ints, t: float
) -> float:
    """Go back as far as the tree bears a claim out, but not into an event that has just ended."""
    since, earliest = t, inf
    for k in range(claim.first, claim.last):
        row = members[k]
        person, published = w.people[row], ledger.people[row]
        ticks = _bearing_out(w, evidence, row, claim.layer, claim.label)
        if claim.layer == ACTIVITY or claim.layer == GAIT:
            ticks &= ~_regroupings(w, person)
        since = min(since, t - lowest(~ticks) * TICK_SECONDS)
        journey = published.events[ACTIVITY]
        if claim.layer == GATHERING and published.target != NOBODY and _goes_on(ledger, journey):
            since = min(since, ledger.events[journey].since)  # when they set off to it
        before = published.events[claim.layer]
        has_ended = before != NO_EVENT and not _goes_on(ledger, before)
        born = w.chain.epoch + evidence.observed[row].born
        earliest = min(earliest, ledger.events[before].until if has_ended else born)
    return min(rounded(max(since, earliest)), t)


@step
def date_end(
    w: Window,
    evidence: Evidence,
    ledger: Ledger,
    claims: Record,
    claim_of: Ints,
    ending: Record,
    t: float,
) -> None:
    """Fill in the ending of an event that no claim carries on."""
    event = ledger.events[ending.event]
    row, staying, successor, longest_ago = event.first_member + 0, 0, NOBODY, NOBODY
    ending.until, ending.reason = -inf, OVER
    while row != NOBODY:
        own = evidence.observed[row]
        if not staying:
            ending.x, ending.y = rounded(own.x), rounded(own.y)
        if own.slot == NOBODY:
            if w.chain.epoch + own.last_seen > ending.until:
                ending.until, ending.reason = w.chain.epoch + own.last_seen, own.fate
        else:
            claim = claim_of[row * LAYERS + event.layer]
            successor = claim if not staying or claim == successor else NOBODY
            staying += 1
            ticks = _bearing_out(w, evidence, row, event.layer, event.label)
            state = ledger.people[row].state
            if event.layer == ACTIVITY and state != NOBODY and w.model.gathers[state]:
                # A journey that ends in standing ended when the standing began.
                ticks &= ~_bearing_out(w, evidence, row, GAIT, w.model.gait[state])
            longest_ago = max(longest_ago, lowest(ticks) if ticks else NOBODY)
        row = ledger.people[row].next_member[event.layer]

    if staying >= QUORUM[event.layer]:
        ago = LENGTH if longest_ago == NOBODY else longest_ago
        ending.until, ending.reason = t - ago * TICK_SECONDS * (event.layer != COLLECTIVE), OVER
        if successor != NOBODY and claims[successor].label == event.label:
            ending.until, ending.reason = t, MERGED
        elif ending.until < event.since:
            ending.reason = RETRACTED
    if not event.came_true:
        ending.until, ending.reason = event.since, RETRACTED
    event.until = ending.until = min(rounded(max(ending.until, event.since)), t)


@step
def _goes_on(ledger: Ledger, index: int) -> bool:
    return index != NO_EVENT and ledger.events[index].heir != NOBODY


@step
def _bearing_out(w: Window, evidence: Evidence, row: int, layer: int, label: int) -> int:
    """Return the ticks at which the tree has a person doing what a claim says."""
    person, model, ticks = w.people[row], w.model, 0
    for state in range(model.states):
        if (model.gait[state] if layer == GAIT else model.activity[state]) == label:
            ticks |= person.doing[state]
    if layer != GROUP and layer != GATHERING:
        return ticks
    company = int(evidence.formed[row].kind == RING)
    for k in range(person.degree):
        company |= w.pairs[person.links[k]].together
    return company & (ALL if layer == GROUP else ticks)


@step
def _regroupings(w: Window, person: Record) -> int:
    changes = 0
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        changes |= edges(pair.together) & inner_edges(pair.span)
    return changes
