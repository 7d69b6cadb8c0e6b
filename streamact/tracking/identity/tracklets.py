"""Tracklets: the pieces of a track within which the tracker is trusted to follow one person.

A point is followed on the ground. A box is followed in the picture, by its centre, height and
width, since its depth on the ground is far noisier. `scale` turns either into metres.
"""

from math import sqrt
from typing import NamedTuple

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import inlined, step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.tracking.identity.line_fit import AXES, LINE_FIT, STEADY_RIDGE, add_point

UNUSED, ACTIVE, ENDED = range(3)
REPAIRS = ("join", "swap", "duplicate", "split")
CHOICES = 6  # the likeliest predecessors that are kept for an undecided tracklet
ERROR_GAIN = 0.05  # A tracklet's usual error is that of its last twenty steps or so.
# A step is wild if it is off by so many times the feed's mean, and by so many metres. Swapped ids
# make a few in a thousand so. More show a tracker whose positions leap by themselves.
WILD, LEAST_WILD, ROUGH_SHARE = 3.0, 0.3, 0.01
# Where the tracker is seen to lose people and find them again, more is worth the risk of mending.
GAPS_SEEN, ROUGH_SHARE_WITH_GAPS = 3, 0.025
FIRST_STEPS = 200  # A feed is credited with so many tame steps.
STEP_MEMORY = 20_000
UNCUT_STEPS = 30  # Until it has taken so many, nobody knows what a jump is in this feed.
LEAST_RIDGE = 1e-4  # s³; enough that a single point has no slope

TRACKLET = record(
    ("i1", "status"),
    ("?", "settled"),  # Its link can no longer change.
    ("?", "is_person"),
    ("?", "inherited"),  # `recent` includes the tracklet that it continues.
    ("i4", "before"),  # the one before it on the tracker's own track
    ("i4", "previous", "next"),  # the tracklets that it is linked with
    ("i4", "person"),  # whose slot it holds, if it has no previous one
    ("i4", "shown_as"),  # the slot under which it was last reported
    ("i4", "looks"),  # how often its link has been weighed
    ("i4", "overlaps"),  # the other boxes that cover much of its own
    ("i4", "row"),  # in the last frame that had it
    ("i8", "track"),  # the serial number of the tracker's track that it is a piece of
    ("f8", "began", "t", "expires"),  # seconds since the feed's first frame
    ("f8", "x", "y"),  # its last position on the ground
    ("f8", "scale"),  # metres for each unit of position
    ("f8", "error"),  # the mean square of how far off its steps are predicted, in m²
    ("f4", "miss_x", "miss_y"),  # of its last step
    ("f8", "flutter"),  # the mean square of their change, which a smooth curve hardly adds to
    (("f8", AXES), "first_at", "smoothed"),  # its first position, and an estimate of its last
    (("f8", AXES), "first_guess"),  # of its velocity: that of the tracklet before it
    (LINE_FIT, "recent", "first"),  # of its latest seconds and of its first
    ("f8", "log_return"),  # once ended, the log odds that its person comes back, at most 0
    ("?", "began_at_edge", "ended_at_edge"),  # of the picture
    (("i4", CHOICES), "choices"),
    (("f4", CHOICES), "scores"),
)

FEED = record(
    ("f8", "t", "period"),  # seconds since the first frame, and between frames
    ("i8", "axes", "frames", "used", "samples"),  # counts, the last two of tracklets and of errors
    (("f8", AXES), "noise", "speed"),  # a position's usual error, and usual speed, on each axis
    ("f8", "steps", "step_error"),  # how many steps were seen, and how far off they were, in metres
    ("f8", "wild_share", "wild_error"),  # the same of the wild ones
    ("i8", "gaps"),  # after which the same id came back
    ("f8", "left", "right"),  # the furthest that a box's centre has been
    ("f8", "returns", "exits"),  # of late, those who were lost and came back, or did not
    ("i8", *REPAIRS),  # counts
    ("?", "fixed_ids", "restarted"),
)


class State(NamedTuple):
    tracklets: Record
    current: Ints  # the latest tracklet of each of the tracker's tracks, by its slot
    squares: Record  # what `exits` has learned of each square of ground
    feed: Record
    parameters: Record


@step
def begin(s: State, tracklet: Record, at: Floats, scale: float) -> None:
    tracklet.status, tracklet.looks = ACTIVE, 0
    tracklet.settled = tracklet.inherited = False
    tracklet.previous = tracklet.next = tracklet.person = tracklet.shown_as = NOBODY
    tracklet.began = tracklet.t = s.feed.t
    tracklet.scale, tracklet.miss_x, tracklet.miss_y = scale, 0.0, 0.0
    add_point(tracklet.recent, s.feed.axes, 0.0, s.feed.period, s.feed.t, at)
    add_point(tracklet.first, s.feed.axes, 0.0, s.feed.period, s.feed.t, at)
    for axis in range(s.feed.axes):
        tracklet.first_at[axis] = tracklet.smoothed[axis] = at[axis]


@inlined
def extend(s: State, tracklet: Record, at: Floats, scale: float) -> bool:
    """Move a tracklet on to its next row. At a jump, return False and change only its `error`."""
    p, t = s.parameters, s.feed.t
    dt = t - tracklet.t
    misses = _misses(tracklet, at, dt)
    # A height has two ends to wobble.
    squared = (misses[0] ** 2 + misses[1] ** 2 + (misses[2] / 2) ** 2) * scale**2
    if tracklet.t > tracklet.began or tracklet.before != NOBODY:  # It has a velocity to go by.
        _note_step(s.feed, squared)
        limit = max(p.jump**2 * tracklet.error, p.least_jump**2)
        tracklet.error += ERROR_GAIN * (min(squared, limit) - tracklet.error)
        if squared > limit and not is_rough(s.feed) and s.feed.steps > UNCUT_STEPS:
            return False
    change = (misses[0] - tracklet.miss_x) ** 2 + (misses[1] - tracklet.miss_y) ** 2
    tracklet.flutter += ERROR_GAIN * (change - tracklet.flutter)
    tracklet.miss_x, tracklet.miss_y = misses[0], misses[1]
    lag = 1 - dt / max(min(p.smoothing_seconds, t - tracklet.began), dt)
    for axis in range(3):
        tracklet.smoothed[axis] = at[axis] - lag * misses[axis]
    add_point(tracklet.recent, AXES, p.memory_seconds / (p.memory_seconds + dt), dt, t, at)
    if not tracklet.settled:
        # Its first second says most of how it began, since people also stop and start.
        add_point(tracklet.first, AXES, 1.0, dt / (1 + (t - tracklet.began) ** 2), t, at)
    tracklet.t, tracklet.scale = t, scale
    return True


@step
def is_rough(feed: Record) -> bool:
    """Whether a feed of points jumps so often that a jump says nothing of who is who."""
    limit = ROUGH_SHARE_WITH_GAPS if feed.gaps >= GAPS_SEEN else ROUGH_SHARE
    return feed.axes == 2 and feed.wild_share > limit


@inlined
def _note_step(feed: Record, squared: float) -> None:
    feed.steps += 1
    error, gain = sqrt(squared), 1 / min(feed.steps, STEP_MEMORY)
    wild = error > max(WILD * feed.step_error, LEAST_WILD)
    feed.step_error += gain * (error - feed.step_error)
    feed.wild_share += (wild - feed.wild_share) / min(feed.steps + FIRST_STEPS, STEP_MEMORY)
    feed.wild_error += wild * ERROR_GAIN * (error - feed.wild_error)


@inlined
def _misses(tracklet: Record, at: Floats, dt: float) -> tuple[float, float, float]:
    """How far a row is from where it was expected, on the first three axes."""
    fit, ridge = tracklet.recent, LEAST_RIDGE if tracklet.before == NOBODY else STEADY_RIDGE
    guess, last, ahead = tracklet.first_guess, tracklet.smoothed, dt / (fit.tt + ridge)
    return (
        at[0] - last[0] - (fit.t_at[0] + guess[0] * ridge) * ahead,
        at[1] - last[1] - (fit.t_at[1] + guess[1] * ridge) * ahead,
        at[2] - last[2] - (fit.t_at[2] + guess[2] * ridge) * ahead,
    )


@step
def head_of(tracklets: Record, index: int) -> int:
    """Follow links back to the tracklet that holds the person's slot."""
    while tracklets[index].previous != NOBODY:
        index = tracklets[index].previous
    return index
