"""Where the sampler spends its proposals: on what the detectors doubt about the tree."""

from streamact.activity.evidence.gait import STAND
from streamact.activity.window import Window, state_at
from streamact.core.jit import step
from streamact.core.records import NOBODY, Record

LEAST_DOUBT = 0.03
# However small the budget, a gait that the detector rules out must not stand for want of proposals.
REFUTED_BELOW, LEAST_REMEDY = 0.1, 3.5
MOST_FORECASTS = 24.0  # a coin needs few throws


@step
def weigh_link(w: Window, pair: Record, thorough: bool) -> None:
    """A link is in doubt where its odds, DBSCAN or the gait detector go against the tree."""
    doubt = 1.0 * (thorough and (pair.odds > -2 or pair.together != 0))
    if pair.span & 1:
        a, b, together = w.people[pair.a], w.people[pair.b], pair.together & 1 == 1
        against = -pair.odds if together else pair.odds
        doubt = max(doubt, (against + 0.7) / 1.5, abs(pair.p - pair.published) - 0.2)
        if together != pair.published:
            doubt = 1.0
        if together != (a.cluster == b.cluster != NOBODY):
            doubt = max(doubt, 0.1)
        if together:
            doubt = max(doubt, abs(a.belief[STAND] - b.belief[STAND]))
    pair.doubt = min(doubt, 1.0) + LEAST_DOUBT / 4


@step
def set_quotas(w: Window, person: Record, budget: int, thorough: bool) -> None:
    """Share out the proposals. Someone whom chain and detectors agree on gets almost none."""
    person.doubt = 0.0
    for k in range(person.degree):
        person.doubt += w.pairs[person.links[k]].doubt
    state, refuted = 1.0 * thorough, False
    if person.present & 1 and not thorough:
        now = state_at(person, 0)
        belief = person.belief[w.model.gait[now]]
        state = min(max((0.95 - min(person.p_state[now], belief)) * 5, 0.0), 1.0) + LEAST_DOUBT
        refuted = belief < REFUTED_BELOW and budget > 0
    share = budget * person.effort
    heading = person.target != NOBODY and (person.approaching or person.log_approach > -2.0)
    person.company_quota = share * min(person.doubt / 2, 1.5)
    person.state_quota = max(share * state * 0.6, LEAST_REMEDY * refuted)
    person.forecast_quota = min(2 * share, MOST_FORECASTS) * heading
