"""What is now said of one person, in the form that leaves compiled code."""

from math import exp, floor, log

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.ticks import between, edges, inner_edges, lowest
from streamact.activity.window import LENGTH, NOBODY, Record, Window, record
from streamact.core.arrays import Floats
from streamact.core.jit import step

VERDICT = record(
    ("i8", "row", "slot", "band", "party", "state", "hosts", "is_guest"),
    ("f8", "x", "y", "p_gait", "p_activity", "p_company"),  # means over the person's band
    ("f8", "born", "p_approach", "eta", "goal_x", "goal_y"),
    # The ticks at which the chain's tree bears out their gait, activity and company. `was_` marks
    # those for the state that was said before, and `regrouped` is the age of their company.
    ("i8", "gait", "activity", "was_gait", "was_activity", "company", "regrouped"),
)
BAND_SUMS = 6


@step
def pronounce(w: Window, person: Record, verdict: Record, band_sums: Floats) -> None:
    """Fill in the verdict, remember it as said, and add it to its band's sums."""
    now = verdict.state
    verdict.slot, verdict.born = person.slot, w.chain.epoch + person.born
    verdict.hosts = now != NOBODY and w.model.hosts[now] == 1
    verdict.is_guest, verdict.eta = (
        person.said_host != NOBODY,
        person.arrival - w.chain.tick * TICK_SECONDS,
    )
    verdict.goal_x, verdict.goal_y = _rounded(person.goal_x), _rounded(person.goal_y)
    verdict.p_approach = _rounded(person.p_guest)
    verdict.was_gait, verdict.was_activity, _, _ = _support(w.model, person, person.said_state)
    verdict.gait, verdict.activity, p_gait, p_activity = _support(w.model, person, now)
    if verdict.hosts:  # whether or not the chain still takes it for a pause
        p_activity = p_gait
    verdict.company, changes = 0, between(LENGTH, LENGTH + 1)
    for k in range(person.degree):
        pair = w.pairs[person.links[k]]
        verdict.company |= pair.together
        changes |= edges(pair.together) & inner_edges(pair.span)
    verdict.regrouped = lowest(changes)
    for k, value in enumerate((1.0, person.x, person.y, p_gait, p_activity, verdict.p_company)):
        band_sums[k] += value

    person.said_band, person.said_state = verdict.band, now
    person.said_party = NOBODY if person.slot == NOBODY else verdict.party
    person.said_x, person.said_y = person.x, person.y
    person.said_arrival = person.arrival
    person.said_p_state = person.p_state[max(now, 0)]
    person.said_p_company, person.said_p_guest = verdict.p_company, person.p_guest


@step
def speak_for_band(model: Record, verdict: Record, band_sums: Floats) -> None:
    size = band_sums[0]
    verdict.x, verdict.y = _rounded(band_sums[1] / size), _rounded(band_sums[2] / size)
    verdict.p_gait = _calibrated(model.state_calibration, band_sums[3] / size)
    verdict.p_activity = _calibrated(model.state_calibration, band_sums[4] / size)
    verdict.p_company = _calibrated(model.group_calibration, band_sums[5] / size)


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
