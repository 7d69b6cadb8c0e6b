"""Keeps the tracks in step with who is who, and runs the paper's two detectors at each tick."""

import numpy as np

from streamact.activity.evidence.dbscan import RADIUS, VELOCITY_SECONDS, dbscan
from streamact.activity.evidence.gait import PRIOR, credible_speed, filter_gait
from streamact.activity.evidence.motion import UNSEEN_AFTER, has_velocity, is_vehicle
from streamact.activity.evidence.observed import LEFT, MERGED
from streamact.core.arrays import Floats, Ints
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import NOBODY, Record


@kernel
def run_detectors(tracks: Record, models: Record, t: float) -> None:
    """Advance each gait filter, and cluster everyone who is seen (Brau et al., section 4.1)."""
    points, slots = np.empty((len(tracks), 4)), np.empty(len(tracks), np.int64)
    model, n = models[0], 0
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
def end_tracks(
    tracks: Record, observed: Record, slots: Ints, handovers: Ints, last_seen: Floats, epoch: float
) -> bool:
    """Returns whether none is left. Whoever hands their track over was only someone else."""
    for slot in slots:
        fate = LEFT
        for k in range(len(handovers)):
            fate = MERGED if handovers[k, 0] == slot else fate
        release(tracks[slot], observed, fate, last_seen[slot] - epoch)
        tracks[slot].live = False
    for track in tracks:  # noqa: SIM110
        if track.live:
            return False
    return True


@step
def release(track: Record, observed: Record, fate: int, last_seen: float) -> None:
    """Take a track out of the window."""
    if track.live and track.row != NOBODY:
        own, track.row = observed[track.row], NOBODY
        own.slot, own.fate, own.last_seen = NOBODY, fate, last_seen


def hand_over(tracks: Record, handovers: Ints, t: float) -> None:
    """Give each slot the motion of the track that has turned out to be theirs."""
    sources, targets = handovers[tracks["live"][handovers[:, 0]]].T
    motion = tracks["motion"][sources]
    new = targets[~tracks["live"][targets]]
    fresh = {"live": True, "aside": False, "row": NOBODY, "wanted_until": -1.0}
    for name, value in (fresh | {"born": t, "classified": t}).items():
        tracks[name][new] = value
    tracks["motion"][targets] = motion
