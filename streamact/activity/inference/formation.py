"""Evidence about whole groups: people who stand make a ring, and people who walk make a rank.

No sum over pairs can say this, since a ring's radius grows with its people and its middle must be
empty. A leaf is judged as it last stood, and that counts for each of its ticks.
"""

from math import log

from streamact.activity.grammar import STAND
from streamact.activity.ticks import edges, has, lowest
from streamact.activity.window import Window, position_at, state_at, state_edges, total
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record
from streamact.core.compiled.spatial_hash import length

FREEDOM = 3.0  # of the Student-t densities, whose tails forgive one person who stands aside


@step
def log_formation(w: Window, person: Record, company: int) -> float:
    """Return one person's share. `company` has a bit for each link that is ever together."""
    score, cuts, links = 0.0, state_edges(w, person), company
    while links:
        cuts |= edges(w.pairs[person.links[lowest(links)]].together)
        links &= links - 1
    while cuts & (cuts - 1):
        new = lowest(cuts)
        cuts &= cuts - 1
        x, y = position_at(w, person, new)
        size, to_x, to_y, links = 1, 0.0, 0.0, company
        while links:
            k = lowest(links)
            links &= links - 1
            if has(w.pairs[person.links[k]].together, new):
                their_x, their_y = position_at(w, w.people[person.neighbours[k]], new)
                size, to_x, to_y = size + 1, to_x + their_x - x, to_y + their_y - y
        if size > 1:
            if w.model.gait[state_at(person, new)] == STAND:
                each_tick = _log_ring(w, person, new, size, to_x / size, to_y / size)
            else:
                each_tick = _log_rank(w, person, new, size, to_x / size, to_y / size)
            score += (lowest(cuts) - new) * each_tick
    return score


@step
def _log_student(deviations: float) -> float:
    return -(FREEDOM + 1) / 2 * log(1 + deviations**2 / FREEDOM)


@step
def _log_ring(w: Window, person: Record, age: int, size: int, to_x: float, to_y: float) -> float:
    """Score their distance to the centre, less their share of the outsiders who stand inside."""
    model, outsiders = w.model, 0
    radius, scale = (
        person.ring_size * model.ring_radii[size],
        person.ring_size * model.ring_scales[size],
    )
    x, y = position_at(w, person, age)
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        if has(pair.span & ~pair.together, age):
            outsider = w.people[person.neighbours[k]]
            their_x, their_y = position_at(w, outsider, age)
            if (their_x - x - to_x) ** 2 + (their_y - y - to_y) ** 2 < radius**2:
                outsiders += total(w, outsider, STAND, age, age + 1) > -1
    fit = _log_student((length(to_x, to_y) - radius) / scale)
    return model.ring_power * (
        fit + model.ring_gains[size] - model.outsider_cost * outsiders / size
    )


@step
def _log_rank(w: Window, person: Record, age: int, size: int, to_x: float, to_y: float) -> float:
    """Score how far they are ahead of the centre or behind it."""
    if not has(person.present, age + 1):
        return 0.0
    (x, y), (last_x, last_y) = position_at(w, person, age), position_at(w, person, age + 1)
    behind = (to_x * (x - last_x) + to_y * (y - last_y)) / (length(x - last_x, y - last_y) + 0.05)
    fit = _log_student(behind / w.model.rank_scales[size])
    return w.model.rank_power * (fit + w.model.rank_gain * (size - 1) / size)
