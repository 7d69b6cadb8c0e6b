"""What is published of one person: as it is remembered, and as it leaves compiled code."""

from math import exp, floor, log

from streamact.activity.evidence.formations.records import RING
from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.ticks import between, edges, inner_edges, lowest
from streamact.activity.window import LENGTH, Window
from streamact.core.arrays import Floats
from streamact.core.jit import step
from streamact.core.records import NOBODY, Record, record

PUBLISHED = record(  # by row; a field with `next_` is what would be published now
    ("?", "is_known"),
    ("i8", "group", "meeting", "target", "state"),  # three rows and a state, or NOBODY
    ("i8", "collective", "next_collective"),  # keys, or NOBODY
    ("i8", "grace"),  # ticks for which a forecast may stand unsupported
    ("f8", "x", "y", "p_state", "p_company", "next_p_company", "p_forecast", "next_p_forecast"),
    ("f8", "arrival", "next_arrival"),  # seconds on the window's clock
)
SUMMARY = record(
    ("i8", "row", "slot", "group", "meeting", "collective", "state", "gathers", "is_approaching"),
    ("f8", "x", "y", "p_gait", "p_activity", "p_company"),  # means over the person's group
    ("f8", "born", "p_approach", "eta", "goal_x", "goal_y"),
    # The ticks at which the chain's tree bears out their gait, activity and company. `was_` marks
    # those for the state that was published before, and `regrouped` is the age of their company.
    ("i8", "gait", "activity", "was_gait", "was_activity", "company", "regrouped"),
)
GROUP_SUMS = 6


@step
def forget(old: Record) -> None:
    old.is_known = True
    old.group = old.meeting = old.target = old.state = old.collective = NOBODY


@step
def summarise(w: Window, evidence: Evidence, old: Record, summary: Record, sums: Floats) -> None:
    """Fill in the summary, remember it as published, and add it to its group's sums."""
    person, own, now = w.people[summary.row], evidence.observed[summary.row], summary.state
    approach, formed = evidence.approaches[summary.row], evidence.formed[summary.row]
    summary.slot, summary.born = own.slot, w.chain.epoch + own.born
    summary.collective, summary.gathers = (
        old.next_collective,
        now != NOBODY and w.model.gathers[now],
    )
    summary.is_approaching, summary.p_approach = old.target != NOBODY, _rounded(old.next_p_forecast)
    summary.eta = old.next_arrival - w.chain.tick * TICK_SECONDS
    summary.goal_x, summary.goal_y = _rounded(approach.goal_x), _rounded(approach.goal_y)
    summary.was_gait, summary.was_activity, _, _ = _support(w.model, person, old.state)
    summary.gait, summary.activity, p_gait, p_activity = _support(w.model, person, now)
    if summary.gathers:  # whether or not the chain still takes it for a pause
        p_activity = p_gait
    summary.company, changes = int(formed.kind == RING), between(LENGTH, LENGTH + 1)
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        summary.company |= pair.together
        changes |= edges(pair.together) & inner_edges(pair.span)
    summary.regrouped = lowest(changes)
    for k, value in enumerate((1.0, own.x, own.y, p_gait, p_activity, old.next_p_company)):
        sums[k] += value

    old.group, old.meeting, old.state = summary.group, summary.meeting, now
    old.x, old.y, old.p_state = own.x, own.y, person.p_state[max(now, 0)]
    old.collective, old.p_company = old.next_collective, old.next_p_company
    old.arrival, old.p_forecast = old.next_arrival, old.next_p_forecast
    if own.slot == NOBODY:
        forget(old)


@step
def average_over_group(model: Record, summary: Record, group_sums: Floats) -> None:
    size = group_sums[0]
    summary.x, summary.y = _rounded(group_sums[1] / size), _rounded(group_sums[2] / size)
    summary.p_gait = _calibrated(model.state_calibration, group_sums[3] / size)
    summary.p_activity = _calibrated(model.state_calibration, group_sums[4] / size)
    summary.p_company = _calibrated(model.group_calibration, group_sums[5] / size)


@step
def _support(model: Record, person: Record, chosen: int) -> tuple[int, int, float, float]:
    """The ticks spent in a state's gait and in its activity, and the marginal of each."""
    gait = activity = 0
    p_gait = p_activity = 0.0
    for state in range(0 if chosen == NOBODY else model.states):
        if model.gait[state] == model.gait[chosen]:
            gait, p_gait = gait | person.doing[state], p_gait + person.p_state[state]
        if model.activity[state] == model.activity[chosen]:
            activity, p_activity = (
                activity | person.doing[state],
                p_activity + person.p_state[state],
            )
    return gait, activity, p_gait, p_activity


@step
def _calibrated(platt: Floats, p: float) -> float:
    """Turn one of the chain's marginals into the chance that a labeller would agree."""
    odds = platt[0] * log((p + 0.01) / (1.01 - p)) + platt[1]
    return _rounded(1 / (1 + exp(-odds)))


@step
def _rounded(value: float) -> float:
    return floor(value * 1000 + 0.5) / 1000
