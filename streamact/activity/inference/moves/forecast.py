"""The move that puts a travelling group under an unfinished meeting, or takes it out."""

from math import inf

from streamact.activity.inference.edits import touch
from streamact.activity.window import Window, other
from streamact.core.jit import step
from streamact.core.records import NOBODY


@step
def forecast(w: Window, row: int) -> float:
    """The birth or death of an unfinished MEET above a group that is still on its way."""
    person = w.people[row]
    if person.target == NOBODY:
        return -inf
    touch(w, row)
    person.approaching = not person.approaching
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        if pair.together & 1:
            touch(w, other(pair, row))
            w.people[other(pair, row)].approaching = person.approaching
    return 0.0
