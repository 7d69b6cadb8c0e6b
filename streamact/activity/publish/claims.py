"""From groups, meetings and formations to claims: what the open events should now say."""

from math import exp, floor, log

import numpy as np

from streamact.activity.evidence.tables import Evidence
from streamact.activity.publish.collectives import claim_collectives, find_collectives
from streamact.activity.publish.meetings import claim_meetings, find_meetings
from streamact.activity.publish.records import (
    ACTIVITY,
    CLAIM,
    COLLECTIVE,
    FORMING,
    GAIT,
    GATHERING,
    GROUP,
    LAYERS,
    Groups,
    Ledger,
)
from streamact.activity.window import Window
from streamact.core.arrays import Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record


@allocating_step
def make_claims(
    w: Window, evidence: Evidence, ledger: Ledger, groups: Groups, new_tick: bool
) -> tuple[Record, Ints]:
    """Return the claims, each after those that enclose it, and the rows that they refer to."""
    people, model = len(groups.members), w.model
    claims, members = np.empty(LAYERS * people, CLAIM), np.empty(3 * people, np.int64)
    for k in range(people):
        members[k] = groups.members[k]
    definitions = find_collectives(w, evidence, ledger, groups)
    count = claim_collectives(w, evidence, groups, definitions, claims, members, people)
    meetings = find_meetings(w, evidence, ledger.people, groups, new_tick)
    count = claim_meetings(w, evidence, ledger.people, groups, meetings, claims, count, members)

    for root in range(w.chain.rows):
        group, first = groups.summaries[root], groups.starts[root]
        if group.size and group.state != NOBODY:
            if group.size >= model.min_people[group.state] and not model.gathers[group.state]:
                label = model.activity[group.state]
                count += _claim(claims[count], ACTIVITY, label, group.p_activity, group, first)
            label = model.gait[group.state]
            count += _claim(claims[count], GAIT, label, group.p_gait, group, first)
        if group.size > 1:
            count += _claim(claims[count], GROUP, 0, group.p_company, group, first)
    return claims[:count], members


@step
def _claim(claim: Record, layer: int, label: int, p: float, group: Record, first: int) -> int:
    claim.layer, claim.label, claim.p, claim.phase = layer, label, p, 0
    claim.first, claim.last, claim.x, claim.y = first, first + group.size, group.x, group.y
    return 1


@step
def calibrated(model: Record, claim: Record) -> float:
    """Turn the chain's marginal into the chance that a labeller would agree, by Platt scaling."""
    if claim.layer == COLLECTIVE or claim.phase == FORMING:
        return rounded(claim.p)
    is_company = claim.layer == GROUP or claim.layer == GATHERING
    platt = model.group_calibration if is_company else model.state_calibration
    return rounded(1 / (1 + exp(-platt[0] * log((claim.p + 0.01) / (1.01 - claim.p)) - platt[1])))


@step
def rounded(value: float) -> float:
    return floor(value * 1000 + 0.5) / 1000
