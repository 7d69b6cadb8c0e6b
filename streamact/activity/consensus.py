"""What to say about the newest tick. Single samples flicker, so it follows the marginals, with
hysteresis.

A band is people who are together. A party is a standing band with the bands heading for it.
"""

from math import hypot

import numpy as np

from streamact.activity.approach import ARRIVED_WITHIN
from streamact.activity.dbscan import root_of, unite
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.ticks import between, edges, inner_edges, lowest
from streamact.activity.window import (
    LENGTH,
    MAX_STATES,
    NOBODY,
    Record,
    Window,
    record,
)
from streamact.arrays import Floats, Ints
from streamact.jit import kernel, step

GRACE_TICKS = 8  # for someone who has slowed down by their host to be seen as arrived
RESTATE_P = 0.25  # changes that are worth an update
RESTATE_METRES = 0.75
RESTATE_SECONDS = 1.5

# What is now said of one person. The masks are the ticks at which the chain's tree bears out
# their gait, activity and company; `was_` marks those for the state that was said before.
VERDICT = record(
    ("i8", "row", "slot", "band", "party", "state", "is_guest"),
    ("f8", "x", "y", "born", "eta", "p_gait", "p_activity", "p_company", "p_approach"),
    ("i8", "gait", "activity", "was_gait", "was_activity", "company", "regrouped"),
)


@kernel
def agree(w: Window, new_tick: bool) -> Record:
    """Return a verdict for everyone in a party in which anything changed, also those who left."""
    people, rows = w.people, w.chain.rows
    band = np.arange(rows)
    company = np.zeros((rows, 2))  # the sum and the number of a person's links' marginals
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        if pair.span & 1 and (new_tick or pair.said):
            pair.said = pair.p > (w.model.part_below if pair.said else w.model.join_above)
            if pair.said and min(people[pair.a].slot, people[pair.b].slot) != NOBODY:
                unite(band, pair.a, pair.b)
                for row in (pair.a, pair.b):
                    company[row, 0] += pair.p
                    company[row, 1] += 1

    size, votes = np.zeros(rows), np.zeros((rows, MAX_STATES + 1))
    for row in range(rows):
        band[row] = band[band[row]]
        if people[row].slot != NOBODY:
            size[band[row]] += 1
            _vote(w, people[row], votes[band[row]])
    state, host = np.full(rows, NOBODY), np.full(rows, NOBODY)
    for row in range(rows):
        if size[row]:
            state[row] = _winner(w, votes[row])
    party = band.copy()
    for row in range(rows):
        if people[row].slot != NOBODY and host[band[row]] == NOBODY:
            p = votes[band[row], MAX_STATES] / size[band[row]]
            host[band[row]] = _host(w, row, p, band, state, new_tick)
            if host[band[row]] != NOBODY:
                unite(party, row, host[band[row]])

    patch, stale = party.copy(), np.zeros(rows, np.bool_)
    for row in range(rows):
        if people[row].said_party != NOBODY:
            unite(patch, row, people[row].said_party)
    p_company = np.empty(rows)
    for row in range(rows):
        person = people[row]
        if person.slot == NOBODY:
            changed = person.said_party != NOBODY
        else:
            p_company[row] = company[row, 0] / max(company[row, 1], 1.0)
            changed = (
                person.said_band != band[row]
                or person.said_party != root_of(party, row)
                or person.said_state != state[band[row]]
                or _has_drifted(w, person, p_company[row], size[band[row]] > 1)
            )
            person.said_host = host[band[row]]
        stale[root_of(patch, row)] |= changed

    verdicts, n = np.empty(rows, VERDICT), 0
    for row in range(rows):
        person = people[row]
        if stale[root_of(patch, row)] and (person.slot != NOBODY or person.said_party != NOBODY):
            verdict = verdicts[n]
            verdict.row, verdict.band, verdict.party = row, band[row], root_of(party, row)
            verdict.state, verdict.p_company = state[band[row]], p_company[row]
            _pronounce(w, person, verdict)
            n += 1
    return verdicts[:n]


@step
def _vote(w: Window, person: Record, votes: Floats) -> None:
    if person.has_velocity:
        for state in range(w.model.states):
            votes[state] += person.p_state[state] + w.model.loyalty * (person.said_state == state)
    votes[MAX_STATES] += person.p_approach


@step
def _winner(w: Window, votes: Floats) -> int:
    """Choose the gait first, so that doubt between two ways of standing cannot elect walking."""
    winner, lead = NOBODY, 0.0
    for state in range(w.model.states):
        support = 1e-3 * votes[state]
        for alike in range(w.model.states):
            support += votes[alike] * (w.model.gait[alike] == w.model.gait[state])
        if support > lead:
            winner, lead = state, support
    return winner


@step
def _host(w: Window, row: int, p: float, band: Ints, state: Ints, new_tick: bool) -> int:
    """Return the standing person whom this one is said to be joining."""
    person, model = w.people[row], w.model
    known = person.said_host
    if p > (model.forecast_above if known == NOBODY else model.forecast_below):
        person.grace = GRACE_TICKS
        if _receives(w, person.host, row, band, state):
            return person.host
    elif known != NOBODY:
        person.grace -= new_tick
        near = hypot(w.people[known].x - person.x, w.people[known].y - person.y) < ARRIVED_WITHIN
        if person.grace < 0 or not near or hypot(person.vx, person.vy) > 0.7 * person.pace:
            return NOBODY
    return known if _receives(w, known, row, band, state) else NOBODY


@step
def _receives(w: Window, host: int, row: int, band: Ints, state: Ints) -> bool:
    if host == NOBODY or band[host] == band[row] or state[band[row]] == NOBODY:
        return False
    return state[band[host]] != NOBODY and w.model.hosts[state[band[host]]] == 1


@step
def _has_drifted(w: Window, person: Record, p_company: float, in_company: bool) -> bool:
    state = person.said_state
    if state == NOBODY:
        return False
    drift = max(
        abs(person.p_state[state] - person.said_p_state), abs(p_company - person.said_p_company)
    )
    if person.said_host != NOBODY:
        arrival = w.chain.tick * TICK_SECONDS + person.eta
        drift = max(drift, abs(person.p_approach - person.said_p_approach))
        return drift > RESTATE_P or (
            person.grace == GRACE_TICKS and abs(arrival - person.said_arrival) > RESTATE_SECONDS
        )
    moved = hypot(person.x - person.said_x, person.y - person.said_y) > RESTATE_METRES
    return drift > RESTATE_P or (moved and in_company and w.model.hosts[state] == 1)


@step
def _pronounce(w: Window, person: Record, verdict: Record) -> None:
    """Fill in the verdict, and remember it as said."""
    model, now, before = w.model, verdict.state, person.said_state
    verdict.slot, verdict.born, verdict.x, verdict.y = person.slot, person.born, person.x, person.y
    verdict.is_guest, verdict.eta = person.said_host != NOBODY, person.eta
    verdict.gait = verdict.activity = verdict.was_gait = verdict.was_activity = 0
    verdict.p_gait = verdict.p_activity = 0.0
    for state in range(model.states):
        if now != NOBODY and model.gait[state] == model.gait[now]:
            verdict.gait |= person.doing[state]
            verdict.p_gait += person.p_state[state]
        if now != NOBODY and model.activity[state] == model.activity[now]:
            verdict.activity |= person.doing[state]
            verdict.p_activity += person.p_state[state]
        if before != NOBODY and model.gait[state] == model.gait[before]:
            verdict.was_gait |= person.doing[state]
        if before != NOBODY and model.activity[state] == model.activity[before]:
            verdict.was_activity |= person.doing[state]
    verdict.company, changes = 0, between(LENGTH, LENGTH + 1)
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        verdict.company |= pair.together
        changes |= edges(pair.together) & inner_edges(pair.span)
    verdict.regrouped = lowest(changes)

    gone = person.slot == NOBODY
    person.said_band, person.said_state = verdict.band, now
    person.said_party = NOBODY if gone else verdict.party
    person.said_x, person.said_y = person.x, person.y
    person.said_arrival = w.chain.tick * TICK_SECONDS + person.eta
    person.said_p_state = person.p_state[max(now, 0)]
    person.said_p_company, person.said_p_approach = verdict.p_company, person.p_approach
    verdict.p_approach = person.p_approach
