"""Cuts the tracker's tracks into tracklets, wherever its id may have passed to someone else."""

from math import sqrt

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import allocating_step, step
from streamact.core.compiled.records import NOBODY, Record
from streamact.tracking.identity.exits import is_at_edge, wait_for
from streamact.tracking.identity.line_fit import AXES, slope, velocity
from streamact.tracking.identity.linking import inherit, is_due
from streamact.tracking.identity.overlaps import count_overlaps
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


@allocating_step
def cut(
    s: State,
    least_wait: float,
    tracks: Record,
    slots: Ints,
    xy: Floats,
    boxes: Floats,
    shown_as: Ints,
) -> bool:
    """Extend or begin a tracklet for each row, and end the others. Returns whether any is due.

    `slots` has each row's place in `tracks`. `shown_as` receives its person so far, or NOBODY if
    its tracklet has just begun.
    """
    feed, at, due, unused = s.feed, np.zeros(AXES), False, 0
    overlaps, between_samples = count_overlaps(boxes), len(slots) // SAMPLES_PER_FRAME + 1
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
    for tracklet in s.tracklets:
        if tracklet.status == ACTIVE and tracklet.t < feed.t:
            tracklet.status = ENDED
            inherit(s, tracklet)
            wait_for(s, tracklet, least_wait)
        due |= is_due(s, tracklet)
    feed.frames, feed.restarted = feed.frames + 1, False
    return due


@step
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
