"""Matches the claims with the open events, so that only what has changed leaves compiled code."""

from math import nan

import numpy as np

from streamact.activity.evidence.tables import Evidence
from streamact.activity.publish.claims import calibrated, make_claims, rounded
from streamact.activity.publish.dating import QUORUM, date_end, date_start
from streamact.activity.publish.groups import find_groups
from streamact.activity.publish.records import (
    ACTIVITY,
    CLAIM,
    COLLECTIVE,
    ENDING,
    FORMING,
    GATHERING,
    GROUP,
    LAYERS,
    NO_EVENT,
    Ledger,
)
from streamact.activity.window import Window
from streamact.core.arrays import Ints
from streamact.core.compiled.jit import allocating_step, step, unchecked_kernel
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.compiled.spatial_hash import length
from streamact.core.event import SURE

# Changes that are worth an update.
RESTATE_P, RESTATE_ETA, RESTATE_WAIT, RESTATE_DENSITY = 0.3, 1.5, 5.0, 0.3
RESTATE_METRES = (2.0, 0.75)  # by layer: a collective's position, and a meeting's


@unchecked_kernel
def find_changes(
    w: Window, evidence: Evidence, ledger: Ledger, t: float, new_tick: bool
) -> tuple[Record, Record, Ints, Ints]:
    """Bring the ledger up to the newest tick, and return what has to be said.

    That is the endings, children first; the claims that start or update an event, parents first;
    the slots of those claims' members; and the result of `_new_episodes`. An update has no `since`,
    and has members only if they have changed.
    """
    groups = find_groups(w, evidence, ledger.people, new_tick)
    claims, members = make_claims(w, evidence, ledger, groups, new_tick)
    claim_of = np.full(w.chain.rows * LAYERS, NOBODY)
    for index in range(w.chain.events + 1):
        ledger.events[index].heir, ledger.events[index].shared = NOBODY, 0
    for index, claim in enumerate(claims):
        for k in range(claim.first, claim.last):
            claim_of[members[k] * LAYERS + claim.layer] = index
        _match(ledger, claim, index, members)
    endings = _end_unclaimed(w, evidence, ledger, claims, claim_of, t)

    said, slots = np.empty(len(claims), CLAIM), np.empty(LAYERS * len(members), np.int64)
    count = named = free = 0
    for index, claim in enumerate(claims):
        claim.parent, claim.since = _parent(claims, claim_of, claim, members[claim.first]), nan
        event = ledger.events[claim.event]
        same_people = event.heir == index and event.size == event.shared == claim.last - claim.first
        if event.heir != index:
            claim.since = date_start(w, evidence, ledger, claim, members, t)
            free = claim.event = _free_index(w.chain, ledger.events, free + 1)
            event = ledger.events[free]
            event.since, event.heir, event.came_true = claim.since, index, False
        elif same_people and not _differs(w.model, event, claim, members[claim.first]):
            continue
        _remember(ledger, claim, members)
        said[count], first = claim, named
        if not same_people or claim.layer == COLLECTIVE:  # whose order counts too
            for k in range(claim.first, claim.last):
                slots[named], named = evidence.observed[members[k]].slot, named + 1
        said[count].first, said[count].last = first, named
        said[count].x, said[count].y = rounded(claim.x), rounded(claim.y)
        said[count].p = calibrated(w.model, claim)
        event.is_sure = said[count].p >= SURE
        count += 1

    for ending in endings:
        ledger.events[ending.event].size = 0
    episodes = _new_episodes(w, evidence, ledger, claims, claim_of)
    return endings, said[:count], slots[:named], episodes


@step
def _match(ledger: Ledger, claim: Record, index: int, members: Ints) -> None:
    """Let a claim carry on the event that it shares most people with, the oldest at a tie."""
    events, best, most = ledger.events, NO_EVENT, 0
    for k in range(claim.first, claim.last):
        own = ledger.people[members[k]].events[claim.layer]
        if own != NO_EVENT and events[own].label == claim.label:
            events[own].votes += 1
            votes = events[own].votes
            if votes > most or (votes == most and events[own].since < events[best].since):
                best, most = own, votes
    for k in range(claim.first, claim.last):
        events[ledger.people[members[k]].events[claim.layer]].votes = 0
    claim.event = best
    if most >= QUORUM[claim.layer] and most > events[best].shared:
        events[best].heir, events[best].shared = index, most


@allocating_step
def _end_unclaimed(
    w: Window, evidence: Evidence, ledger: Ledger, claims: Record, claim_of: Ints, t: float
) -> Record:
    unclaimed, count = np.empty(w.chain.events, np.int64), 0
    for index in range(w.chain.events + 1):
        if ledger.events[index].size and ledger.events[index].heir == NOBODY:
            unclaimed[count], count = index, count + 1
    endings, ended = np.empty(count, ENDING), 0
    for layer in range(LAYERS - 1, -1, -1):
        for k in range(count):
            if ledger.events[unclaimed[k]].layer == layer:
                endings[ended].event = unclaimed[k]
                date_end(w, evidence, ledger, claims, claim_of, endings[ended], t)
                ended += 1
    return endings


@step
def _parent(claims: Record, claim_of: Ints, claim: Record, row: int) -> int:
    for layer in range(0 if claim.layer == GROUP else claim.layer, 0, -1):
        if claim_of[row * LAYERS + layer - 1] != NOBODY:
            return claims[claim_of[row * LAYERS + layer - 1]].event
    return NO_EVENT


@step
def _free_index(chain: Record, events: Record, index: int) -> int:
    """An event that ends keeps its index through that tick, so that no two are confused."""
    while events[index].size:
        index += 1
    chain.events = max(chain.events, index)
    return index


@step
def _differs(model: Record, event: Record, claim: Record, front: int) -> bool:
    if event.parent != claim.parent or abs(event.p - claim.p) > RESTATE_P:
        return True
    if not event.is_sure and claim.p > event.p and calibrated(model, claim) >= SURE:
        return True
    if claim.layer > GATHERING:
        return False
    if length(event.x - claim.x, event.y - claim.y) > RESTATE_METRES[claim.layer]:
        return True
    if claim.layer == GATHERING:
        late = claim.phase == FORMING and abs(event.eta - claim.eta) > RESTATE_ETA
        return late or event.phase != claim.phase
    denser = abs(event.density - claim.density) > RESTATE_DENSITY
    return denser or abs(event.wait - claim.wait) > RESTATE_WAIT or event.first_member != front


@step
def _remember(ledger: Ledger, claim: Record, members: Ints) -> None:
    event = ledger.events[claim.event]
    event.layer, event.label, event.parent = claim.layer, claim.label, claim.parent
    event.p, event.x, event.y, event.phase = claim.p, claim.x, claim.y, claim.phase
    event.eta, event.wait, event.density = claim.eta, claim.wait, claim.density
    event.came_true |= claim.phase != FORMING
    event.size, event.first_member = claim.last - claim.first, NOBODY
    for k in range(claim.last - 1, claim.first - 1, -1):
        ledger.people[members[k]].next_member[claim.layer] = event.first_member
        event.first_member = members[k]


@allocating_step
def _new_episodes(
    w: Window, evidence: Evidence, ledger: Ledger, claims: Record, claim_of: Ints
) -> Ints:
    """Note each person's events, and list those who have begun a journey or a gathering.

    The list has a row and an event for each, and NO_EVENT for those who have left.
    """
    episodes, count = np.empty(2 * w.chain.rows, np.int64), 0
    for row in range(w.chain.rows):
        person = ledger.people[row]
        if not person.is_known:
            continue
        for layer in range(LAYERS):
            claim = claim_of[row * LAYERS + layer]
            person.events[layer] = NO_EVENT if claim == NOBODY else claims[claim].event
        person.is_known = evidence.observed[row].slot != NOBODY
        if not ledger.events[person.episode].size:
            person.episode = NO_EVENT
        gathers = person.state != NOBODY and w.model.gathers[person.state] == 1
        now = person.events[GATHERING if gathers else ACTIVITY]
        if not person.is_known or (now != person.episode and ledger.events[now].came_true):
            episodes[count], episodes[count + 1], person.episode = row, now, now
            count += 2
    return episodes[:count]
