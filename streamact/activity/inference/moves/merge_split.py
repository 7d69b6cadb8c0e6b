"""Moves that change who is with whom: merge, split and transfer.

Every move edits the tree and returns its log Hastings ratio, log q(back) - log q(forth).
"""

from math import inf, log, sqrt

from streamact.activity.inference.draws import (
    any_of,
    below,
    draw_link,
    draw_state,
    state_chance,
    uniform,
)
from streamact.activity.inference.edits import (
    add_to_side,
    adopt_states,
    fill_side,
    set_sides,
    set_state,
)
from streamact.activity.ticks import between, count, edges, has, lowest, next_above
from streamact.activity.window import (
    NOBODY,
    REDRAWN,
    Record,
    Window,
    link_between,
    other,
    state_at,
    state_edges,
)
from streamact.core.jit import step

# A stretch usually runs from the newest tick to where the pair last joined or parted, or over
# only a few ticks, where new evidence is. Else it starts or stops at some boundary, or anywhere.
USUAL, NEWEST, AT_BOUNDARY, ANYWHERE = 0.45, 0.35, 0.15, 0.05
ANY_STATE = -1


@step
def merge_or_split(w: Window, row: int) -> float:
    """For a stretch of time, merge a person's group into a neighbour's, or split them apart."""
    person = w.people[row]
    index = draw_link(w, person)
    if index == NOBODY or not w.pairs[index].span & w.chain.editable:
        return -inf
    pair = w.pairs[index]
    new, old = _draw_stretch(w, person, pair)
    forth = _stretch_chance(w, person, pair, new, old)
    if has(pair.together, new):
        _draw_split(w, row, other(pair, row), new, old)
        back = 1 / _split_chance(w, new, old)
    else:
        fill_side(w, 0, row, between(new, old))
        fill_side(w, 1, other(pair, row), between(new, old))
        if not set_sides(w, True):
            return -inf
        back = _split_chance(w, new, old)
        adopt_states(w)
    return log(back * _stretch_chance(w, person, pair, new, old) / forth) if back else -inf


@step
def transfer(w: Window, row: int) -> float:
    """For a stretch of time, move one person from their group to another in the same state."""
    person = w.people[row]
    source, target = draw_link(w, person), draw_link(w, person)
    if min(source, target) == NOBODY or not w.pairs[target].span & w.chain.editable:
        return -inf
    leaving, joining = w.pairs[source], w.pairs[target]
    new, old = _draw_stretch(w, person, joining)
    ticks = between(new, old)
    if ticks & (joining.together | ~leaving.together):
        return -inf
    if not _same_states(w, person, w.people[other(joining, row)], ticks):
        return -inf
    forth = _stretch_chance(w, person, joining, new, old)
    _split_off_alone(w, row, ticks)
    fill_side(w, 1, other(joining, row), ticks)
    if not set_sides(w, True):
        return -inf
    return log(_stretch_chance(w, person, leaving, new, old) / forth)


@step
def _split_off_alone(w: Window, row: int, ticks: int) -> None:
    chain = w.chain
    fill_side(w, 1, row, ticks)
    chain.side_size[1] -= 1
    chain.side_rows[1, 0] = chain.side_rows[1, chain.side_size[1]]
    chain.side_ticks[1, 0] = chain.side_ticks[1, chain.side_size[1]]
    chain.side_size[0] = 0
    add_to_side(w, 0, row, ticks)
    set_sides(w, False)


@step
def _draw_split(w: Window, row: int, stayer: int, new: int, old: int) -> None:
    """Split off a person, alone or with those who lean to them, and perhaps in a new state."""
    person, chain, ticks = w.people[row], w.chain, between(new, old)
    chain.side_size[0] = chain.side_size[1] = 0
    add_to_side(w, 0, row, ticks)
    add_to_side(w, 1, stayer, ticks)
    alone = uniform(chain) < 0.5
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        companion = other(pair, row)
        if pair.together & ticks and companion != stayer:
            follows = not alone and uniform(chain) < _lean(w, companion, row, stayer)
            add_to_side(w, 0 if follows else 1, companion, pair.together & ticks)
    set_sides(w, False)
    if uniform(chain) < 0.5:
        state = draw_state(w, person, new, old, ANY_STATE)
        for i in range(chain.side_size[0]):
            set_state(w, chain.side_rows[0, i], chain.side_ticks[0, i], state)


@step
def _split_chance(w: Window, new: int, old: int) -> float:
    """The chance that `_draw_split` gives the sides, and side 0 the states, that they have now."""
    chain, ticks = w.chain, between(new, old)
    row, stayer = chain.side_rows[0, 0], chain.side_rows[1, 0]
    leaning = 1.0
    for side in range(2):
        for i in range(1, chain.side_size[side]):
            lean = _lean(w, chain.side_rows[side, i], row, stayer)
            leaning *= 1 - lean if side else lean
    sides = 0.5 * leaning + 0.5 * (chain.side_size[0] == 1)

    person = w.people[row]
    states = 0.5 * _same_states(w, person, w.people[stayer], ticks)
    state = state_at(person, new)
    if not ticks & ~person.doing[state]:
        states += 0.5 * state_chance(w, person, state, new, old, ANY_STATE)
    return sides * states


@step
def _lean(w: Window, row: int, leaver: int, stayer: int) -> float:
    gap = w.pairs[link_between(w, row, leaver)].odds - w.pairs[link_between(w, row, stayer)].odds
    return 0.5 + 0.48 * gap / sqrt(1 + gap**2)


@step
def _same_states(w: Window, a: Record, b: Record, ticks: int) -> bool:
    differ = 0
    for state in range(w.model.states):
        differ |= a.doing[state] ^ b.doing[state]
    return not differ & ticks


@step
def _draw_stretch(w: Window, person: Record, pair: Record) -> tuple[int, int]:
    """Draw two edges between which the pair is either together or apart throughout."""
    span = pair.span & w.chain.editable
    boundaries = state_edges(w, person) | edges(pair.together)
    new = _draw_edge(w.chain, span, lowest(span), 1, boundaries)
    end = next_above(edges(pair.together) | edges(span), new)
    return new, _draw_edge(w.chain, between(new + 1, end + 1), end, REDRAWN, boundaries)


@step
def _stretch_chance(w: Window, person: Record, pair: Record, new: int, old: int) -> float:
    span = pair.span & w.chain.editable
    boundaries = state_edges(w, person) | edges(pair.together)
    end = next_above(edges(pair.together) | edges(span), new)
    chance = _edge_chance(span, lowest(span), 1, boundaries, new)
    return chance * _edge_chance(between(new + 1, end + 1), end, REDRAWN, boundaries, old)


@step
def _draw_edge(chain: Record, choices: int, usual: int, few: int, boundaries: int) -> int:
    draw = uniform(chain)
    if draw < USUAL:
        return usual
    if draw < USUAL + NEWEST:
        return lowest(choices) + below(chain, min(count(choices), few))
    if draw < USUAL + NEWEST + AT_BOUNDARY:
        return any_of(chain, boundaries & choices | 1 << usual)
    return lowest(choices) + below(chain, count(choices))


@step
def _edge_chance(choices: int, usual: int, few: int, boundaries: int, edge: int) -> float:
    boundaries = boundaries & choices | 1 << usual
    chance = USUAL * (edge == usual) + ANYWHERE / count(choices)
    chance += NEWEST * (edge < lowest(choices) + few) / min(count(choices), few)
    return chance + AT_BOUNDARY * has(boundaries, edge) / count(boundaries)
