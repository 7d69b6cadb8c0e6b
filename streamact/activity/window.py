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
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import NOBODY, Record, record

LENGTH = 30  # ticks in the window
ALL = (1 << LENGTH) - 1
RING = 32
MAX_STATES = 8
MAX_LINKS = 24  # neighbours to a person, which bounds both a group's size and the work per person
MAX_EDITED = 4 * MAX_LINKS
MOVE_KINDS = 8
REDRAWN = 4  # ticks


# By row. A row outlives its track until its last tick leaves the window. Fields are in the order
# in which a proposal needs them, so that the first few cache lines serve most.
PERSON = record(
    # The tree, which the moves edit. Sets of ticks are bit masks, as in ticks.py.
    ("i4", "present", "degree"),
    (("i4", MAX_STATES), "doing"),
    ("?", "approaching"),
    # What the posterior reads, which only `evidence` writes.
    ("i4", "measured"),  # the ticks that count in the Gaussian process
    ("i8", "cell", "target"),  # in the sums, and the row that they head for or NOBODY
    ("f8", "log_approach", "log_pass", "ring_size"),
    (("i4", MAX_LINKS), "links", "neighbours"),
    # The sampler's own: a share of the log posterior, what an undo restores, quotas and tallies.
    ("?", "scored", "edited", "saved_approaching"),
    ("f8", "share", "proposed_share"),
    (("i4", MAX_STATES), "saved_doing"),
    ("f8", "doubt", "company_quota", "state_quota", "forecast_quota"),
    ("f4", "samples", "approach_tally", "p_approach"),
    (("f4", MAX_STATES), "state_tally", "p_state"),
    (("f8", (RING, 2)), "path"),  # metres, by tick
)
INNOVATION = len(GAITS)  # a person's sums: each gait's speed evidence, then the squared innovation

PAIR = record(
    ("i4", "together", "saved_together", "span"),  # span: the ticks at which they are linked
    ("i4", "a", "b", "cell"),
    ("i1", "unchosen"),  # ticks since either last found the other among their nearest
    ("?", "edited", "published", "came_together"),
    ("f4", "gap"),  # metres
    ("f8", "odds"),  # the log odds of their being together
    ("f4", "doubt"),  # their weight in proposals
    ("f4", "samples", "tally", "p"),
)
AFFINITY, INNOVATION_GAP, STRAIN, CARRIED = range(4)  # a pair's sums, and the odds carried in

SUMS = record((("f8", 4), "of"))

CHAIN = record(
    ("i8", "tick", "editable", "rows", "pairs", "areas", "cells", "edited_rows", "edited_pairs"),
    ("i8", "events"),  # the highest index that publishing has given out
    ("i8", "free_row", "free_pair"),  # where the search for an unused one resumes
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
def is_turn_of(w: Window, index: int) -> bool:
    """Spread work that need not be done at every tick evenly over the ticks."""
    return (w.chain.tick + index) % w.model.search_ticks == 0


@step
def position_at(w: Window, person: Record, age: int) -> tuple[float, float]:
    tick = (w.chain.tick - age) & (RING - 1)
    return person.path[tick, 0], person.path[tick, 1]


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
