"""The move that shifts a boundary in time."""

from math import inf

from streamact.activity.inference.draws import any_of, uniform
from streamact.activity.inference.edits import set_state, set_together, touch
from streamact.activity.ticks import between, has, inner_edges
from streamact.activity.window import MAX_EDITED, MAX_LINKS, Window, leaf_edges, state_at
from streamact.core.compiled.jit import step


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
