"""Who is published as together, and in which state. Samples flicker, so both follow marginals."""

from math import exp

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.evidence.formations.records import RING
from streamact.activity.evidence.tables import Evidence
from streamact.activity.publish.records import NO_EVENT, SUMMARY, Groups
from streamact.activity.window import MAX_STATES, Window, other
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.compiled.spatial_hash import in_order_of

HIDDEN_VOTE = 0.01  # someone hidden goes on as they were, unless companions are seen to change


@allocating_step
def find_groups(w: Window, evidence: Evidence, published: Record, new_tick: bool) -> Groups:
    """Decide on the groups, and note each person's new state in `published`."""
    rows, observed, formed = w.chain.rows, evidence.observed, evidence.formed
    group = np.arange(rows)
    ring = group.copy()  # leads from each person to the next of their group, and round
    company, links = np.zeros(rows), np.zeros(rows)  # the sum of a person's marginals, and how many
    doubtful, count = np.empty(w.chain.pairs, np.int64), 0
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        if pair.published or (new_tick and pair.p > w.model.join_above):
            if not _is_current(observed, pair):
                pair.published = False
            elif pair.published and pair.p > w.model.firm_above:
                _join(group, ring, company, links, pair)
            elif pair.published or (observed[pair.a].seen | observed[pair.b].seen) & 1:
                doubtful[count], count = index, count + 1
    for were_together in (True, False):  # those who were have the first claim
        for k in range(count):
            pair = w.pairs[doubtful[k]]
            if pair.published == were_together:
                least = w.model.part_below if were_together else w.model.join_above
                pair.published = pair.p > least and _groups_agree(w, group, ring, pair, least)
                if pair.published:
                    _join(group, ring, company, links, pair)

    first = np.full(rows, NOBODY)  # of each large ring, which is a group whatever its pairs say
    for row in range(rows):
        own = formed[row]
        if own.kind == RING and observed[row].slot != NOBODY:
            first[own.root] = row if first[own.root] == NOBODY else first[own.root]
            unite(group, row, first[own.root])
            company[row], links[row] = own.strength, 1.0
    for row in range(rows):
        group[row] = NOBODY if observed[row].slot == NOBODY else group[group[row]]
        company[row] /= max(links[row], 1.0)

    members, starts = in_order_of(group, rows)
    groups, votes = Groups(group, members, starts, np.empty(rows, SUMMARY)), np.zeros(MAX_STATES)
    for root in range(rows):
        summary = groups.summaries[root]
        summary.size = starts[root + 1] - starts[root]
        summary.state = summary.collective = summary.target = NOBODY
        if summary.size:
            _elect(w, observed, published, groups, root, votes)
            _average(w, observed, groups, root, company)
    return groups


@step
def _elect(
    w: Window, observed: Record, published: Record, groups: Groups, root: int, votes: Floats
) -> None:
    for state in range(w.model.states):
        votes[state] = 0.0
    for k in range(groups.starts[root], groups.starts[root + 1]):
        row = groups.members[k]
        old = published[row]
        if not old.is_known:
            old.is_known, old.state, old.target, old.episode = True, NOBODY, NOBODY, NO_EVENT
        if observed[row].seen & 1 and observed[row].has_velocity:
            _vote(w.model, w.people[row], old.state, votes)
        elif old.state != NOBODY and observed[row].has_velocity:
            votes[old.state] += HIDDEN_VOTE
    groups.summaries[root].state = _winner(w.model, votes)
    for k in range(groups.starts[root], groups.starts[root + 1]):
        published[groups.members[k]].state = groups.summaries[root].state


@step
def _average(w: Window, observed: Record, groups: Groups, root: int, company: Floats) -> None:
    model, summary = w.model, groups.summaries[root]
    x = y = p_gait = p_activity = p_company = 0.0
    for k in range(groups.starts[root], groups.starts[root + 1]):
        row = groups.members[k]
        x, y, p_company = x + observed[row].x, y + observed[row].y, p_company + company[row]
        for state in range(0 if summary.state == NOBODY else model.states):
            p = w.people[row].p_state[state]
            p_gait += p * (model.gait[state] == model.gait[summary.state])
            p_activity += p * (model.activity[state] == model.activity[summary.state])
    share = 1 / summary.size
    summary.x, summary.y, summary.p_company = x * share, y * share, p_company * share
    summary.p_gait, summary.p_activity = p_gait * share, p_activity * share


@step
def _is_current(observed: Record, pair: Record) -> bool:
    return pair.span & 1 == 1 and min(observed[pair.a].slot, observed[pair.b].slot) != NOBODY


@step
def _vote(model: Record, person: Record, old: int, votes: Floats) -> None:
    for state in range(model.states):
        # Once someone is published as having stopped, that cannot turn back into a pause.
        settled = old != NOBODY and model.gathers[old] and model.gait[old] == model.gait[state]
        votes[old if settled else state] += person.p_state[state] + model.hysteresis * (
            old == state
        )


@step
def _winner(model: Record, votes: Floats) -> int:
    """Choose the gait first, so that doubt between two ways of standing cannot elect walking."""
    winner, lead = NOBODY, 0.0
    for state in range(model.states):
        support = 1e-3 * votes[state]
        for alike in range(model.states):
            support += votes[alike] * (model.gait[alike] == model.gait[state])
        if support > lead:
            winner, lead = state, support
    return winner


@step
def _join(group: Ints, ring: Ints, company: Floats, links: Floats, pair: Record) -> None:
    p = (pair.p + 1 / (1 + exp(-pair.odds))) / 2  # the marginal alone saturates
    for row in (pair.a, pair.b):
        company[row], links[row] = company[row] + p, links[row] + 1
    if root_of(group, pair.a) != root_of(group, pair.b):
        unite(group, pair.a, pair.b)
        ring[pair.a], ring[pair.b] = ring[pair.b], ring[pair.a]


@step
def _groups_agree(w: Window, group: Ints, ring: Ints, pair: Record, least: float) -> bool:
    """One pair cannot join two groups: all pairs between them count, and more must be surer."""
    theirs = root_of(group, pair.b)
    if root_of(group, pair.a) == theirs:
        return True
    row, ours, total = pair.a, 0, 0.0
    while not ours or row != pair.a:
        person = w.people[row]
        for k in range(person.degree):
            link = w.pairs[person.links[k]]
            if link.span & 1 and root_of(group, other(link, row)) == theirs:
                total += link.p
        row, ours = ring[row], ours + 1
    row, pairs = ring[pair.b], ours
    while row != pair.b:
        row, pairs = ring[row], pairs + ours
    return total / pairs > least + w.model.join_margin * (1 - 1 / pairs)
