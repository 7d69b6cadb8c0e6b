"""All of a frame's work on identities, in one call from Python."""

from math import inf

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import Record
from streamact.tracking.ground.noise import WOBBLE_DOWN
from streamact.tracking.identity.cutting import PERSON_HEIGHT, cut
from streamact.tracking.identity.linking import expire, link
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
    if cut(s, least_wait, tracks, slots, xy, boxes, shown_as):
        changed, ended = link(s, least_wait, changes, gone)
    for row, slot in enumerate(slots):
        _add_jitter(feed, s.tracklets[s.current[slot]], noise[row])
    for serial in leapt:
        for index in range(len(s.tracklets) * feed.fixed_ids):  # A tag is in one place at a time.
            if s.tracklets[index].track == serial:
                s.tracklets[index].expires = -inf
    ended = expire(s, gone, ended)
    return changed, ended, feed.used, SLACK * feed.wild_error * (feed.wild_share > ROUGH_SHARE)


@step
def _add_jitter(feed: Record, tracklet: Record, noise: Floats) -> None:
    if feed.axes == 2:  # A step's error is that of two positions, on two axes.
        shown = max(feed.noise[0] ** 2, tracklet.error / 4)
        noise[0] = noise[2] = min(shown, tracklet.flutter)  # A sharp turn is no jitter.
        return
    of_feet = (feed.noise[1] ** 2 + feed.noise[2] ** 2 / 4) / PERSON_HEIGHT**2
    for k in range(3):
        noise[k] *= max(of_feet / WOBBLE_DOWN**2, 1.0)
