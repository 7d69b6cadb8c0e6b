"""The move that puts a travelling group under an unfinished meeting, or takes it out."""

from math import inf

from streamact.activity.inference.edits import touch
from streamact.activity.window import Window
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY


@step
def forecast(w: Window, row: int) -> float:
    """The birth or death of an unfinished MEET above a group that is still on its way."""
    person = w.people[row]
    if person.target == NOBODY:
        return -inf
    touch(w, row)
    for k in range(person.degree):
        if w.pairs[person.links[k]].together & 1:
            touch(w, person.neighbours[k])
    approaching = not person.approaching
    for k in range(w.chain.edited_rows):
        w.people[w.chain.row_journal[k]].approaching = approaching
    return 0.0
