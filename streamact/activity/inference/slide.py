"""Moves the window on by one tick, and extends the tree over it for the sampler to start from."""

from streamact.activity.evidence.base_rates import learn_jitter, locate
from streamact.activity.evidence.motion import is_vehicle
from streamact.activity.evidence.observed import LEFT, observe, predict_hidden, weigh_speed
from streamact.activity.evidence.tables import Evidence
from streamact.activity.evidence.tracks import release
from streamact.activity.window import ALL, MAX_STATES, Window, link_between, start_sums, state_at
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record

TWO_TICKS = 0b11


@step
def slide(w: Window, evidence: Evidence, tracks: Record, t: float) -> None:
    """Add the tick at time `t`, at which everyone carries on as they were."""
    observed = evidence.observed
    for track in tracks:
        if is_vehicle(track.motion):
            release(track, observed, LEFT, track.motion.t)
    _age(w, observed)
    for slot in range(len(tracks)):
        track = tracks[slot]
        if track.live and not (track.aside or is_vehicle(track.motion)):
            if track.row == NOBODY:
                _admit(w, observed, track, slot)
            observe(w, w.people[track.row], observed[track.row], track, t)
    for row in range(w.chain.rows):
        person, own = w.people[row], observed[row]
        if person.present & 1:
            if not own.seen & 1 and person.present > 1:
                predict_hidden(w, observed, row)
            locate(evidence.areas, w.chain, own)
            area = evidence.areas[own.area]
            person.ring_size = area.ring_size
            if person.measured & TWO_TICKS == TWO_TICKS:
                learn_jitter(area, own.reversal)
            weigh_speed(w, person, own, tracks[own.slot].motion, area.jitter)


@step
def seed(w: Window, observed: Record) -> None:
    """Let DBSCAN place the newcomers, and call off the forecasts that have lost their target."""
    for row in range(w.chain.rows):
        person = w.people[row]
        for k in range(person.degree if person.present == 1 else 0):
            neighbour = person.neighbours[k]
            if observed[row].cluster == observed[neighbour].cluster != NOBODY:
                _join_if_suited(w, row, neighbour)
    for row in range(w.chain.rows):
        person = w.people[row]
        if person.approaching and person.target == NOBODY:
            person.approaching = False
            for k in range(person.degree):
                if w.pairs[person.links[k]].together & 1:
                    w.people[person.neighbours[k]].approaching = False


@step
def _aged(ticks: int, stays: bool) -> int:
    return (ticks << 1 | ticks & stays) & ALL


@step
def _age(w: Window, observed: Record) -> None:
    chain = w.chain
    chain.tick += 1
    chain.free_row = chain.free_pair = 0
    for row in range(chain.rows):
        person, own = w.people[row], observed[row]
        stays = own.slot != NOBODY
        person.present = _aged(person.present, stays)
        own.seen, person.measured = _aged(own.seen, False), _aged(person.measured, False)
        for state in range(w.model.states):
            person.doing[state] = _aged(person.doing[state], stays)
        person.approaching &= stays
    for index in range(chain.pairs):
        pair = w.pairs[index]
        if pair.a != NOBODY:
            stays = w.people[pair.a].present & w.people[pair.b].present & 1 == 1
            pair.span, pair.together = _aged(pair.span, stays), _aged(pair.together, stays)


@step
def _admit(w: Window, observed: Record, track: Record, slot: int) -> None:
    """Give a newcomer a row, and the state that the gait detector favours."""
    chain, model = w.chain, w.model
    while (
        chain.free_row < chain.rows
        and w.people[chain.free_row].present | w.people[chain.free_row].degree
    ):
        chain.free_row += 1
    chain.rows = max(chain.rows, chain.free_row + 1)
    track.row = chain.free_row

    person, own = w.people[track.row], observed[track.row]
    own.slot, own.born, own.was_there, own.area = slot, track.born, chain.tick == 1, NOBODY
    person.present, person.p_approach = 1, 0.0
    start_sums(w, person)
    for state in range(MAX_STATES):
        person.p_state[state] = 0.0
    best = 0
    for state in range(model.states):
        lead = track.belief[model.gait[state]] - track.belief[model.gait[best]]
        if lead > 0 or (lead == 0 and model.log_start[state] > model.log_start[best]):
            best = state
    person.doing[best] = 1


@step
def _join_if_suited(w: Window, row: int, neighbour: int) -> None:
    """Put someone alone in a neighbour's group, if the odds favour each of its people."""
    person, theirs = w.people[row], w.people[neighbour]
    for k in range(person.degree):
        if w.pairs[person.links[k]].together:
            return
    for joining in (False, True):  # first check all the links, then set them
        for k in range(-1, theirs.degree):
            if k < 0 or w.pairs[theirs.links[k]].together & 1:
                member = neighbour if k < 0 else theirs.neighbours[k]
                if member != row:
                    index = link_between(w, row, member)
                    if index == NOBODY or w.pairs[index].odds <= 0:
                        return
                    w.pairs[index].together = joining
    person.doing[state_at(person, 0)] = 0
    person.doing[state_at(theirs, 0)], person.approaching = 1, theirs.approaching
