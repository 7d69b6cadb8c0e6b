"""The sliding window and the tree over it, as flat arrays that compiled code works on.

The tree is stored as its leaves. Each person has, for each state of the grammar, the set of
ticks spent in it, and each pair of neighbours has the set of ticks spent together. A tree is
valid when, at every tick, everyone present is in exactly one state, "together" is transitive,
and people who are together are in the same state.

Evidence is stored as running sums in rings, so that any stretch of ticks costs one subtraction.
"""

from typing import NamedTuple

from streamact.activity.ticks import edges
from streamact.config.grammar import GAITS
from streamact.core.jit import step
from streamact.core.records import NOBODY, Record, record

LENGTH = 30  # ticks in the window
ALL = (1 << LENGTH) - 1
RING = 32
MAX_STATES = 8
MAX_LINKS = 24  # neighbours to a person, which bounds both a group's size and the work per person
MAX_AREAS = 4096
MAX_EDITED = 4 * MAX_LINKS
PAIR_FEATURES = 14
APPROACH_FEATURES = 9
MOVE_KINDS = 8
REDRAWN = 4  # ticks


# By slot, updated on every frame.
TRACK = record(
    ("f8", "t", "born", "x", "y", "vx", "vy", "smooth_vx", "smooth_vy"),
    ("f8", "var_x", "cov_xv", "var_v", "racing"),
    (("f8", len(GAITS)), "belief"),
    ("i8", "cluster", "row"),
    ("?", "live", "aside"),  # aside: not to be followed
    ("f8", "wanted_until"),
)

# By row, updated on every tick. A row outlives its track until its last tick leaves the window.
PERSON = record(
    ("i8", "present", "measured"),  # measured: the ticks that count in the Gaussian process
    (("i8", MAX_STATES), "doing", "saved_doing"),
    ("?", "approaching", "saved_approaching", "edited"),
    ("f8", "share", "saved_share"),  # of the log posterior
    ("f8", "doubt"),  # of all links together
    ("i8", "degree", "cell"),
    (("i4", MAX_LINKS), "links", "neighbours"),
    ("i8", "slot", "seen", "cluster", "area"),
    ("?", "has_velocity", "was_there"),
    ("f8", "born", "x", "y", "vx", "vy", "smooth_vx", "smooth_vy"),
    ("f8", "crossers", "log_crossers", "log_traffic", "effort"),
    (("f8", len(GAITS)), "belief"),
    (("f8", 2), "step", "last_step"),  # the last two displacements, as velocities
    (("f8", 2), "last_change"),
    ("f8", "shake", "speed"),
    ("i8", "target", "trial_target", "trial_tick", "arrival_tick"),
    ("f8", "log_approach", "log_pass", "eta", "pace", "course", "goal_x", "goal_y"),
    ("?", "oncoming", "trial_oncoming"),
    (("f8", APPROACH_FEATURES), "features"),
    (
        "f8",
        "company_quota",
        "state_quota",
        "forecast_quota",
        "samples",
        "approach_tally",
        "p_approach",
    ),
    (("f8", MAX_STATES), "state_tally", "p_state"),
    ("i8", "published_group", "published_meeting", "published_state", "published_target", "grace"),
    (
        "f8",
        "published_x",
        "published_y",
        "published_arrival",
        "published_p_state",
        "published_p_company",
        "published_p_forecast",
    ),
    ("f8", "p_forecast", "arrival"),  # as last forecast
)
INNOVATION = len(
    GAITS
)  # a person's sums: the speed evidence for each gait, then the squared innovation

PAIR = record(
    ("i8", "together", "saved_together", "span"),  # span: the ticks at which they are linked
    ("i4", "a", "b", "cell"),
    ("?", "edited", "published"),
    ("f8", "odds", "doubt", "samples", "tally", "p"),
    ("i8", "near_tick"),
    ("f8", "memory", "mean_gap", "mean_relative", "mean_clustered", "walked", "stayed"),
    ("f8", "usual_distance", "usual_weight"),
    (("f4", PAIR_FEATURES), "features"),
)
AFFINITY, INNOVATION_GAP, STRAIN, CARRIED = range(
    4
)  # a pair's sums, and the odds carried into a tick

SUMS = record((("f8", 4), "of"))

AREA = record(
    ("f8", "x", "y", "spacing", "spacing_weight"),
    (("f8", 2), "arrival_rate", "trials"),  # at a target who stands, and at one who is oncoming
    ("f8", "traffic", "traffic_weight", "jitter", "jitter_weight"),
    ("i8", "tick", "people"),
)

CHAIN = record(
    ("i8", "tick", "editable", "rows", "pairs", "areas", "cells", "edited_rows", "edited_pairs"),
    ("i8", "free_row", "free_pair"),  # where the search for an unused one resumes
    ("i8", "vehicle_lead"),  # by how many the tracks too fast for people have lately led the others
    ("u8", "random"),
    ("f8", "temperature", "epoch"),
    (("i8", MAX_EDITED), "row_journal"),
    (("i8", MAX_EDITED * MAX_LINKS), "pair_journal"),
    (("i8", 2), "side_size"),
    (("i8", (2, MAX_LINKS + 1)), "side_rows", "side_ticks"),
    (("f8", (REDRAWN, MAX_STATES)), "evidence", "filtered"),
    (("i8", MOVE_KINDS), "proposed", "accepted"),
)


class Window(NamedTuple):
    people: Record
    pairs: Record
    sums: Record  # (RING, cells): each person and each pair has a cell
    chain: Record
    model: Record


@step
def sums_at(w: Window, owner: Record, age: int) -> Record:
    return w.sums[(w.chain.tick - age) & (RING - 1), owner.cell]


@step
def total(w: Window, owner: Record, column: int, new: int, old: int) -> float:
    """Sum a person's or a pair's evidence over the ticks between two edges."""
    return sums_at(w, owner, new).of[column] - sums_at(w, owner, old).of[column]


@step
def add_evidence(w: Window, owner: Record, column: int, value: float) -> None:
    sums_at(w, owner, 0).of[column] = sums_at(w, owner, 1).of[column] + value


@step
def start_sums(w: Window, owner: Record) -> None:
    """A record keeps its cell when it passes to someone new. Cell 0 stands for none."""
    if not owner.cell:
        w.chain.cells += 1
        owner.cell = w.chain.cells
    for column in range(4):
        sums_at(w, owner, 1).of[column] = 0.0


@step
def other(pair: Record, row: int) -> int:
    return pair.a + pair.b - row


@step
def link_between(w: Window, row: int, neighbour: int) -> int:
    person = w.people[row]
    for k in range(person.degree):
        if person.neighbours[k] == neighbour:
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
