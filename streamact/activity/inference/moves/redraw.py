"""A move that redraws a group's newest states at once, from the grammar and their speeds.

With its people fixed, a group's states form a hidden Markov model, which can be sampled exactly.
So a change of gait is found on the tick that shows it, whatever the budget.
"""

from math import exp, inf

from streamact.activity.inference.draws import uniform
from streamact.activity.inference.edits import fill_side, set_state
from streamact.activity.ticks import edges, has, lowest, next_above
from streamact.activity.window import REDRAWN, Window, state_at, total
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record


@step
def redraw(w: Window, row: int) -> float:
    """Filter forwards and sample backwards. Returns the log Hastings ratio."""
    person, chain, model = w.people[row], w.chain, w.model
    span = person.present & chain.editable
    new, cuts = lowest(span), edges(span)
    for k in range(person.degree):
        cuts |= edges(w.pairs[person.links[k]].together)
    ticks = min(next_above(cuts, new) - new, REDRAWN)
    fill_side(w, 0, row, 1 << new)
    size = chain.side_size[0]
    _filter(w, new, ticks)

    ratio, before, after = 0.0, NOBODY, NOBODY
    for tick in range(ticks):
        was = state_at(person, new + tick)
        drawn, weights = NOBODY, 0.0
        for state in range(model.states):
            weight = chain.filtered[tick, state]
            if tick:
                weight *= model.next_together[size, state, after]
            weights += weight
            if uniform(chain) * weights < weight:
                drawn = state
        if drawn == NOBODY:
            return -inf
        ratio += chain.evidence[tick, was] - chain.evidence[tick, drawn]
        if tick:
            ratio += size * (model.log_next[was, before] - model.log_next[drawn, after])
        for i in range(size if drawn != was else 0):
            set_state(w, chain.side_rows[0, i], 1 << (new + tick), drawn)
        before, after = was, drawn
    return ratio


@step
def _filter(w: Window, new: int, ticks: int) -> None:
    """Fill in the log evidence for each state of side 0 at each tick, and the forward messages."""
    chain, model, size = w.chain, w.model, w.chain.side_size[0]
    for tick in range(ticks - 1, -1, -1):
        best = -inf
        for state in range(model.states):
            evidence = 0.0
            for i in range(size):
                member = w.people[chain.side_rows[0, i]]
                evidence += total(w, member, model.gait[state], new + tick, new + tick + 1)
                if tick == ticks - 1:
                    evidence += _log_entry(model, member, new + ticks, state)
            chain.evidence[tick, state], best = evidence, max(best, evidence)
        weights = 0.0
        for state in range(model.states):
            carried = 1.0 * (tick == ticks - 1)
            for earlier in range(0 if carried else model.states):
                carried += (
                    chain.filtered[tick + 1, earlier] * model.next_together[size, earlier, state]
                )
            chain.filtered[tick, state] = carried * exp(chain.evidence[tick, state] - best)
            weights += chain.filtered[tick, state]
        for state in range(model.states):
            chain.filtered[tick, state] /= weights


@step
def _log_entry(model: Record, person: Record, age: int, state: int) -> float:
    if has(person.present, age):
        return model.log_next[state_at(person, age), state]
    return model.log_start[state]
