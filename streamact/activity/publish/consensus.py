"""What to say about the newest tick, from the chain's marginals, and for whom that has changed.

A group is people who are together. A meeting is a group with those heading for it.
"""

from math import exp

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.groups import find_groups
from streamact.activity.publish.summary import GROUP_SUMS, SUMMARY, average_over_group, summarise
from streamact.activity.window import MAX_STATES, Window, link_between
from streamact.core.arrays import Floats, Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record
from streamact.core.spatial_hash import in_order_of, length

# Close to their target, people aim beside them and slow down. They get time to be seen as arrived.
LAST_METRES, GRACE_TICKS = 2.5, 8
# Python's objects for a small batch die young. A crowd's would set off full garbage collections.
ROWS_PER_BATCH = 256
RESTATE_P = 0.25  # changes that are worth an update
RESTATE_METRES = 0.75
RESTATE_SECONDS = 1.5


@kernel
def agree(w: Window, new_tick: bool) -> tuple[Record, Ints]:
    """Return a summary for everyone in a meeting in which anything changed, also those who left.

    They come in batches that share no meeting, old or new, and the second array has their bounds.
    """
    people, rows = w.people, w.chain.rows
    group = find_groups(w, new_tick)
    company = np.zeros((rows, 2))  # the sum and the number of a person's links' marginals
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        if pair.published:
            p = (pair.p + 1 / (1 + exp(-pair.odds))) / 2  # the marginal alone saturates
            for row in (pair.a, pair.b):
                company[row, 0] += p
                company[row, 1] += 1

    size, votes = np.zeros(rows), np.zeros((rows, MAX_STATES + 1))
    for row in range(rows):
        if people[row].slot != NOBODY:
            size[group[row]] += 1
            _vote(w, people[row], votes[group[row]])
    state, target = np.full(rows, NOBODY), np.full(rows, NOBODY)
    for row in range(rows):
        if size[row]:
            state[row] = _winner(w, votes[row])
    meeting = group.copy()
    for row in range(rows):
        if people[row].slot != NOBODY and target[group[row]] == NOBODY:
            p = votes[group[row], MAX_STATES] / size[group[row]]
            target[group[row]] = _target(w, row, p, group, state, new_tick)
            if target[group[row]] != NOBODY:
                unite(meeting, row, target[group[row]])

    patch, stale = meeting.copy(), np.zeros(rows, np.bool_)
    for row in range(rows):
        if people[row].published_meeting != NOBODY:
            unite(patch, row, people[row].published_meeting)
    p_company = np.zeros(rows)
    for row in range(rows):
        person = people[row]
        if person.slot == NOBODY:
            changed = person.published_meeting != NOBODY
        else:
            p_company[row] = company[row, 0] / max(company[row, 1], 1.0)
            changed = (
                person.published_group != group[row]
                or person.published_meeting != root_of(meeting, row)
                or person.published_state != state[group[row]]
                or _has_drifted(w, person, p_company[row], size[group[row]] > 1)
            )
            person.published_target = target[group[row]]
        stale[root_of(patch, row)] |= changed

    batch = np.full(rows, NOBODY)
    for row in range(rows):
        root = root_of(patch, row)
        if stale[root] and (people[row].slot != NOBODY or people[row].published_meeting != NOBODY):
            batch[row] = root // ROWS_PER_BATCH
    restated, bounds = in_order_of(batch, rows // ROWS_PER_BATCH + 1)
    summaries, sums = np.empty(len(restated), SUMMARY), np.zeros((rows, GROUP_SUMS))
    for k, row in enumerate(restated):
        summary = summaries[k]
        summary.row, summary.group, summary.meeting = row, group[row], root_of(meeting, row)
        summary.state, summary.p_company = state[group[row]], p_company[row]
        summarise(w, people[row], summary, sums[group[row]])
    for summary in summaries:
        average_over_group(w.model, summary, sums[summary.group])
    return summaries, bounds


@step
def _vote(w: Window, person: Record, votes: Floats) -> None:
    model, said = w.model, person.published_state
    for state in range(model.states if person.has_velocity else 0):
        # Once someone is said to have stopped, their standing cannot turn back into a pause.
        settled = said != NOBODY and model.gathers[said] and model.gait[said] == model.gait[state]
        votes[said if settled else state] += person.p_state[state] + model.hysteresis * (
            said == state
        )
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
def _target(w: Window, row: int, p: float, group: Ints, state: Ints, new_tick: bool) -> int:
    """Return the standing person whom this one is said to be joining."""
    person, model = w.people[row], w.model
    known = person.published_target
    if p > (model.forecast_above if known == NOBODY else model.forecast_below):
        person.grace, person.p_forecast = GRACE_TICKS, p
        person.arrival = w.chain.tick * TICK_SECONDS + person.eta
        if _receives(w, person.target, row, group, state):
            return person.target
    elif known != NOBODY:
        index = link_between(w, row, known)
        person.grace -= new_tick and (index == NOBODY or w.pairs[index].odds < 0)
        dx, dy = w.people[known].x - person.x, w.people[known].y - person.y
        past = (
            dx * person.vx + dy * person.vy < 0 and length(person.vx, person.vy) > 0.7 * person.pace
        )
        if person.grace < 0 or past or length(dx, dy) > LAST_METRES:
            return NOBODY
    return known if _receives(w, known, row, group, state) else NOBODY


@step
def _receives(w: Window, target: int, row: int, group: Ints, state: Ints) -> bool:
    if target == NOBODY or group[target] == group[row]:
        return False
    return min(state[group[row]], state[group[target]]) != NOBODY


@step
def _has_drifted(w: Window, person: Record, p_company: float, in_company: bool) -> bool:
    state = person.published_state
    if state == NOBODY:
        return False
    drift = max(
        abs(person.p_state[state] - person.published_p_state),
        abs(p_company - person.published_p_company),
    )
    if person.published_target != NOBODY:
        drift = max(drift, abs(person.p_forecast - person.published_p_forecast))
        return drift > RESTATE_P or abs(person.arrival - person.published_arrival) > RESTATE_SECONDS
    moved = length(person.x - person.published_x, person.y - person.published_y) > RESTATE_METRES
    return drift > RESTATE_P or (moved and in_company and w.model.gathers[state] == 1)
