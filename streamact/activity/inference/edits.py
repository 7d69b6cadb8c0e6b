"""Changes to the tree that can be taken back, and the one rule that accepts or rejects them."""

from math import inf, log

from streamact.activity.inference.draws import uniform
from streamact.activity.inference.posterior import log_share
from streamact.activity.window import Window, link_between, other
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY


@step
def touch(w: Window, row: int) -> None:
    """Note that a person's share of the posterior is about to change."""
    person, chain = w.people[row], w.chain
    if not person.edited:
        person.edited = True
        person.saved_approaching = person.approaching
        for state in range(w.model.states):
            person.saved_doing[state] = person.doing[state]
        chain.row_journal[chain.edited_rows] = row
        chain.edited_rows += 1


@step
def set_together(w: Window, index: int, ticks: int) -> None:
    pair, chain = w.pairs[index], w.chain
    touch(w, pair.a)
    touch(w, pair.b)
    if not pair.edited:
        pair.edited, pair.saved_together = True, pair.together
        chain.pair_journal[chain.edited_pairs] = index
        chain.edited_pairs += 1
    pair.together = ticks


@step
def set_state(w: Window, row: int, ticks: int, state: int) -> None:
    touch(w, row)
    doing = w.people[row].doing
    for any_state in range(w.model.states):
        doing[any_state] &= ~ticks
    doing[state] |= ticks


@step
def set_group_state(w: Window, row: int, ticks: int, state: int) -> None:
    """Put a person in a state, with whoever is with them at each of those ticks."""
    person = w.people[row]
    set_state(w, row, ticks, state)
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        if pair.together & ticks:
            set_state(w, other(pair, row), pair.together & ticks, state)


@step
def add_to_side(w: Window, side: int, row: int, ticks: int) -> None:
    """The chain has two sides: scratch lists of people, each with some of their ticks."""
    chain = w.chain
    chain.side_rows[side, chain.side_size[side]] = row
    chain.side_ticks[side, chain.side_size[side]] = ticks
    chain.side_size[side] += 1


@step
def fill_side(w: Window, side: int, row: int, ticks: int) -> None:
    """Make a side of one person, who comes first, and their company during some ticks."""
    person = w.people[row]
    w.chain.side_size[side] = 0
    add_to_side(w, side, row, ticks)
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        if pair.together & ticks:
            add_to_side(w, side, other(pair, row), pair.together & ticks)


@step
def set_sides(w: Window, together: bool) -> bool:
    """Join or part the two sides. Fails if someone is on both, or two of them are not linked."""
    chain = w.chain
    for i in range(chain.side_size[0]):
        for j in range(chain.side_size[1]):
            a, b = chain.side_rows[0, i], chain.side_rows[1, j]
            ticks = chain.side_ticks[0, i] & chain.side_ticks[1, j]
            if a == b:
                return False
            if ticks:
                index = link_between(w, a, b)
                if index == NOBODY or ticks & ~w.pairs[index].span:
                    return False
                before = w.pairs[index].together
                set_together(w, index, before | ticks if together else before & ~ticks)
    return True


@step
def adopt_states(w: Window) -> None:
    """Have side 0 do what the first person of side 1 does."""
    chain = w.chain
    leader = w.people[chain.side_rows[1, 0]]
    for i in range(chain.side_size[0]):
        for state in range(w.model.states):
            set_state(w, chain.side_rows[0, i], leader.doing[state] & chain.side_ticks[0, i], state)


@step
def settle(w: Window, log_ratio: float) -> bool:
    """Keep or undo the pending edits by the Metropolis-Hastings rule.

    `log_ratio` is log q(back) - log q(forth), or minus infinity for an impossible proposal.
    """
    chain, accepted = w.chain, False
    if log_ratio > -inf:
        _score_as_they_were(w)
        gain = 0.0
        for k in range(chain.edited_rows):
            person = w.people[chain.row_journal[k]]
            person.proposed_share = log_share(w, chain.row_journal[k])
            gain += person.proposed_share - person.share
        log_chance = gain / chain.temperature + log_ratio
        accepted = log_chance >= 0 or (log_chance > -20 and log(uniform(chain)) < log_chance)
    if not accepted:
        _swap_with_saved(w)
    for k in range(chain.edited_rows):
        person = w.people[chain.row_journal[k]]
        person.edited, person.share = False, person.proposed_share if accepted else person.share
    for k in range(chain.edited_pairs):
        w.pairs[chain.pair_journal[k]].edited = False
    chain.edited_rows = chain.edited_pairs = 0
    return accepted


@step
def _score_as_they_were(w: Window) -> None:
    """Most people are never edited, so a share is worked out only when it is first needed."""
    chain, swapped = w.chain, False
    for k in range(chain.edited_rows):
        person = w.people[chain.row_journal[k]]
        if not person.scored:
            if not swapped:
                _swap_with_saved(w)
            person.scored, person.share, swapped = True, log_share(w, chain.row_journal[k]), True
    if swapped:
        _swap_with_saved(w)


@step
def _swap_with_saved(w: Window) -> None:
    chain = w.chain
    for k in range(chain.edited_rows):
        person = w.people[chain.row_journal[k]]
        doing, saved = person.doing, person.saved_doing
        person.approaching, person.saved_approaching = person.saved_approaching, person.approaching
        for state in range(w.model.states):
            doing[state], saved[state] = saved[state], doing[state]
    for k in range(chain.edited_pairs):
        pair = w.pairs[chain.pair_journal[k]]
        pair.together, pair.saved_together = pair.saved_together, pair.together
