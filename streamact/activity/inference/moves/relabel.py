"""Moves that change a spell's gait, or the activity above it (Brau et al., section 4.1)."""

from math import inf, log

from streamact.activity.inference.draws import any_of, draw_state, state_chance
from streamact.activity.inference.edits import set_group_state
from streamact.activity.inference.moves.spells import (
    draw_spell,
    states_beside,
    states_with_gait,
)
from streamact.activity.ticks import between
from streamact.activity.window import Window, state_at
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY


@step
def relabel(w: Window, row: int) -> float:
    """Give a spell another gait."""
    person, model = w.people[row], w.model
    new, old = draw_spell(w, person)
    before, free = state_at(person, new), ~states_beside(w, person, new, old)
    allowed = free & ~states_with_gait(model, model.gait[before])
    after = draw_state(w, person, new, old, allowed)
    if after == NOBODY:
        return -inf
    set_group_state(w, row, between(new, old), after)
    back = state_chance(
        w, person, before, new, old, free & ~states_with_gait(model, model.gait[after])
    )
    return log(back / state_chance(w, person, after, new, old, allowed))


@step
def birth_or_death(w: Window, row: int) -> float:
    """Put a spell under another activity: a MEET is born of a pause, or dies into one."""
    person, model = w.people[row], w.model
    new, old = draw_spell(w, person)
    before = state_at(person, new)
    taken = states_beside(w, person, new, old) | 1 << before
    allowed = states_with_gait(model, model.gait[before]) & ~taken
    if not allowed:
        return -inf
    set_group_state(w, row, between(new, old), any_of(w.chain, allowed))
    return 0.0
