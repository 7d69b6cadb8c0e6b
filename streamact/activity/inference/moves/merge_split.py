"""The paper's merge and split moves (Brau et al., section 4.1)."""

from math import inf, log, sqrt

from streamact.activity.inference.draws import (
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
from streamact.activity.inference.moves.stretches import draw_stretch, same_states, stretch_chance
from streamact.activity.ticks import between, has
from streamact.activity.window import Window, link_between, other, state_at
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY

ANY_STATE = -1
LEAN_PER_METRE = 4.0


@step
def merge_or_split(w: Window, row: int) -> float:
    """For a stretch of time, merge a person's group into a neighbour's, or split them apart."""
    person = w.people[row]
    index = draw_link(w, person)
    if index == NOBODY or not w.pairs[index].span & w.chain.editable:
        return -inf
    pair = w.pairs[index]
    new, old = draw_stretch(w, person, pair)
    forth = stretch_chance(w, person, pair, new, old)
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
    return log(back * stretch_chance(w, person, pair, new, old) / forth) if back else -inf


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
    states = 0.5 * same_states(w, person, w.people[stayer], ticks)
    state = state_at(person, new)
    if not ticks & ~person.doing[state]:
        states += 0.5 * state_chance(w, person, state, new, old, ANY_STATE)
    return sides * states


@step
def _lean(w: Window, row: int, leaver: int, stayer: int) -> float:
    """The chance that someone goes with the leaver: more if nearer, or likelier their companion."""
    going, staying = w.pairs[link_between(w, row, leaver)], w.pairs[link_between(w, row, stayer)]
    pull = going.odds - staying.odds + LEAN_PER_METRE * (staying.gap - going.gap)
    return 0.5 + 0.48 * pull / sqrt(1 + pull**2)
