"""What is now said of one person, in the form that leaves compiled code."""

from math import exp, floor, log

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.ticks import between, edges, inner_edges, lowest
from streamact.activity.window import LENGTH, Window
from streamact.core.arrays import Floats
from streamact.core.jit import step
from streamact.core.records import NOBODY, Record, record

SUMMARY = record(
    ("i8", "row", "slot", "group", "meeting", "state", "gathers", "is_approaching"),
    ("f8", "x", "y", "p_gait", "p_activity", "p_company"),  # means over the person's group
    ("f8", "born", "p_approach", "eta", "goal_x", "goal_y"),
    # The ticks at which the chain's tree bears out their gait, activity and company. `was_` marks
    # those for the state that was said before, and `regrouped` is the age of their company.
    ("i8", "gait", "activity", "was_gait", "was_activity", "company", "regrouped"),
)
GROUP_SUMS = 6


@step
def summarise(w: Window, person: Record, summary: Record, group_sums: Floats) -> None:
    """Fill in the summary, remember it as said, and add it to its group's sums."""
    now = summary.state
    summary.slot, summary.born = person.slot, w.chain.epoch + person.born
    summary.gathers = now != NOBODY and w.model.gathers[now] == 1
    summary.is_approaching, summary.eta = (
        person.published_target != NOBODY,
        person.arrival - w.chain.tick * TICK_SECONDS,
    )
    summary.goal_x, summary.goal_y = _rounded(person.goal_x), _rounded(person.goal_y)
    summary.p_approach = _rounded(person.p_forecast)
    summary.was_gait, summary.was_activity, _, _ = _support(w.model, person, person.published_state)
    summary.gait, summary.activity, p_gait, p_activity = _support(w.model, person, now)
    if summary.gathers:  # whether or not the chain still takes it for a pause
        p_activity = p_gait
    summary.company, changes = 0, between(LENGTH, LENGTH + 1)
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        summary.company |= pair.together
        changes |= edges(pair.together) & inner_edges(pair.span)
    summary.regrouped = lowest(changes)
    for k, value in enumerate((1.0, person.x, person.y, p_gait, p_activity, summary.p_company)):
        group_sums[k] += value

    person.published_group, person.published_state = summary.group, now
    person.published_meeting = NOBODY if person.slot == NOBODY else summary.meeting
    person.published_x, person.published_y = person.x, person.y
    person.published_arrival = person.arrival
    person.published_p_state = person.p_state[max(now, 0)]
    person.published_p_company, person.published_p_forecast = summary.p_company, person.p_forecast


@step
def average_over_group(model: Record, summary: Record, group_sums: Floats) -> None:
    size = group_sums[0]
    summary.x, summary.y = _rounded(group_sums[1] / size), _rounded(group_sums[2] / size)
    summary.p_gait = _calibrated(model.state_calibration, group_sums[3] / size)
    summary.p_activity = _calibrated(model.state_calibration, group_sums[4] / size)
    summary.p_company = _calibrated(model.group_calibration, group_sums[5] / size)


@step
def _support(model: Record, person: Record, said: int) -> tuple[int, int, float, float]:
    """The ticks spent in a state's gait and in its activity, and the marginal of each."""
    gait = activity = 0
    p_gait = p_activity = 0.0
    for state in range(0 if said == NOBODY else model.states):
        if model.gait[state] == model.gait[said]:
            gait, p_gait = gait | person.doing[state], p_gait + person.p_state[state]
        if model.activity[state] == model.activity[said]:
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
