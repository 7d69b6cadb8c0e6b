"""Which meetings are published. A meeting is a group that stands, with those who head for it."""

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.records import FORMING, GATHERED, GATHERING, Groups
from streamact.activity.window import Window, link_between
from streamact.core.arrays import Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.compiled.spatial_hash import in_order_of, length

# Close to their target, people aim beside them and slow down. They get time to be seen as arrived.
LAST_METRES, GRACE_TICKS = 2.5, 8
UNSLOWED = 0.7  # the share of their pace that someone keeps who walks on


@allocating_step
def find_meetings(
    w: Window, evidence: Evidence, published: Record, groups: Groups, new_tick: bool
) -> Ints:
    """Return, for each row that is in a meeting, the meeting's lowest row, and else NOBODY."""
    rows, summaries = w.chain.rows, groups.summaries
    united, meetings = np.arange(rows), np.full(rows, NOBODY)
    for root in range(rows):
        group, first, p = summaries[root], groups.starts[root], 0.0
        for k in range(first, first + group.size):
            p += w.people[groups.members[k]].p_approach / group.size
        for k in range(first, first + group.size):
            row = groups.members[k]
            if group.target == NOBODY:
                for target in _targets(w, evidence, published[row], row, p, new_tick):
                    if _receives(groups, target, root):
                        group.target = target
        if group.target != NOBODY:
            unite(united, root, groups.of[group.target])
    for root in range(rows):
        group = summaries[root]
        if group.target != NOBODY or (group.size > 1 and _gathers(w.model, group)):
            meetings[root_of(united, root)] = root_of(united, root)
    for row in groups.members:
        meetings[row] = meetings[root_of(united, groups.of[row])]
        published[row].target = summaries[groups.of[row]].target
    return meetings


@step
def _gathers(model: Record, group: Record) -> bool:
    return group.state != NOBODY and model.gathers[group.state] == 1


@step
def _targets(
    w: Window, evidence: Evidence, old: Record, row: int, p: float, new_tick: bool
) -> tuple[int, int]:
    """Return whom this person may still be joining, and whom the chain now has them joining."""
    known = old.target + 0
    if p > (w.model.forecast_above if known == NOBODY else w.model.forecast_below):
        old.grace, old.p_forecast = GRACE_TICKS, p
        old.arrival = w.chain.tick * TICK_SECONDS + evidence.approaches[row].eta
        return known, w.people[row].target
    if known != NOBODY:
        own, index = evidence.observed[row], link_between(w, row, known)
        old.grace -= new_tick and (index == NOBODY or w.pairs[index].odds < 0)
        dx, dy = evidence.observed[known].x - own.x, evidence.observed[known].y - own.y
        unslowed = length(own.vx, own.vy) > UNSLOWED * evidence.approaches[row].pace
        past = dx * own.vx + dy * own.vy < 0 and unslowed
        if old.grace < 0 or past or length(dx, dy) > LAST_METRES:
            known = NOBODY
    return known, NOBODY


@step
def _receives(groups: Groups, target: int, root: int) -> bool:
    """A meeting lies within one collective activity, or outside them all."""
    if target == NOBODY or groups.of[target] == NOBODY or groups.of[target] == root:
        return False
    own, theirs = groups.summaries[root], groups.summaries[groups.of[target]]
    return own.collective == theirs.collective and NOBODY not in (own.state, theirs.state)


@allocating_step
def claim_meetings(
    w: Window,
    evidence: Evidence,
    published: Record,
    groups: Groups,
    meetings: Ints,
    claims: Record,
    count: int,
    members: Ints,
) -> int:
    """Add claims after the first `count`, with their rows in the last third of `members`."""
    (rows, starts), offset = in_order_of(meetings, w.chain.rows), 2 * len(groups.members)
    for k, row in enumerate(rows):
        members[offset + k] = row
    for root in range(w.chain.rows):
        if starts[root + 1] > starts[root]:
            claim, count = claims[count], count + 1
            claim.first, claim.last = offset + starts[root], offset + starts[root + 1]
            _describe(w, evidence, published, groups, claim, members)
    return count


@step
def _describe(
    w: Window, evidence: Evidence, published: Record, groups: Groups, claim: Record, members: Ints
) -> None:
    """It is where its largest standing group is, or else where its people's paths cross."""
    core, largest, surest, p = NOBODY, 0, NOBODY, -1.0
    for k in range(claim.first, claim.last):
        row = members[k]
        group = groups.summaries[groups.of[row]]
        if group.size > largest and _gathers(w.model, group):
            core, largest = groups.of[row], group.size
        if group.target != NOBODY and published[row].p_forecast > p:
            surest, p = row, published[row].p_forecast
    claim.layer, claim.label = GATHERING, w.model.forecast_activity
    if core == NOBODY:
        claim.x, claim.y = evidence.approaches[surest].goal_x, evidence.approaches[surest].goal_y
    else:
        group = groups.summaries[core]
        claim.label, claim.x, claim.y = w.model.activity[group.state], group.x, group.y
        claim.phase, claim.p = GATHERED, group.p_gait * group.p_company
    if largest < 2:
        claim.phase, claim.p, claim.eta = FORMING, p, published[surest].arrival
