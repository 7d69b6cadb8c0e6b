"""The move that takes one person from one group to another."""

from math import inf, log

from streamact.activity.inference.draws import (
    draw_link,
)
from streamact.activity.inference.edits import (
    add_to_side,
    fill_side,
    set_sides,
)
from streamact.activity.inference.moves.stretches import draw_stretch, same_states, stretch_chance
from streamact.activity.ticks import between
from streamact.activity.window import Window, other
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY


@step
def transfer(w: Window, row: int) -> float:
    """For a stretch of time, move one person from their group to another in the same state."""
    person = w.people[row]
    source, target = draw_link(w, person), draw_link(w, person)
    if min(source, target) == NOBODY or not w.pairs[target].span & w.chain.editable:
        return -inf
    leaving, joining = w.pairs[source], w.pairs[target]
    new, old = draw_stretch(w, person, joining)
    ticks = between(new, old)
    if ticks & (joining.together | ~leaving.together):
        return -inf
    if not same_states(w, person, w.people[other(joining, row)], ticks):
        return -inf
    forth = stretch_chance(w, person, joining, new, old)
    _split_off_alone(w, row, ticks)
    fill_side(w, 1, other(joining, row), ticks)
    if not set_sides(w, True):
        return -inf
    return log(stretch_chance(w, person, leaving, new, old) / forth)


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
