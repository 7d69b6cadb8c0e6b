"""All of a frame's work on identities, in one call from Python."""

from math import inf

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import kernel
from streamact.core.compiled.records import Record
from streamact.tracking.identity.cutting import cut, end_unseen
from streamact.tracking.identity.line_fit import AXES
from streamact.tracking.identity.linking import any_is_due, expire, link
from streamact.tracking.identity.overlaps import count_overlaps
from streamact.tracking.identity.tracklets import ROUGH_SHARE, State

SLACK = 20.0  # times a rough feed's usual wild step is still no reason to drop a row

# The parts of a `State`, with its two records in arrays of one, which reach a kernel far sooner.
type Arrays = tuple[Record, Ints, Record, Record, Record]


@kernel
def advance(
    arrays: Arrays,
    times: tuple[float, float, float],
    tracks: Record,
    leapt: Ints,
    slots: Ints,
    xy: Floats,
    boxes: Floats,
    noise: Floats,
    shown_as: Ints,
    changes: Ints,
    gone: Ints,
) -> tuple[int, int, int, float]:
    """Cut, link and expire. `times` has the frame's, the period, and the least wait for anyone.

    `noise` is raised to the jitter that the feed has shown.
    Returns how many rows `changes` and `gone` have received, how many tracklets are in use, and
    the metres by which the feed's positions are known to leap.
    """
    s = State(arrays[0], arrays[1], arrays[2], arrays[3][0], arrays[4][0])
    feed, changed, ended = s.feed, 0, 0
    feed.t, feed.period, least_wait = times
    overlaps, at = count_overlaps(boxes), np.zeros(AXES)
    cut(s, least_wait, tracks, slots, xy, boxes, overlaps, at, noise, shown_as)
    undecided, ends = end_unseen(s, least_wait)
    if any_is_due(s, undecided):
        changed, ended = link(s, undecided, ends, least_wait, changes, gone)
    for serial in leapt:
        for index in range(len(s.tracklets) * feed.fixed_ids):  # A tag is in one place at a time.
            if s.tracklets[index].track == serial:
                s.tracklets[index].expires = -inf
    ended = expire(s, ends, gone, ended)
    return changed, ended, feed.used, SLACK * feed.wild_error * (feed.wild_share > ROUGH_SHARE)
