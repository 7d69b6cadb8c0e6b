"""The log posterior of a tree, as a sum of one share for each person.

This is equation 6 of Brau et al., with the prior of their equations 1 and 2.
A share depends only on that person's states and links, so a move pays for those it touches.
"""

from math import inf

from streamact.activity.inference.formation import log_formation
from streamact.activity.inference.likelihood import log_likelihood
from streamact.activity.ticks import count, edges, has, inner_edges, lowest, next_above
from streamact.activity.window import AFFINITY, CARRIED, Window, other, state_at, sums_at, total
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import NOBODY, Record


@kernel
def log_posterior(w: Window) -> float:
    """Score the whole tree. The sampler never has to."""
    score = 0.0
    for row in range(w.chain.rows):
        if w.people[row].present:
            score += log_share(w, row)
    return score


@step
def log_share(w: Window, row: int) -> float:
    person, company = w.people[row], 0
    for k in range(person.degree):
        company |= (w.pairs[person.links[k]].together != 0) << k
    share = _log_sequence(w, person) + _log_company(w, row, company)
    if company:
        share += log_formation(w, person, company)
    return share + w.model.motion_power * log_likelihood(w, row, company)


@step
def _log_sequence(w: Window, person: Record) -> float:
    """The grammar's Markov chain over a person's states, and the evidence of their speed."""
    model = w.model
    score, later, new = 0.0, NOBODY, lowest(person.present)
    while has(person.present, new):
        state = state_at(person, new)
        old = next_above(edges(person.doing[state]), new)
        score += total(w, person, model.gait[state], new, old)
        score += (old - new - 1) * model.log_next[state, state]
        if later != NOBODY:
            score += model.log_next[state, later]
        later, new = state, old
    return score + model.log_start[later]


@step
def _log_company(w: Window, row: int, links: int) -> float:
    """Half of each pair's affinity, the restaurant process, and the forecast of a meeting."""
    person, model = w.people[row], w.model
    last = lowest(person.present)
    score, company, seated, changes = 0.0, 0, 0, 0
    while links:
        pair = w.pairs[person.links[lowest(links)]]
        links &= links - 1
        score += _log_affinity(w, pair) / 2
        changes |= edges(pair.together) & inner_edges(pair.span)
        if has(pair.together, last):
            companion = w.people[other(pair, row)]
            if last == 0 and companion.approaching != person.approaching:
                return -inf
            company += 1
            # The process is exchangeable, so seat people in the reverse order of their leaving.
            seated += lowest(companion.present) < last or other(pair, row) < row
    score -= model.regroup_cost / 2 * count(changes)
    state = state_at(person, last)
    if seated:
        score += model.log_seats[seated] - model.log_concentration[state]
    if person.target != NOBODY and model.travels[state]:
        return score + (person.log_approach if person.approaching else person.log_pass) / (
            company + 1
        )
    return -inf if person.approaching else score


@step
def _log_affinity(w: Window, pair: Record) -> float:
    cuts = edges(pair.together)
    score, old = 0.0, 0
    while cuts:
        new = lowest(cuts)
        old = next_above(cuts, new)
        cuts &= -(2 << old)
        score += total(w, pair, AFFINITY, new, old)
    if not has(pair.span, old):  # together from the window's start: all earlier evidence counts
        score += sums_at(w, pair, old - 1).of[CARRIED]
    return score
