"""What to publish of the newest tick, from the chain's marginals, and for whom that has changed.

A group is people who are together. A meeting is a group with those heading for it.
"""

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.summary import GROUP_SUMS, SUMMARY, average_over_group, summarise
from streamact.activity.window import Window, link_between
from streamact.core.arrays import Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record
from streamact.core.spatial_hash import in_order_of, length

# Close to their target, people aim beside them and slow down. They get time to be seen as arrived.
LAST_METRES, GRACE_TICKS = 2.5, 8
UNSLOWED = 0.7  # the share of their pace that someone keeps who walks on
# Python's objects for a small batch die young. A crowd's would set off full garbage collections.
ROWS_PER_BATCH = 256
RESTATE_P, RESTATE_METRES, RESTATE_SECONDS = 0.25, 0.75, 1.5  # changes that are worth an update


@kernel
def changed_people(
    w: Window, evidence: Evidence, published: Record, group: Ints, state: Ints, new_tick: bool
) -> tuple[Record, Ints]:
    """Return a summary for everyone in a meeting in which anything changed, also those who left.

    They come in batches that share no meeting, old or new, and the second array has their bounds.
    """
    rows, observed = w.chain.rows, evidence.observed
    sizes, forecast = np.zeros(rows), np.zeros(rows)
    for row in range(rows):
        if observed[row].slot != NOBODY:
            sizes[group[row]] += 1
            forecast[group[row]] += w.people[row].p_approach
    meeting, target = group.copy(), np.full(rows, NOBODY)
    for row in range(rows):
        own = group[row]
        if observed[row].slot != NOBODY and target[own] == NOBODY:
            p = forecast[own] / sizes[own]
            aim, known = _targets(w, evidence, published[row], row, p, new_tick)
            for candidate in (known, aim):
                if _receives(published, candidate, row, group, state):
                    target[own] = candidate
            if target[own] != NOBODY:
                unite(meeting, row, target[own])

    patch, stale = meeting.copy(), np.zeros(rows, np.bool_)
    for row in range(rows):
        if published[row].meeting != NOBODY:
            unite(patch, row, published[row].meeting)
    for row in range(rows):
        old = published[row]
        if observed[row].slot == NOBODY:
            changed = old.meeting != NOBODY
        else:
            changed = (
                old.group != group[row]
                or old.meeting != root_of(meeting, row)
                or old.state != state[group[row]]
                or old.collective != old.next_collective
                or _has_drifted(w.model, w.people[row], observed[row], old, sizes[group[row]] > 1)
            )
            old.target = target[group[row]]
        stale[root_of(patch, row)] |= changed

    batch = np.full(rows, NOBODY)
    for row in range(rows):
        root = root_of(patch, row)
        if stale[root] and (observed[row].slot != NOBODY or published[row].meeting != NOBODY):
            batch[row] = root // ROWS_PER_BATCH
    restated, bounds = in_order_of(batch, rows // ROWS_PER_BATCH + 1)
    summaries, sums = np.empty(len(restated), SUMMARY), np.zeros((rows, GROUP_SUMS))
    for k, row in enumerate(restated):
        summary = summaries[k]
        summary.row, summary.group, summary.meeting = row, group[row], root_of(meeting, row)
        summary.state = state[group[row]]
        summarise(w, evidence, published[row], summary, sums[group[row]])
    for summary in summaries:
        average_over_group(w.model, summary, sums[summary.group])
    return summaries, bounds


@step
def _targets(
    w: Window, evidence: Evidence, old: Record, row: int, p: float, new_tick: bool
) -> tuple[int, int]:
    """Return whom the chain now has this person joining, and whom they may still be joining."""
    own, approach, known = evidence.observed[row], evidence.approaches[row], old.target
    if p > (w.model.forecast_above if known == NOBODY else w.model.forecast_below):
        old.grace, old.next_p_forecast = GRACE_TICKS, p
        old.next_arrival = w.chain.tick * TICK_SECONDS + approach.eta
        return w.people[row].target, known
    if known != NOBODY:
        index = link_between(w, row, known)
        old.grace -= new_tick and (index == NOBODY or w.pairs[index].odds < 0)
        dx, dy = evidence.observed[known].x - own.x, evidence.observed[known].y - own.y
        past = dx * own.vx + dy * own.vy < 0 and length(own.vx, own.vy) > UNSLOWED * approach.pace
        if old.grace < 0 or past or length(dx, dy) > LAST_METRES:
            return NOBODY, NOBODY
    return NOBODY, known


@step
def _receives(published: Record, target: int, row: int, group: Ints, state: Ints) -> bool:
    """A meeting lies within one collective activity, or outside them all."""
    if target == NOBODY or group[target] == group[row]:
        return False
    alike = published[target].next_collective == published[row].next_collective
    return alike and min(state[group[row]], state[group[target]]) != NOBODY


@step
def _has_drifted(model: Record, person: Record, own: Record, old: Record, in_company: bool) -> bool:
    if old.state == NOBODY:
        return False
    drift = max(
        abs(person.p_state[old.state] - old.p_state), abs(old.next_p_company - old.p_company)
    )
    if old.target != NOBODY:
        drift = max(drift, abs(old.next_p_forecast - old.p_forecast))
        return drift > RESTATE_P or abs(old.next_arrival - old.arrival) > RESTATE_SECONDS
    moved = length(own.x - old.x, own.y - old.y) > RESTATE_METRES
    return drift > RESTATE_P or (moved and in_company and model.gathers[old.state] == 1)
