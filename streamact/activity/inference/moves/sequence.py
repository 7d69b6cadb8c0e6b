"""Moves that change what people do and when: relabel, birth and death, (un)sequence and shift.

They work on a person's spells: the stretches of editable ticks spent in one state. Whoever is
with the person changes too. Every move returns its log Hastings ratio.
"""

from math import inf, log

from streamact.activity.inference.draws import any_of, below, draw_state, state_chance, uniform
from streamact.activity.inference.edits import set_group_state, set_state, set_together, touch
from streamact.activity.ticks import between, count, edges, has, inner_edges, next_above
from streamact.activity.window import (
    MAX_EDITED,
    MAX_LINKS,
    NOBODY,
    Record,
    Window,
    leaf_edges,
    other,
    state_at,
    state_edges,
)
from streamact.core.jit import step

RECENT_TICKS = 4  # where new evidence is, so where most new spells are proposed
RECENT = 0.7


@step
def relabel(w: Window, row: int) -> float:
    """Give a spell another gait."""
    person, model = w.people[row], w.model
    new, old = _draw_spell(w, person)
    before, free = state_at(person, new), ~_states_beside(w, person, new, old)
    allowed = free & ~_states_with_gait(model, model.gait[before])
    after = draw_state(w, person, new, old, allowed)
    if after == NOBODY:
        return -inf
    set_group_state(w, row, between(new, old), after)
    back = state_chance(
        w, person, before, new, old, free & ~_states_with_gait(model, model.gait[after])
    )
    return log(back / state_chance(w, person, after, new, old, allowed))


@step
def birth_or_death(w: Window, row: int) -> float:
    """Put a spell under another activity: a MEET is born of a pause, or dies into one."""
    person, model = w.people[row], w.model
    new, old = _draw_spell(w, person)
    before = state_at(person, new)
    taken = _states_beside(w, person, new, old) | 1 << before
    allowed = _states_with_gait(model, model.gait[before]) & ~taken
    if not allowed:
        return -inf
    set_group_state(w, row, between(new, old), any_of(w.chain, allowed))
    return 0.0


@step
def forecast(w: Window, row: int) -> float:
    """The birth or death of an unfinished MEET above a group that is still on its way."""
    person = w.people[row]
    if person.host == NOBODY:
        return -inf
    touch(w, row)
    person.approaching = not person.approaching
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        if pair.together & 1:
            touch(w, other(pair, row))
            w.people[other(pair, row)].approaching = person.approaching
    return 0.0


@step
def sequence_or_unsequence(w: Window, row: int) -> float:
    return _sequence(w, row) if uniform(w.chain) < 0.5 else _unsequence(w, row)


@step
def _unsequence(w: Window, row: int) -> float:
    """Cut part of a spell out as a spell of its own."""
    person, chain = w.people[row], w.chain
    first, last = _draw_spell(w, person)
    if last - first < 2:
        return -inf
    if uniform(chain) < RECENT:
        new, old = first, first + 1 + below(chain, min(last - first - 1, RECENT_TICKS))
    else:
        a, b = first + below(chain, last - first + 1), first + below(chain, last - first + 1)
        new, old = min(a, b), max(a, b)
        if old - new == 0 or old - new == last - first:
            return -inf
    state = draw_state(w, person, new, old, ~_states_beside(w, person, new, old))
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
    new, old = _draw_spell(w, person)
    state = _editable_state(w, person, new - 1 if uniform(w.chain) < 0.5 else old)
    if state == NOBODY:
        return -inf
    before = state_at(person, new)
    forth = _fuse_chance(w, person, state, new, old)
    set_group_state(w, row, between(new, old), state)
    return log(_cut_chance(w, person, before, new, old) / forth)


@step
def shift(w: Window, row: int) -> float:
    """Move a boundary by one tick, for everyone who changes state or company across it."""
    person, chain = w.people[row], w.chain
    boundaries = leaf_edges(w, person) & inner_edges(person.present)
    if not boundaries:
        return -inf
    edge = any_of(chain, boundaries)
    source, target = (edge, edge - 1) if uniform(chain) < 0.5 else (edge - 1, edge)
    beyond = 2 * target - source
    if beyond < 0 or not has(chain.editable, target) or not has(chain.editable, source):
        return -inf
    if not has(chain.editable, beyond):
        return -inf

    # The journal doubles as the queue of a search through everyone involved.
    across, three = between(edge - 1, edge + 1), between(target - 1, target + 2)
    touch(w, row)
    done = 0
    while done < chain.edited_rows:
        member = w.people[chain.row_journal[done]]
        if three & ~member.present or has(leaf_edges(w, member), max(target, beyond)):
            return -inf
        for k in range(member.degree):
            pair = w.pairs[member.links[k]]
            if pair.together & across:
                if three & ~pair.span or chain.edited_rows >= MAX_EDITED - MAX_LINKS:
                    return -inf
                set_together(w, member.links[k], pair.together)
        done += 1
    for k in range(chain.edited_rows):
        member_row = chain.row_journal[k]
        set_state(w, member_row, 1 << target, state_at(w.people[member_row], source))
    for k in range(chain.edited_pairs):
        pair = w.pairs[chain.pair_journal[k]]
        pair.together = pair.together & ~(1 << target) | (pair.together >> source & 1) << target
    return 0.0


@step
def _spell_starts(w: Window, person: Record) -> int:
    """The newer edge of each spell."""
    span = person.present & w.chain.editable
    return (state_edges(w, person) | edges(span)) & span


@step
def _spell_end(w: Window, person: Record, age: int) -> int:
    return next_above(state_edges(w, person) | edges(w.chain.editable), age)


@step
def _draw_spell(w: Window, person: Record) -> tuple[int, int]:
    new = any_of(w.chain, _spell_starts(w, person))
    return new, _spell_end(w, person, new)


@step
def _editable_state(w: Window, person: Record, age: int) -> int:
    return state_at(person, age) if age >= 0 and has(w.chain.editable, age) else NOBODY


@step
def _states_beside(w: Window, person: Record, new: int, old: int) -> int:
    ticks = (1 << new >> 1 | 1 << old) & w.chain.editable
    states = 0
    for state in range(w.model.states):
        states |= (person.doing[state] & ticks != 0) << state
    return states


@step
def _states_with_gait(model: Record, gait: int) -> int:
    states = 0
    for state in range(model.states):
        states |= (model.gait[state] == gait) << state
    return states


@step
def _cut_chance(w: Window, person: Record, state: int, new: int, old: int) -> float:
    """The chance that `_unsequence` puts this part of a spell in `state`."""
    starts = _spell_starts(w, person)
    first = new
    while not has(starts, first):
        first -= 1
    length = _spell_end(w, person, first) - first
    part = (1 - RECENT) * 2 / (length + 1) ** 2
    if new == first and old - new <= RECENT_TICKS:
        part += RECENT / min(length - 1, RECENT_TICKS)
    allowed = ~_states_beside(w, person, new, old)
    return part * state_chance(w, person, state, new, old, allowed) / count(starts)


@step
def _fuse_chance(w: Window, person: Record, state: int, new: int, old: int) -> float:
    """The chance that `_sequence` puts this spell in `state`."""
    sides = 0.5 * (_editable_state(w, person, new - 1) == state)
    sides += 0.5 * (_editable_state(w, person, old) == state)
    return sides / count(_spell_starts(w, person))
