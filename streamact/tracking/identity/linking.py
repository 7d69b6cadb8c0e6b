"""Links each young tracklet to the one that it continues, and so to a person.

A link is weighed when its tracklet begins, and again as its velocity and size become known. Each
time, all undecided tracklets are assigned at once, so a better claim can displace an earlier one.
"""

from math import exp, inf

import numpy as np

from streamact.core.arrays import Ints
from streamact.core.compiled.jit import allocating_step, inlined, step
from streamact.core.compiled.records import NOBODY, Record
from streamact.core.compiled.spatial_hash import Grid, bucket, empty_grid, insert
from streamact.tracking.identity.assignment import assign
from streamact.tracking.identity.evidence import is_unbroken, log_odds
from streamact.tracking.identity.exits import learn
from streamact.tracking.identity.line_fit import add_fit, velocity
from streamact.tracking.identity.tracklets import (
    ACTIVE,
    CHOICES,
    ENDED,
    UNUSED,
    State,
    head_of,
    is_rough,
)

# The ages, in seconds, at which a tracklet's link is weighed. After the last it is settled.
LOOKS = (0.0, 0.1, 0.25, 0.5, 1.0, 1.5, 2.0)
LOOK_COUNT = len(LOOKS)
SEARCH_METRES = 4.0  # from where someone is expected
NEAR_METRES, NEAR_DEVIATIONS, STRAY_SPEED = 1.0, 6.0, 2.0  # Further off, no link is weighed.
SCANNED_PER_CELL = 48
FULL_TRUST = 20.0  # log odds; in a rough feed, nothing outweighs an unbroken id
ROUNDING = 1e-4  # seconds
# What `link` tells of each tracklet that is now a person's last, and has changed.
TRACKLET, ROW, WAS_SHOWN_AS, HEAD = range(4)


@step
def any_is_due(s: State, undecided: Ints) -> bool:
    due = False
    for index in undecided:
        due |= _is_due(s, s.tracklets[index])
    return due


@inlined
def _is_due(s: State, tracklet: Record) -> bool:
    age = s.feed.t - tracklet.began + ROUNDING
    return tracklet.looks < LOOK_COUNT and age >= LOOKS[tracklet.looks]


@allocating_step
def link(
    s: State, young: Ints, ends: Ints, least_wait: float, changes: Ints, merged: Ints
) -> tuple[int, int]:
    """Find the best links. Lists and counts the changes, and people who were someone else."""
    tracklets, count, scale = s.tracklets, len(young), 0.0
    undecided = np.empty(2 * count, np.int64)  # with room for the ends that they let go of
    for k in range(count):
        undecided[k], scale = young[k], scale + tracklets[young[k]].scale
    grid = empty_grid(len(tracklets), SEARCH_METRES * count / scale)
    _place_ends(s, ends, grid)
    choices, scores = np.empty((count, CHOICES), np.int64), np.empty((count, CHOICES))
    for k in range(count):
        start = tracklets[undecided[k]]
        if _is_due(s, start):
            _look(s, grid, start, least_wait)
        for c in range(CHOICES):
            choices[k, c] = start.choices[c]
            is_open = start.scores[c] > 0 and _may_follow(s, start, tracklets[choices[k, c]])
            scores[k, c] = start.scores[c] if is_open else 0.0
    won = assign(choices, scores, len(tracklets))

    merges, touched = 0, count
    for k in range(count):
        start = tracklets[undecided[k]]
        if start.previous != won[k] and start.previous != NOBODY:
            abandoned = tracklets[start.previous]
            abandoned.next, abandoned.shown_as = NOBODY, NOBODY
            undecided[touched] = start.previous  # It may be its person's last again.
            touched += abandoned.settled
    for k in range(count):
        start = tracklets[undecided[k]]
        start.previous = won[k]
        if won[k] != NOBODY:
            tracklets[won[k]].next = undecided[k]
            merged[merges] = start.person
            merges, start.person = merges + (start.person != NOBODY), NOBODY
    for k in range(count):
        if tracklets[undecided[k]].status != UNUSED and tracklets[undecided[k]].looks == LOOK_COUNT:
            _settle(s, undecided[k])

    changed = 0
    for index in undecided[:touched]:
        last = tracklets[index]
        if last.status != UNUSED and last.next == NOBODY:
            head = head_of(tracklets, index)
            person = tracklets[head].person
            if person != last.shown_as or (person == NOBODY and last.status == ACTIVE):
                changes[changed, TRACKLET], changes[changed, HEAD] = index, head
                changes[changed, ROW] = last.row if last.status == ACTIVE else NOBODY
                changes[changed, WAS_SHOWN_AS] = last.shown_as
                changed += 1
    return changed, merges


@step
def expire(s: State, ends: Ints, gone: Ints, count: int) -> int:
    """Give up on those who have been waited for long enough. Adds them to `count` in `gone`."""
    for index in ends:
        end = s.tracklets[index]
        if end.status == ENDED and end.settled and end.next == NOBODY and s.feed.t > end.expires:
            learn(s, end, False)
            end.status, gone[count] = UNUSED, end.person
            s.feed.used -= 1
            count += end.person != NOBODY
    return count


@step
def inherit(s: State, tracklet: Record) -> None:
    """Add the motion of the tracklet before, since a short one shows little of its own."""
    if tracklet.previous != NOBODY and not tracklet.inherited:
        fade = exp((tracklet.began - tracklet.t - s.feed.period) / s.parameters.memory_seconds)
        add_fit(tracklet.recent, s.feed.axes, s.tracklets[tracklet.previous].recent, fade)
        tracklet.inherited = True


@step
def _place_ends(s: State, ends: Ints, grid: Grid) -> None:
    """Put each ended tracklet where its person would be by now."""
    for index in ends[: 0 if s.feed.fixed_ids else len(ends)]:
        fit = s.tracklets[index].recent
        ahead = s.feed.t - fit.t
        x, y = fit.at[0] + velocity(fit, 0) * ahead, fit.at[1] + velocity(fit, 1) * ahead
        insert(grid, index, x, y)


@step
def _look(s: State, grid: Grid, start: Record, least_wait: float) -> None:
    """List the tracklets that one is likeliest to continue."""
    while _is_due(s, start):
        start.looks += 1
    for c in range(CHOICES):
        start.choices[c], start.scores[c] = 0, -inf
    if start.before != NOBODY:
        _offer(s, start, start.before, least_wait)
    for around in range(9):
        index = grid.first[bucket(grid, start.smoothed[0], start.smoothed[1], around)]
        for _ in range(SCANNED_PER_CELL):
            if index == NOBODY:
                break
            # On the ground, only the latest piece of its own track is offered, lest a glitch
            # between two pieces become a person.
            if index != start.before and (
                s.feed.axes > 2 or s.tracklets[index].track != start.track
            ):
                _offer(s, start, index, least_wait)
            index = grid.next[index]


@step
def _may_follow(s: State, start: Record, end: Record) -> bool:
    if end.status != ENDED or end.is_person != start.is_person or end.began >= start.began:
        return False
    # A tracker may start someone's new track shortly before it drops their old one.
    return end.t < start.t and end.t - s.parameters.longest_overlap < start.began <= end.expires


@step
def _is_far(s: State, start: Record, end: Record) -> bool:
    """A quick look, which saves weighing most of the links in a crowd."""
    gap = start.began - end.t
    x = start.first_at[0] - end.smoothed[0] - velocity(end.recent, 0) * gap
    y = start.first_at[1] - end.smoothed[1] - velocity(end.recent, 1) * gap
    reach = NEAR_METRES + STRAY_SPEED * abs(gap) + NEAR_DEVIATIONS * s.feed.noise[0]
    return (x * x + y * y) * end.scale**2 > reach**2


@step
def _offer(s: State, start: Record, index: int, least_wait: float) -> None:
    end = s.tracklets[index]
    if not _may_follow(s, start, end) or (start.track != end.track and _is_far(s, start, end)):
        return
    score = log_odds(s, start, end)
    if start.track == end.track:
        trusted = s.feed.fixed_ids or (s.feed.axes == 2 and start.began - end.t <= least_wait)
        if trusted or is_unbroken(s, start, end):  # Only a better link can then break the id.
            score = max(score, FULL_TRUST if is_rough(s.feed) else s.parameters.least_trust)
    worst = 0
    for c in range(CHOICES):
        if start.scores[c] < start.scores[worst]:
            worst = c
    if score > start.scores[worst]:
        start.choices[worst], start.scores[worst] = index, score


@step
def _settle(s: State, index: int) -> None:
    """Make a tracklet its person's head, and let those before it go."""
    tracklets, feed = s.tracklets, s.feed
    start = tracklets[index]
    inherit(s, start)
    start.settled, start.person = True, tracklets[head_of(tracklets, index)].person
    if start.previous == NOBODY:
        feed.split += start.before != NOBODY
    while start.previous != NOBODY:
        end = tracklets[start.previous]
        if not is_unbroken(s, start, end):
            learn(s, end, True)
        if start.track != end.track:
            feed.duplicate += start.began <= end.t
            feed.swap += start.began > end.t and start.before != NOBODY
            feed.join += start.began > end.t and start.before == NOBODY
        start.previous, end.status, start = NOBODY, UNUSED, end
        feed.used -= 1
