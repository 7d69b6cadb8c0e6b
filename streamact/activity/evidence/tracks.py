"""Keeps the tracks in step with who is who, and runs the paper's two detectors at each tick."""

import numpy as np

from streamact.activity.evidence.dbscan import RADIUS, VELOCITY_SECONDS, dbscan
from streamact.activity.evidence.gait import PRIOR, credible_speed, filter_gait
from streamact.activity.evidence.motion import UNSEEN_AFTER, has_velocity, is_vehicle
from streamact.core.arrays import Ints
from streamact.core.jit import kernel, step
from streamact.core.records import NOBODY, Record


@kernel
def run_detectors(tracks: Record, model: Record, t: float) -> None:
    """Advance each gait filter, and cluster everyone who is seen (Brau et al., section 4.1)."""
    points, slots, n = np.empty((len(tracks), 4)), np.empty(len(tracks), np.int64), 0
    for slot in range(len(tracks)):
        track = tracks[slot]
        motion, track.cluster = track.motion, NOBODY
        if not track.live or is_vehicle(motion):
            continue
        if track.classified == track.born:
            for gait in range(len(PRIOR)):
                track.belief[gait] = PRIOR[gait]
        if has_velocity(motion) and motion.t > track.classified:
            speed = credible_speed(model, motion)
            filter_gait(model, track.belief, speed, motion.t - track.classified)
            track.classified = motion.t
        if t - motion.t < UNSEEN_AFTER and not track.aside:
            points[n, 0], points[n, 1], slots[n] = motion.x, motion.y, slot
            points[n, 2] = motion.smooth_vx * VELOCITY_SECONDS
            points[n, 3] = motion.smooth_vy * VELOCITY_SECONDS
            n += 1
    clusters = dbscan(points[:n], RADIUS)
    for k in range(n):
        tracks[slots[k]].cluster = clusters[k]


@kernel
def end_tracks(tracks: Record, observed: Record, slots: Ints, rows: Ints) -> bool:
    """Note each one's row in `rows`. Returns whether none is left."""
    for k in range(len(slots)):
        track = tracks[slots[k]]
        rows[k] = track.row if track.live else NOBODY
        release(track, observed)
        track.live = False
    for track in tracks:  # noqa: SIM110
        if track.live:
            return False
    return True


@step
def release(track: Record, observed: Record) -> None:
    """Take a track out of the window, as if it had left."""
    if track.live and track.row != NOBODY:
        observed[track.row].slot, track.row = NOBODY, NOBODY


def hand_over(tracks: Record, handovers: Ints, t: float) -> None:
    """Give each slot the motion of the track that has turned out to be theirs."""
    sources, targets = handovers[tracks["live"][handovers[:, 0]]].T
    motion = tracks["motion"][sources]
    new = targets[~tracks["live"][targets]]
    fresh = {"live": True, "aside": False, "row": NOBODY, "wanted_until": -1.0}
    for name, value in (fresh | {"born": t, "classified": t}).items():
        tracks[name][new] = value
    tracks["motion"][targets] = motion
