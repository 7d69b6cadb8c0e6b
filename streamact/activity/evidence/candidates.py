"""Picks the people who fit a profile, for when the model is not to follow everyone."""

import numpy as np

from streamact.activity.evidence.dbscan import dbscan
from streamact.activity.evidence.motion import has_velocity
from streamact.activity.evidence.observed import SET_ASIDE
from streamact.activity.evidence.tracks import release
from streamact.core.arrays import AnyArray, Floats
from streamact.core.budget import ANY_GAIT
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import NOBODY, Record

# Generous, since the sampler still has the last word: people who keep in step may be far apart.
LEAST_BELIEF = 0.3
RADIUS, VELOCITY_SECONDS = 2.1, 5.0
LINGER_SECONDS = 3.0


@kernel
def mark_wanted(tracks: Record, group_sizes: AnyArray, profiles: Floats, t: float) -> None:
    """Mark everyone who fits a profile as wanted for a while.

    `group_sizes` is by row, as published, since what has been announced must not be cut short.
    """
    points, slots = np.empty((len(tracks), 4)), np.empty(len(tracks), np.int64)
    for profile in profiles:
        n = 0
        for slot, track in enumerate(tracks):
            if _fits(track, profile):
                points[n, 0], points[n, 1] = track.motion.x, track.motion.y
                points[n, 2] = track.motion.smooth_vx * VELOCITY_SECONDS
                points[n, 3] = track.motion.smooth_vy * VELOCITY_SECONDS
                slots[n] = slot
                n += 1
        company = profile[-1]
        clusters = dbscan(points[:n], RADIUS) if company > 1 else np.arange(n)
        sizes = np.zeros(n, np.int64)
        for k in range(n):
            sizes[clusters[k]] += 1
        for k in range(n):
            if max(sizes[clusters[k]], group_sizes[tracks[slots[k]].row]) >= company:
                tracks[slots[k]].wanted_until = t + LINGER_SECONDS


@step
def _fits(track: Record, profile: Floats) -> bool:
    left, bottom, right, top, gait, _ = profile
    if not (track.live and left <= track.motion.x <= right and bottom <= track.motion.y <= top):
        return False
    return has_velocity(track.motion) and (
        gait == ANY_GAIT or track.belief[int(gait)] > LEAST_BELIEF
    )


@kernel
def set_aside(tracks: Record, observed: Record, t: float, edge: float) -> tuple[int, int]:
    """Keep the unwanted whose x is past `edge` out of the window, and let all others in.

    Returns how many of those who are let in need a row, and how many are now aside.
    """
    entering = aside = 0
    for track in tracks:
        if not track.live:
            continue
        track.aside = t > track.wanted_until and track.motion.x > edge
        entering += track.row == NOBODY and not track.aside
        aside += track.aside
        if track.aside:
            release(track, observed, SET_ASIDE, track.motion.t)
    return entering, aside
