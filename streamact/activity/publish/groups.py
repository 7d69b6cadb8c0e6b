"""Who is said to be together. Samples flicker, so it follows the marginals, with hysteresis."""

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.window import Window, other
from streamact.core.arrays import Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record


@kernel
def find_groups(w: Window, new_tick: bool) -> Ints:
    """Return, for each row, the lowest row that it is said to be with."""
    group = np.arange(w.chain.rows)
    ring = group.copy()  # leads from each person to the next of their group, and round
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        pair.published = pair.published and _is_current(w, pair) and pair.p > w.model.part_below
        if pair.published:
            _join(group, ring, pair)
    for index in range(w.chain.pairs if new_tick else 0):
        pair = w.pairs[index]
        if pair.p > w.model.join_above and not pair.published and _is_current(w, pair):
            pair.published = _groups_agree(w, group, ring, pair)
            if pair.published:
                _join(group, ring, pair)
    for row in range(w.chain.rows):
        group[row] = group[group[row]]
    return group


@step
def _is_current(w: Window, pair: Record) -> bool:
    return pair.span & 1 == 1 and min(w.people[pair.a].slot, w.people[pair.b].slot) != NOBODY


@step
def _join(group: Ints, ring: Ints, pair: Record) -> None:
    if root_of(group, pair.a) != root_of(group, pair.b):
        unite(group, pair.a, pair.b)
        ring[pair.a], ring[pair.b] = ring[pair.b], ring[pair.a]


@step
def _groups_agree(w: Window, group: Ints, ring: Ints, pair: Record) -> bool:
    """One pair cannot join two groups: all pairs between them count, and more must be surer."""
    theirs = root_of(group, pair.b)
    if root_of(group, pair.a) == theirs:
        return True
    row, ours, total = pair.a, 0, 0.0
    while not ours or row != pair.a:
        person = w.people[row]
        for k in range(person.degree):
            link = w.pairs[person.links[k]]
            if link.span & 1 and root_of(group, other(link, row)) == theirs:
                total += link.p
        row, ours = ring[row], ours + 1
    row, pairs = ring[pair.b], ours
    while row != pair.b:
        row, pairs = ring[row], pairs + ours
    return total / pairs > w.model.join_above + w.model.join_margin * (1 - 1 / pairs)
