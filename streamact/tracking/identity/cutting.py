"""Cuts the tracker's tracks into tracklets, wherever its id may have passed to someone else."""

from math import sqrt

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import allocating_step, inlined, step
from streamact.core.compiled.records import NOBODY, Record
from streamact.tracking.ground.noise import WOBBLE_DOWN
from streamact.tracking.identity.exits import is_at_edge, wait_for
from streamact.tracking.identity.line_fit import slope, velocity
from streamact.tracking.identity.linking import inherit
from streamact.tracking.identity.tracklets import (
    ACTIVE,
    ENDED,
    LEAST_RIDGE,
    UNUSED,
    State,
    begin,
    extend,
)

PERSON_HEIGHT = 1.7  # metres
SHORTEST_SECONDS = 0.8  # An overlap cuts no younger tracklet, which would show too little.
SAMPLED_AFTER = 0.8  # seconds; a younger tracklet has shown too little of its velocity
SAMPLES_PER_FRAME, FIRST_SAMPLES, SAMPLE_MEMORY = 4, 10, 4000
RMS_PER_MEAN = 1.25  # for a Gaussian's absolute values, whose mean is robust to a few wild ones


@step
def cut(
    s: State,
    least_wait: float,
    tracks: Record,
    slots: Ints,
    xy: Floats,
    boxes: Floats,
    overlaps: Ints,
    at: Floats,
    noise: Floats,
    shown_as: Ints,
) -> None:
    """Extend or begin a tracklet for each row, and raise its `noise` to the jitter shown so far.

    `slots` has each row's place in `tracks`, and `at` is room to work in. `shown_as` receives each
    row's person so far, or NOBODY if its tracklet has just begun.
    """
    feed, unused, between_samples = s.feed, 0, len(slots) // SAMPLES_PER_FRAME + 1
    sampled = feed.frames % between_samples
    for row, track in enumerate(slots):
        scale, crowding = _locate(s, xy, boxes, row, at), overlaps[row] if len(boxes) else 0
        tracklet = s.tracklets[s.current[track]]
        resumes = tracklet.status != UNUSED and tracklet.track == tracks[track].serial
        goes_on = resumes and tracklet.status == ACTIVE and feed.t - tracklet.t <= least_wait
        if goes_on and crowding != tracklet.overlaps:  # Ids are mixed up where boxes overlap.
            goes_on = feed.t - tracklet.began < SHORTEST_SECONDS
        if not (goes_on and extend(s, tracklet, at, scale)):
            error = tracklet.error if resumes else max(2 * feed.noise[0] ** 2, feed.step_error**2)
            flutter = tracklet.flutter if resumes else error
            before = s.current[track] if resumes else NOBODY
            feed.gaps += resumes and tracklet.status == ENDED
            while s.tracklets[unused].status != UNUSED:
                unused += 1
            s.current[track], tracklet = unused, s.tracklets[unused]
            feed.used += 1
            begin(s, tracklet, at, scale)
            tracklet.track, tracklet.is_person = tracks[track].serial, tracks[track].is_person
            tracklet.before, tracklet.error, tracklet.flutter = before, error, flutter
            for axis in range(feed.axes):
                tracklet.first_guess[axis] = velocity(s.tracklets[before].recent, axis) * resumes
            tracklet.began_at_edge = is_at_edge(s, at[0], scale)
        tracklet.x, tracklet.y, tracklet.row = xy[row, 0], xy[row, 1], row
        tracklet.overlaps, shown_as[row] = crowding, tracklet.shown_as
        if row == sampled:
            sampled += between_samples
            _sample(s, tracklet, at)
        _add_jitter(feed, tracklet, noise[row])
    feed.frames += 1


@allocating_step
def end_unseen(s: State, least_wait: float) -> tuple[Ints, Ints]:
    """End the tracklets that had no row. Returns the undecided ones, and all that have ended."""
    undecided, ends = np.empty(s.feed.used, np.int64), np.empty(s.feed.used, np.int64)
    starts = stops = 0
    for index, tracklet in enumerate(s.tracklets):
        if tracklet.status == ACTIVE and tracklet.t < s.feed.t:
            tracklet.status = ENDED
            inherit(s, tracklet)
            wait_for(s, tracklet, least_wait)
        if tracklet.status != UNUSED and not tracklet.settled:
            undecided[starts], starts = index, starts + 1
        if tracklet.status == ENDED:
            ends[stops], stops = index, stops + 1
    s.feed.restarted = False
    return undecided[:starts], ends[:stops]


@inlined
def _add_jitter(feed: Record, tracklet: Record, noise: Floats) -> None:
    if feed.axes == 2:  # A step's error is that of two positions, on two axes.
        shown = max(feed.noise[0] ** 2, tracklet.error / 4)
        noise[0] = noise[2] = min(shown, tracklet.flutter)  # A sharp turn is no jitter.
        return
    of_feet = (feed.noise[1] ** 2 + feed.noise[2] ** 2 / 4) / PERSON_HEIGHT**2
    for k in range(3):
        noise[k] *= max(of_feet / WOBBLE_DOWN**2, 1.0)


@inlined
def _locate(s: State, xy: Floats, boxes: Floats, row: int, at: Floats) -> float:
    """Write a row's position on each axis to `at`, and return its scale."""
    if not len(boxes):
        at[0], at[1] = xy[row, 0], xy[row, 1]
        return 1.0
    at[0], at[1] = (boxes[row, 0] + boxes[row, 2]) / 2, (boxes[row, 1] + boxes[row, 3]) / 2
    at[2], at[3] = boxes[row, 3] - boxes[row, 1], boxes[row, 2] - boxes[row, 0]
    s.feed.left, s.feed.right = min(s.feed.left, at[0]), max(s.feed.right, at[0])
    return PERSON_HEIGHT / at[2]


@step
def _sample(s: State, tracklet: Record, at: Floats) -> None:
    """Learn how noisy the feed is, and how fast things move in it."""
    feed, fit = s.feed, tracklet.recent
    if tracklet.t - tracklet.began < SAMPLED_AFTER or not tracklet.is_person:
        return
    feed.samples += 1
    gain = 1 / min(feed.samples + FIRST_SAMPLES, SAMPLE_MEMORY)
    for axis in range(feed.axes):
        velocity = slope(fit, axis, LEAST_RIDGE)
        miss = at[axis] - fit.at[axis] - velocity * (feed.t - fit.t)
        feed.noise[axis] += gain * (RMS_PER_MEAN * abs(miss) * tracklet.scale - feed.noise[axis])
        feed.speed[axis] += gain * (
            RMS_PER_MEAN * abs(velocity) * tracklet.scale - feed.speed[axis]
        )
    if feed.axes == 2:  # On the ground no direction is special.
        feed.noise[0] = feed.noise[1] = sqrt((feed.noise[0] ** 2 + feed.noise[1] ** 2) / 2)
        feed.speed[0] = feed.speed[1] = sqrt((feed.speed[0] ** 2 + feed.speed[1] ** 2) / 2)
