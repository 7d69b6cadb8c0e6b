"""Where the sampler spends its proposals: on what the detectors doubt about the tree."""

import numpy as np

from streamact.activity.evidence.tables import Evidence
from streamact.activity.grammar import STAND
from streamact.activity.ticks import lowest
from streamact.activity.window import Window, state_at
from streamact.core.arrays import Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.compiled.spatial_hash import in_order_of

LEAST_DOUBT = 0.03
SURE_ODDS, DOUBTFUL_RANGE = 0.7, 1.5  # log odds: doubt begins at the first and is full this far on
SURE_BELIEF, UNSURE_BELIEF = 0.95, 0.75
CLUSTER_DOUBT = 0.1  # where only DBSCAN disagrees
UNLIKELY_ODDS = -2.0
MOST_COMPANY, MOST_STATE = 1.5, 0.6  # shares of the budget
# However small the budget, a gait that the detector rules out must not stand for want of proposals.
REFUTED_BELOW, LEAST_REMEDY = 0.1, 2.0
OVERDUE = -2.5  # Nor must a pause that lasts so long that its log probability is below this.
MOST_FORECASTS = 3.0  # a coin needs few throws


@allocating_step
def plan(w: Window, evidence: Evidence, budget: int, thorough: bool) -> tuple[Ints, Ints]:
    """Set everyone's quotas of proposals, which then hold still while the chain runs.

    A person gets about `budget` when their company or their state is in doubt. With `thorough`,
    everything is in doubt, also for those who have left. Returns the editable rows, area by area
    so that neighbours are in the processor's cache, and where each area's begin and end.
    """
    people, observed = w.people, evidence.observed
    areas = np.full(w.chain.rows, NOBODY)
    for row in range(w.chain.rows):
        people[row].doubt = 0.0
    for index in range(w.chain.pairs):
        pair = w.pairs[index]
        if pair.a != NOBODY:
            pair.doubt = _doubt(w.model, pair, observed[pair.a], observed[pair.b], thorough)
            people[pair.a].doubt += pair.doubt
            people[pair.b].doubt += pair.doubt
    for row in range(w.chain.rows):
        if people[row].present & w.chain.editable:
            areas[row] = observed[row].area
            crowding = min(w.model.quiet_people / evidence.areas[areas[row]].people, 1.0) ** 2
            share = budget * max(crowding, w.model.least_effort)
            _set_quotas(w.model, people[row], observed[row], share, thorough)
    return in_order_of(areas, w.chain.areas)


@step
def _doubt(model: Record, pair: Record, a: Record, b: Record, thorough: bool) -> float:
    """A link is in doubt where its odds, DBSCAN or the gait detector go against the tree."""
    doubt = 1.0 * (thorough and (pair.odds > UNLIKELY_ODDS or pair.together != 0))
    if pair.span & 1:
        together = pair.together & 1 == 1
        if not (together or pair.published or doubt) and pair.odds <= model.affinity_floor:
            return LEAST_DOUBT / 30
        against = -pair.odds if together else pair.odds
        if together != pair.published:
            doubt = 1.0
        doubt = max(doubt, (against + SURE_ODDS) / DOUBTFUL_RANGE)
        doubt = max(doubt, abs(pair.p - pair.published) - model.part_below)
        if together != (a.cluster == b.cluster != NOBODY):
            doubt = max(doubt, CLUSTER_DOUBT)
        if together:
            doubt = max(doubt, abs(a.belief[STAND] - b.belief[STAND]))
        elif pair.odds > UNLIKELY_ODDS:  # a ring can overrule a pair's odds
            doubt = max(doubt, CLUSTER_DOUBT * a.belief[STAND] * b.belief[STAND])
    return min(doubt, 1.0) + LEAST_DOUBT / 4 * (pair.span & 1 or thorough) + 1e-4


@step
def _set_quotas(model: Record, person: Record, own: Record, share: float, thorough: bool) -> None:
    """Someone whom chain and detectors agree on gets almost no proposals."""
    state, refuted = 1.0 * thorough, False
    if own.seen & 1 and not thorough:
        now = state_at(person, 0)
        belief = own.belief[model.gait[now]]
        unsure = (SURE_BELIEF - min(person.p_state[now], belief)) / (SURE_BELIEF - UNSURE_BELIEF)
        state = min(max(unsure, 0.0), 1.0) * own.has_velocity + LEAST_DOUBT
        overdue = lowest(~person.doing[now]) * model.log_next[now, now] < OVERDUE
        refuted = (belief < REFUTED_BELOW or overdue) and share > 0
    heading = person.approaching or person.log_approach > UNLIKELY_ODDS
    person.company_quota = share * min(person.doubt / 2, MOST_COMPANY)
    person.state_quota = max(share * state * MOST_STATE, LEAST_REMEDY * refuted)
    person.forecast_quota = min(share / 4, MOST_FORECASTS) * (heading and person.target != NOBODY)
