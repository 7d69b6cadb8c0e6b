"""The sliding window and the tree over it, as flat arrays that compiled code works on.

The tree is stored as its leaves. Each person has, for each state of the grammar, the set of
ticks spent in it, and each pair of neighbours has the set of ticks spent together. A tree is
valid when, at every tick, everyone present is in exactly one state, "together" is transitive,
and people who are together are in the same state.

Evidence is stored as running sums in rings, so that any stretch of ticks costs one subtraction.
"""

from typing import Any, NamedTuple

import numpy as np

from streamact.activity.grammar import GAITS
from streamact.activity.ticks import edges
from streamact.jit import step

Record = Any  # one element of a structured array, or such an array

LENGTH = 30  # ticks in the window
ALL = (1 << LENGTH) - 1
RING = 32
MAX_STATES = 8
MAX_LINKS = 24  # neighbours to a person, which bounds both a group's size and the work per person
MAX_PLACES = 4096
MAX_EDITED = 4 * MAX_LINKS
PAIR_FEATURES = 14
APPROACH_FEATURES = 8
MOVE_KINDS = 7
NOBODY = -1


def record(*groups: tuple[Any, ...]) -> np.dtype[np.record]:
    """Build a structured type from groups of (type, names...)."""
    fields = [(name, kind) for kind, *names in groups for name in names]
    return np.dtype((np.record, np.dtype(fields, align=True)))


# By slot, updated on every frame.
TRACK = record(
    ("f8", "t", "born", "x", "y", "vx", "vy"),
    ("f8", "var_x", "cov_xv", "var_v", "racing"),
    (("f8", len(GAITS)), "belief"),
    ("i8", "cluster", "row"),
    ("?", "live"),
)

# By row, updated on every tick. A row outlives its track until its last tick leaves the window.
PERSON = record(
    ("i8", "present", "measured"),  # measured: the ticks that count in the Gaussian process
    (("i8", MAX_STATES), "doing", "saved_doing"),
    ("?", "approaching", "saved_approaching", "edited"),
    ("f8", "share", "saved_share"),  # of the log posterior
    ("f8", "appeal"),  # of all links together
    ("i8", "degree"),
    (("i4", MAX_LINKS), "links"),
    ("i8", "slot", "seen", "cluster", "place"),
    ("?", "has_velocity", "regrouped"),
    ("f8", "born", "x", "y", "vx", "vy", "crossers"),
    (("f8", len(GAITS)), "belief"),
    (("f8", 2), "step", "last_step"),  # the last two displacements, as velocities
    ("i8", "host", "trial_host", "trial_tick"),
    ("f8", "log_approach", "log_pass", "eta", "pace", "course"),
    (("f8", APPROACH_FEATURES), "features"),
    ("f8", "company_quota", "state_quota", "samples", "approach_tally", "p_approach"),
    (("f8", MAX_STATES), "state_tally", "p_state"),
    ("i8", "said_band", "said_party", "said_state", "said_host", "grace"),
    ("f8", "said_x", "said_y", "said_arrival", "said_p_state", "said_p_company", "said_p_approach"),
    (("f8", (RING, len(GAITS) + 1)), "sums"),
)
JOLT = len(GAITS)  # a person's sums: the speed evidence for each gait, then the squared jolt

PAIR = record(
    ("i8", "together", "saved_together", "span"),  # span: the ticks at which they are linked
    ("i4", "a", "b"),
    ("?", "edited", "said"),
    ("f8", "odds", "appeal", "samples", "tally", "p"),
    ("i8", "near_tick"),
    ("f8", "memory", "mean_gap", "mean_slip", "mean_clustered", "walked", "stayed"),
    ("f8", "usual_distance", "usual_weight"),
    (("f8", PAIR_FEATURES), "features"),
    (("f8", (RING, 4)), "sums"),
)
AFFINITY, JOLT_GAP, STRAIN, CARRIED = range(4)  # a pair's sums, and the odds carried into a tick

PLACE = record(
    ("f8", "x", "y", "spacing", "spacing_weight", "arrival_rate", "trials"),
    ("f8", "traffic", "traffic_weight"),
    ("i8", "tick"),
)

CHAIN = record(
    ("i8", "tick", "editable", "rows", "pairs", "places", "edited_rows", "edited_pairs"),
    ("i8", "free_row", "free_pair"),  # where the search for an unused one resumes
    ("u8", "random"),
    ("f8", "heat"),
    (("i8", MAX_EDITED), "row_journal"),
    (("i8", MAX_EDITED * MAX_LINKS), "pair_journal"),
    (("i8", 2), "side_size"),
    (("i8", (2, MAX_LINKS + 1)), "side_rows", "side_ticks"),
    (("i8", MOVE_KINDS), "proposed", "accepted"),
)


class Window(NamedTuple):
    people: Record
    pairs: Record
    chain: Record
    model: Record


@step
def total(chain: Record, owner: Record, column: int, new: int, old: int) -> float:
    """Sum a person's or a pair's evidence over the ticks between two edges."""
    sums = owner.sums
    return (
        sums[(chain.tick - new) & (RING - 1), column]
        - sums[(chain.tick - old) & (RING - 1), column]
    )


@step
def add_evidence(chain: Record, owner: Record, column: int, value: float) -> None:
    before = owner.sums[(chain.tick - 1) & (RING - 1), column]
    owner.sums[chain.tick & (RING - 1), column] = before + value


@step
def other(pair: Record, row: int) -> int:
    return pair.a + pair.b - row


@step
def link_between(w: Window, row: int, neighbour: int) -> int:
    person = w.people[row]
    for k in range(person.degree):
        if other(w.pairs[person.links[k]], row) == neighbour:
            return person.links[k]
    return NOBODY


@step
def state_at(person: Record, age: int) -> int:
    for state in range(MAX_STATES):
        if (person.doing[state] >> age) & 1:
            return state
    return NOBODY


@step
def state_edges(w: Window, person: Record) -> int:
    """The edges at which a person enters, changes state or leaves."""
    cuts = 0
    for state in range(w.model.states):
        cuts |= edges(person.doing[state])
    return cuts


@step
def leaf_edges(w: Window, person: Record) -> int:
    """The edges at which one of a person's leaves begins or ends."""
    cuts = state_edges(w, person)
    for k in range(person.degree):
        cuts |= edges(w.pairs[person.links[k]].together)
    return cuts
