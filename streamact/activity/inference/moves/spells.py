"""Helpers for moves that work on a spell: a person's editable ticks in one state."""

from streamact.activity.inference.draws import any_of
from streamact.activity.ticks import edges, has, next_above
from streamact.activity.window import Window, state_at, state_edges
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record


@step
def spell_starts(w: Window, person: Record) -> int:
    """The newer edge of each spell."""
    span = person.present & w.chain.editable
    return (state_edges(w, person) | edges(span)) & span


@step
def spell_end(w: Window, person: Record, age: int) -> int:
    return next_above(state_edges(w, person) | edges(w.chain.editable), age)


@step
def draw_spell(w: Window, person: Record) -> tuple[int, int]:
    new = any_of(w.chain, spell_starts(w, person))
    return new, spell_end(w, person, new)


@step
def editable_state(w: Window, person: Record, age: int) -> int:
    return state_at(person, age) if age >= 0 and has(w.chain.editable, age) else NOBODY


@step
def states_beside(w: Window, person: Record, new: int, old: int) -> int:
    ticks = (1 << new >> 1 | 1 << old) & w.chain.editable
    states = 0
    for state in range(w.model.states):
        states |= (person.doing[state] & ticks != 0) << state
    return states


@step
def states_with_gait(model: Record, gait: int) -> int:
    states = 0
    for state in range(model.states):
        states |= (model.gait[state] == gait) << state
    return states
