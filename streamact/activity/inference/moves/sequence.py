"""The paper's sequence and unsequence moves. Whoever is with the person changes too."""

from math import inf, log

from streamact.activity.inference.draws import below, draw_state, state_chance, uniform
from streamact.activity.inference.edits import set_group_state
from streamact.activity.inference.moves.spells import (
    draw_spell,
    editable_state,
    spell_end,
    spell_starts,
    states_beside,
)
from streamact.activity.ticks import between, count, has
from streamact.activity.window import Window, state_at
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record

RECENT_TICKS = 4  # where new evidence is, so where most new spells are proposed
RECENT = 0.7


@step
def sequence_or_unsequence(w: Window, row: int) -> float:
    return _sequence(w, row) if uniform(w.chain) < 0.5 else _unsequence(w, row)


@step
def _unsequence(w: Window, row: int) -> float:
    """Cut part of a spell out as a spell of its own."""
    person, chain = w.people[row], w.chain
    first, last = draw_spell(w, person)
    if last - first < 2:
        return -inf
    if uniform(chain) < RECENT:
        new, old = first, first + 1 + below(chain, min(last - first - 1, RECENT_TICKS))
    else:
        a, b = first + below(chain, last - first + 1), first + below(chain, last - first + 1)
        new, old = min(a, b), max(a, b)
        if old - new == 0 or old - new == last - first:
            return -inf
    state = draw_state(w, person, new, old, ~states_beside(w, person, new, old))
    if state == NOBODY:
        return -inf
    before = state_at(person, new)
    forth = _cut_chance(w, person, state, new, old)
    set_group_state(w, row, between(new, old), state)
    return log(_fuse_chance(w, person, before, new, old) / forth)


@step
def _sequence(w: Window, row: int) -> float:
    """Fuse a spell into the one before or after it."""
    person = w.people[row]
    new, old = draw_spell(w, person)
    state = editable_state(w, person, new - 1 if uniform(w.chain) < 0.5 else old)
    if state == NOBODY:
        return -inf
    before = state_at(person, new)
    forth = _fuse_chance(w, person, state, new, old)
    set_group_state(w, row, between(new, old), state)
    return log(_cut_chance(w, person, before, new, old) / forth)


@step
def _cut_chance(w: Window, person: Record, state: int, new: int, old: int) -> float:
    """The chance that `_unsequence` puts this part of a spell in `state`."""
    starts = spell_starts(w, person)
    first = new
    while not has(starts, first):
        first -= 1
    length = spell_end(w, person, first) - first
    part = (1 - RECENT) * 2 / (length + 1) ** 2
    if new == first and old - new <= RECENT_TICKS:
        part += RECENT / min(length - 1, RECENT_TICKS)
    allowed = ~states_beside(w, person, new, old)
    return part * state_chance(w, person, state, new, old, allowed) / count(starts)


@step
def _fuse_chance(w: Window, person: Record, state: int, new: int, old: int) -> float:
    """The chance that `_sequence` puts this spell in `state`."""
    sides = 0.5 * (editable_state(w, person, new - 1) == state)
    sides += 0.5 * (editable_state(w, person, old) == state)
    return sides / count(spell_starts(w, person))
