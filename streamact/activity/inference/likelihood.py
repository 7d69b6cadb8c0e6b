"""The Gaussian process over tracks, with each group's own path integrated out.

This is the likelihood of Brau et al., equation 7, as a state-space process. Within a leaf, the
members' mean velocity decays by `inertia` at each tick, and each member is drawn towards the others
by a damped spring. To that the tracks add an innovation that the group shares and one of each
member's own, with scales that depend on the gait.

The mean and the contrasts between members are independent, and both sums of squares can be
written over people and pairs. So a leaf of any duration is scored from running sums.
"""

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.ticks import edges, has, lowest
from streamact.activity.window import (
    INNOVATION,
    INNOVATION_GAP,
    STRAIN,
    Window,
    add_evidence,
    other,
    state_at,
    total,
)
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record


@step
def measure_pair(w: Window, pair: Record, a: Record, b: Record) -> None:
    """Add the newest tick's sums of squares, from what was observed of the two."""
    model, measured = w.model, w.people[pair.a].measured & w.people[pair.b].measured
    innovation_gap = strain = 0.0
    for axis in range(2 if measured & 1 else 0):
        relative, last_relative = a.step[axis] - b.step[axis], a.last_step[axis] - b.last_step[axis]
        last_offset = (a.y - b.y if axis else a.x - b.x) - relative * TICK_SECONDS
        innovation_gap += (relative - model.inertia * last_relative) ** 2
        strain += (relative - model.damping * last_relative + model.spring * last_offset) ** 2
    add_evidence(w, pair, INNOVATION_GAP, innovation_gap)
    add_evidence(w, pair, STRAIN, strain)


@step
def log_likelihood(w: Window, row: int, company: int) -> float:
    """One person's share of the log density of all velocities in the window, given the tree.

    `company` has a bit for each of their links that is ever together.
    """
    person, model = w.people[row], w.model
    cuts = edges(person.measured)
    for state in range(model.states):
        cuts |= edges(person.doing[state])
    links = company
    while links:
        pair = w.pairs[person.links[lowest(links)]]
        links &= links - 1
        cuts |= edges(pair.together & w.people[other(pair, row)].measured)

    share = 0.0
    while cuts & (cuts - 1):
        new = lowest(cuts)
        cuts &= cuts - 1
        old = lowest(cuts)
        if not has(person.measured, new):
            continue
        size, innovation_gap, strain = 1, 0.0, 0.0
        links = company
        while links:
            pair = w.pairs[person.links[lowest(links)]]
            links &= links - 1
            if has(pair.together & w.people[other(pair, row)].measured, new):
                size += 1
                innovation_gap += total(w, pair, INNOVATION_GAP, new, old)
                strain += total(w, pair, STRAIN, new, old)
        gait = model.gait[state_at(person, new)]
        centre = total(w, person, INNOVATION, new, old) - innovation_gap / (2 * size)
        share -= (old - new) * model.log_normaliser[gait, size]
        share -= centre / (2 * model.centre_variance[gait, size])
        share -= strain / (4 * size * model.own_noise[gait] ** 2)
    return share
