"""Moves the window on by one tick, and extends the tree over it for the sampler to start from."""

from math import sqrt

from streamact.activity.evidence.affinity import weigh_pair
from streamact.activity.evidence.approach import weigh_approaches
from streamact.activity.evidence.base_rates import learn_jitter, learn_traffic, locate
from streamact.activity.evidence.detectors import has_velocity, is_vehicle, release
from streamact.activity.evidence.gait import speed_evidence
from streamact.activity.evidence.neighbours import relink
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.inference.edits import adopt_states, conclude, fill_side, set_sides
from streamact.activity.inference.likelihood import measure_pair, measure_person
from streamact.activity.window import (
    ALL,
    LENGTH,
    MAX_STATES,
    Window,
    add_evidence,
    other,
    start_sums,
)
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record
from streamact.core.spatial_hash import length

UNSEEN_AFTER = 0.75 * TICK_SECONDS
FIRST_JITTER = 0.08  # (m/s)²; a track's first velocities are rough whatever the tracker
GLITCH = 1.5  # metres a second gained in one tick; a Gaussian would read more as running


@kernel
def slide(w: Window, tracks: Record, areas: Record, t: float) -> None:
    """Add the tick at time `t`. Everyone carries on as they were; detectors seed the newcomers."""
    people, chain = w.people, w.chain
    for track in tracks:
        if is_vehicle(track):
            release(track, people)
    _age(w)
    for slot in range(len(tracks)):
        if tracks[slot].live and not (tracks[slot].aside or is_vehicle(tracks[slot])):
            if tracks[slot].row == NOBODY:
                _admit(w, tracks[slot], slot)
            person = people[tracks[slot].row]
            _observe(w, person, tracks[slot], t)
            locate(areas, chain, person)
            _weigh_speed(w, person, areas[person.area])
    relink(w)
    for row in range(chain.rows):
        if people[row].present & 1:
            learn_traffic(areas[people[row].area], people[row])
    for index in range(chain.pairs):
        if w.pairs[index].span & 1:
            measure_pair(w, w.pairs[index])
            weigh_pair(w, areas, w.pairs[index])
    weigh_approaches(w, areas)
    for row in range(chain.rows):
        if people[row].present == 1:
            _seed_company(w, row)
    for row in range(chain.rows):
        if people[row].approaching and people[row].target == NOBODY:
            _call_off(w, row)


@step
def _aged(ticks: int, stays: bool) -> int:
    return (ticks << 1 | ticks & stays) & ALL


@step
def _age(w: Window) -> None:
    chain = w.chain
    chain.tick += 1
    chain.free_row = chain.free_pair = 0
    for row in range(chain.rows):
        person = w.people[row]
        stays = person.slot != NOBODY
        person.present = _aged(person.present, stays)
        person.seen, person.measured = _aged(person.seen, False), _aged(person.measured, False)
        for state in range(w.model.states):
            person.doing[state] = _aged(person.doing[state], stays)
        person.approaching &= stays
    for index in range(chain.pairs):
        pair = w.pairs[index]
        if pair.a != NOBODY:
            stays = w.people[pair.a].present & w.people[pair.b].present & 1 == 1
            pair.span, pair.together = _aged(pair.span, stays), _aged(pair.together, stays)


@step
def _admit(w: Window, track: Record, slot: int) -> None:
    chain, model = w.chain, w.model
    while (
        chain.free_row < chain.rows
        and w.people[chain.free_row].present | w.people[chain.free_row].degree
    ):
        chain.free_row += 1
    chain.rows = max(chain.rows, chain.free_row + 1)
    track.row = chain.free_row

    person = w.people[track.row]
    person.slot, person.born, person.present = slot, track.born, 1
    person.arrival_tick = -LENGTH
    person.was_there = chain.tick == 1
    person.area = person.trial_target = person.cluster = NOBODY
    person.published_group = person.published_meeting = person.published_state = (
        person.published_target
    ) = NOBODY
    person.pace = person.course = person.p_approach = 0.0
    start_sums(w, person)
    for state in range(MAX_STATES):
        person.p_state[state] = 0.0
    seed = 0
    for state in range(model.states):
        lead = track.belief[model.gait[state]] - track.belief[model.gait[seed]]
        if lead > 0 or (lead == 0 and model.log_start[state] > model.log_start[seed]):
            seed = state
    person.doing[seed] = 1


@step
def _observe(w: Window, person: Record, track: Record, t: float) -> None:
    """Read a track at the tick's time. A hidden one coasts, and gives no evidence."""
    seen = t - track.t < UNSEEN_AFTER
    x, y = track.x + track.vx * (t - track.t), track.y + track.vy * (t - track.t)
    person.last_step[0], person.last_step[1] = person.step[0], person.step[1]
    person.step[0], person.step[1] = (x - person.x) / TICK_SECONDS, (y - person.y) / TICK_SECONDS
    person.x, person.y, person.vx, person.vy = x, y, track.vx, track.vy
    person.smooth_vx, person.smooth_vy, person.has_velocity = (
        track.smooth_vx,
        track.smooth_vy,
        has_velocity(track),
    )
    person.cluster = track.cluster
    person.seen |= seen
    change_x, change_y = person.step[0] - person.last_step[0], person.step[1] - person.last_step[1]
    person.shake = -change_x * person.last_change[0] - change_y * person.last_change[1]
    person.last_change[0], person.last_change[1] = change_x, change_y
    person.measured |= person.seen & 0b111 == 0b111 and length(change_x, change_y) < GLITCH
    for gait in range(3):
        person.belief[gait] = track.belief[gait]
    measure_person(w, person)


@step
def _weigh_speed(w: Window, person: Record, area: Record) -> None:
    """As much speed as the tracker's jitter could account for is no evidence of moving."""
    if person.measured & 0b11 == 0b11:
        learn_jitter(area, person.shake)
    jitter = max(area.jitter, FIRST_JITTER * (person.present <= 0b111))
    squared = person.vx**2 + person.vy**2 - w.model.jitter_margin * jitter
    person.speed = sqrt(max(squared, 0.0))
    evidence = speed_evidence(w.model, person.speed)
    for gait in range(3):
        add_evidence(w, person, gait, evidence[gait] * (person.seen & 1 and person.has_velocity))


@step
def _seed_company(w: Window, row: int) -> None:
    """Put a newcomer in the group of someone in their DBSCAN cluster, if all of it suits them."""
    person, chain = w.people[row], w.chain
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        neighbour = w.people[other(pair, row)]
        fill_side(w, 0, row, 1)
        if chain.side_size[0] == 1 and neighbour.cluster == person.cluster != NOBODY:
            fill_side(w, 1, other(pair, row), 1)
            joined = set_sides(w, True)
            for edited in range(chain.edited_pairs):
                joined &= w.pairs[chain.pair_journal[edited]].odds > 0
            if joined:
                adopt_states(w)
                person.approaching = neighbour.approaching
            conclude(w, joined)


@step
def _call_off(w: Window, row: int) -> None:
    """End a group's forecast, since one of them is no longer heading for anyone."""
    fill_side(w, 0, row, 1)
    for k in range(w.chain.side_size[0]):
        w.people[w.chain.side_rows[0, k]].approaching = False
