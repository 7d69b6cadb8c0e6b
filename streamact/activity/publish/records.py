"""What the steps of publishing remember, and what they hand to one another."""

from typing import NamedTuple

from streamact.core.arrays import Ints
from streamact.core.compiled.records import Record, record

# A person is in at most one event of each layer. The first four nest, outermost first.
LAYERS = 5
COLLECTIVE, GATHERING, ACTIVITY, GAIT, GROUP = range(LAYERS)
NO_EVENT = 0  # an index that is never given out
PHASES = (None, "forming", "gathered")
FORMING, GATHERED = 1, 2

PUBLISHED = record(  # by row
    ("?", "is_known"),  # if not, the rest is still to be reset for a newcomer
    (("i4", LAYERS), "events", "next_member"),  # each event's people are a linked list
    ("i4", "state", "episode"),  # and the event of their latest journey or gathering
    ("i4", "target", "grace"),  # the row that they head for, and ticks for which that may stand
    ("f8", "p_forecast", "arrival"),  # and seconds on the window's clock
)
SUMMARY = record(  # of a group at the newest tick, by its lowest row
    ("i4", "state", "size"),
    ("i4", "collective", "target"),  # the row that stands for its formation, and one it heads for
    ("f8", "x", "y", "p_gait", "p_activity", "p_company"),  # means over its people
)
CLAIM = record(  # what is to be said of some people
    ("i4", "layer", "label"),  # the label is the index of a gait, or else of a definition
    ("i4", "first", "last", "phase"),  # its part of a list of members
    ("i4", "event", "parent"),  # indexes of events
    ("f8", "since", "p", "x", "y", "eta", "wait", "density"),
)
EVENT = record(  # what was last said, by the index of an open event
    ("i4", "size", "label", "layer", "first_member"),  # a size of 0 marks a free index
    ("i4", "heir", "shared", "votes"),  # the claim that carries it on, with so many of its people
    ("i4", "parent", "phase"),
    ("?", "is_sure"),  # whether its p was enough for a rule
    ("?", "came_true"),  # a meeting that never gathers was a wrong guess
    ("f8", "p", "x", "y", "since", "until", "eta", "wait", "density"),
)
ENDING = record(("i4", "event", "reason"), ("f8", "until", "x", "y"))


class Groups(NamedTuple):
    of: Ints  # by row: the lowest row that they are with, or NOBODY once they have left
    members: Ints  # rows, group by group
    starts: Ints  # by lowest row: where a group begins among the members
    summaries: Record


class Ledger(NamedTuple):
    """All that has been published and is still open."""

    people: Record
    events: Record
