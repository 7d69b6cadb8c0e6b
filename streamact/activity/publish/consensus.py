"""What to say about the newest tick, from the chain's marginals, and for whom that has changed.

A band is people who are together. A party is a band with those heading for it.
"""

from math import exp

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.evidence.spatial_hash import in_order_of, length
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.groups import find_bands
from streamact.activity.publish.verdict import BAND_SUMS, VERDICT, pronounce, speak_for_band
from streamact.activity.window import (
    MAX_STATES,
    NOBODY,
    Record,
    Window,
    link_between,
)
from streamact.core.arrays import Floats, Ints
from streamact.core.jit import kernel, step

# Close to their host, people aim beside them and slow down. They get time to be seen as arrived.
LAST_METRES, GRACE_TICKS = 2.5, 8
# Python's objects for a small batch die young. A crowd's would set off full garbage collections.
ROWS_PER_BATCH = 256
RESTATE_P = 0.25  # changes that are worth an update
RESTATE_METRES = 0.75
RESTATE_SECONDS = 1.5


@kernel
def agree(w: Window, new_tick: bool) -> tuple[Record, Ints]:
    """Return a verdict for everyone in a party in which anything changed, also those who left.

    They come in batches that share no party, old or new, and the second array has their bounds.
    """
    people, rows = w.people, w.chain.rows
    band = find_bands(w, new_tick)
    company = np.zeros((rows, 2))  # the sum and the number of a person's links' marginals
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        if pair.said:
            p = (pair.p + 1 / (1 + exp(-pair.odds))) / 2  # the marginal alone saturates
            for row in (pair.a, pair.b):
                company[row, 0] += p
                company[row, 1] += 1

    size, votes = np.zeros(rows), np.zeros((rows, MAX_STATES + 1))
    for row in range(rows):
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
    p_company = np.zeros(rows)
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

    batch = np.full(rows, NOBODY)
    for row in range(rows):
        root = root_of(patch, row)
        if stale[root] and (people[row].slot != NOBODY or people[row].said_party != NOBODY):
            batch[row] = root // ROWS_PER_BATCH
    restated, bounds = in_order_of(batch, rows // ROWS_PER_BATCH + 1)
    verdicts, sums = np.empty(len(restated), VERDICT), np.zeros((rows, BAND_SUMS))
    for k, row in enumerate(restated):
        verdict = verdicts[k]
        verdict.row, verdict.band, verdict.party = row, band[row], root_of(party, row)
        verdict.state, verdict.p_company = state[band[row]], p_company[row]
        pronounce(w, people[row], verdict, sums[band[row]])
    for verdict in verdicts:
        speak_for_band(w.model, verdict, sums[verdict.band])
    return verdicts, bounds


@step
def _vote(w: Window, person: Record, votes: Floats) -> None:
    model, said = w.model, person.said_state
    for state in range(model.states if person.has_velocity else 0):
        # Once someone is said to have stopped, their standing cannot turn back into a pause.
        settled = said != NOBODY and model.hosts[said] and model.gait[said] == model.gait[state]
        votes[said if settled else state] += person.p_state[state] + model.loyalty * (said == state)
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
        person.grace, person.p_guest = GRACE_TICKS, p
        person.arrival = w.chain.tick * TICK_SECONDS + person.eta
        if _receives(w, person.host, row, band, state):
            return person.host
    elif known != NOBODY:
        index = link_between(w, row, known)
        person.grace -= new_tick and (index == NOBODY or w.pairs[index].odds < 0)
        dx, dy = w.people[known].x - person.x, w.people[known].y - person.y
        past = (
            dx * person.vx + dy * person.vy < 0 and length(person.vx, person.vy) > 0.7 * person.pace
        )
        if person.grace < 0 or past or length(dx, dy) > LAST_METRES:
            return NOBODY
    return known if _receives(w, known, row, band, state) else NOBODY


@step
def _receives(w: Window, host: int, row: int, band: Ints, state: Ints) -> bool:
    if host == NOBODY or band[host] == band[row]:
        return False
    return min(state[band[row]], state[band[host]]) != NOBODY


@step
def _has_drifted(w: Window, person: Record, p_company: float, in_company: bool) -> bool:
    state = person.said_state
    if state == NOBODY:
        return False
    drift = max(
        abs(person.p_state[state] - person.said_p_state), abs(p_company - person.said_p_company)
    )
    if person.said_host != NOBODY:
        drift = max(drift, abs(person.p_guest - person.said_p_guest))
        return drift > RESTATE_P or abs(person.arrival - person.said_arrival) > RESTATE_SECONDS
    moved = length(person.x - person.said_x, person.y - person.said_y) > RESTATE_METRES
    return drift > RESTATE_P or (moved and in_company and w.model.hosts[state] == 1)
