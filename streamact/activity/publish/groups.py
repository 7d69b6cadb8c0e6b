"""Who is said to be together. Samples flicker, so it follows the marginals, with hysteresis."""

import numpy as np

from streamact.activity.evidence.dbscan import root_of, unite
from streamact.activity.window import NOBODY, Record, Window, other
from streamact.core.arrays import Ints
from streamact.core.jit import kernel, step


@kernel
def find_bands(w: Window, new_tick: bool) -> Ints:
    """Return, for each row, the lowest row that it is said to be with."""
    band = np.arange(w.chain.rows)
    ring = band.copy()  # leads from each person to the next of their band, and round
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        pair.said = pair.said and _is_current(w, pair) and pair.p > w.model.part_below
        if pair.said:
            _join(band, ring, pair)
    for index in range(w.chain.pairs if new_tick else 0):
        pair = w.pairs[index]
        if pair.p > w.model.join_above and not pair.said and _is_current(w, pair):
            pair.said = _bands_agree(w, band, ring, pair)
            if pair.said:
                _join(band, ring, pair)
    for row in range(w.chain.rows):
        band[row] = band[band[row]]
    return band


@step
def _is_current(w: Window, pair: Record) -> bool:
    return pair.span & 1 == 1 and min(w.people[pair.a].slot, w.people[pair.b].slot) != NOBODY


@step
def _join(band: Ints, ring: Ints, pair: Record) -> None:
    if root_of(band, pair.a) != root_of(band, pair.b):
        unite(band, pair.a, pair.b)
        ring[pair.a], ring[pair.b] = ring[pair.b], ring[pair.a]


@step
def _bands_agree(w: Window, band: Ints, ring: Ints, pair: Record) -> bool:
    """One pair cannot join two bands: all pairs between them count, and more must be surer."""
    theirs = root_of(band, pair.b)
    if root_of(band, pair.a) == theirs:
        return True
    row, ours, total = pair.a, 0, 0.0
    while not ours or row != pair.a:
        person = w.people[row]
        for k in range(person.degree):
            link = w.pairs[person.links[k]]
            if link.span & 1 and root_of(band, other(link, row)) == theirs:
                total += link.p
        row, ours = ring[row], ours + 1
    row, pairs = ring[pair.b], ours
    while row != pair.b:
        row, pairs = ring[row], pairs + ours
    return total / pairs > w.model.join_above + w.model.join_margin * (1 - 1 / pairs)
