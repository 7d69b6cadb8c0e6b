"""What runs on every frame: a motion filter for each track, then the two detectors."""

import numpy as np

from streamact.activity.evidence.dbscan import RADIUS, VELOCITY_SECONDS, carry_identities, dbscan
from streamact.activity.evidence.gait import PRIOR, filter_gait
from streamact.activity.grammar import TICK_SECONDS
from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.jit import kernel, step
from streamact.core.limits import FASTEST_CROWD, SLOWEST_MOVING
from streamact.core.records import NOBODY, Record
from streamact.core.spatial_hash import length

POSITION_VARIANCE = 0.1**2  # of a tick's worth of frames
FIRST_VELOCITY_VARIANCE = 2.0**2
VELOCITY_KNOWN_AFTER = 0.15  # seconds
SPRINT = 12.0  # metres a second: whatever keeps up more for a second is no person
# Where most who come are faster than people, those at a running pace are slow vehicles, or pixels.
JOG = 2.5
LEAD_FOR_TRAFFIC, LONGEST_LEAD = 8, 20  # tracks


@kernel
def detect(
    tracks: Record,
    model: Record,
    chain: Record,
    t: float,
    slots: Ints,
    xy: Floats,
    is_person: Bools,
    unused_cluster: int,
) -> int:
    """Take in a frame, and return how many people it shows."""
    points = np.empty((len(slots), 4))
    who, before = np.empty(len(slots), np.int64), np.empty(len(slots), np.int64)
    n = 0
    for k in range(len(slots)):
        if not is_person[slots[k]]:
            continue
        track = tracks[slots[k]]
        if not track.live:
            _begin(track, t, xy[k, 0], xy[k, 1])
        elif is_vehicle(track):
            continue
        elif t > track.t:
            seconds = t - track.t
            _filter_motion(model, track, t, xy[k, 0], xy[k, 1])
            speed = length(track.vx, track.vy)
            if t - seconds < track.born + 0.5 <= t and speed > SLOWEST_MOVING:
                vote = 1 if speed > FASTEST_CROWD else -1
                chain.vehicle_lead = min(max(chain.vehicle_lead + vote, 0), LONGEST_LEAD)
            fastest = JOG if chain.vehicle_lead >= LEAD_FOR_TRAFFIC else SPRINT
            track.racing = track.racing + seconds if speed > fastest else 0.0
            if has_velocity(track):
                filter_gait(model, track.belief, speed, seconds)
        points[n, 0], points[n, 1] = track.x, track.y
        points[n, 2], points[n, 3] = (
            track.smooth_vx * VELOCITY_SECONDS,
            track.smooth_vy * VELOCITY_SECONDS,
        )
        who[n], before[n] = slots[k], track.cluster
        n += 1
    clusters = carry_identities(dbscan(points[:n], RADIUS), before[:n], unused_cluster)
    for k in range(n):
        tracks[who[k]].cluster = clusters[k]
    return n


@kernel
def end_tracks(tracks: Record, people: Record, slots: Ints, rows: Ints) -> bool:
    """Note each one's row in `rows`. Returns whether none is left."""
    for k in range(len(slots)):
        track = tracks[slots[k]]
        rows[k] = track.row if track.live else NOBODY
        release(track, people)
        track.live = False
    for track in tracks:  # noqa: SIM110
        if track.live:
            return False
    return True


@step
def release(track: Record, people: Record) -> None:
    """Take a track out of the window, as if it had left."""
    if track.live and track.row != NOBODY:
        people[track.row].slot, track.row = NOBODY, NOBODY


@step
def has_velocity(track: Record) -> bool:
    return track.t - track.born >= VELOCITY_KNOWN_AFTER and not track.racing


@step
def is_vehicle(track: Record) -> bool:
    return track.racing >= 1.0


@step
def _begin(track: Record, t: float, x: float, y: float) -> None:
    track.live, track.born, track.t, track.racing = True, t, t, 0.0
    track.x, track.y, track.vx, track.vy = x, y, 0.0, 0.0
    track.smooth_vx = track.smooth_vy = 0.0
    track.var_x, track.cov_xv, track.var_v = POSITION_VARIANCE, 0.0, FIRST_VELOCITY_VARIANCE
    track.cluster = track.row = NOBODY
    track.aside, track.wanted_until = False, -1.0
    for gait in range(3):
        track.belief[gait] = PRIOR[gait]


@step
def _filter_motion(model: Record, track: Record, t: float, x: float, y: float) -> None:
    """A constant-velocity Kalman step.

    Tracker noise is correlated between close frames, so a frame is trusted in proportion to its
    duration. The filter then responds alike at every frame rate.
    """
    dt = t - track.t
    drift = model.agility * POSITION_VARIANCE * TICK_SECONDS * dt
    var_x = track.var_x + dt * (2 * track.cov_xv + dt * (track.var_v + drift / 3))
    cov_xv = track.cov_xv + dt * (track.var_v + drift / 2)
    scale = 1 / (var_x + POSITION_VARIANCE * max(TICK_SECONDS / dt, 1.0))
    gain_x, gain_v = var_x * scale, cov_xv * scale
    miss_x, miss_y = x - track.x - track.vx * dt, y - track.y - track.vy * dt
    track.t = t
    track.x, track.y = x - (1 - gain_x) * miss_x, y - (1 - gain_x) * miss_y
    track.vx += gain_v * miss_x
    track.vy += gain_v * miss_y
    track.var_x, track.cov_xv = var_x * (1 - gain_x), cov_xv * (1 - gain_x)
    track.var_v += drift - gain_v * cov_xv
    # Gaits need a quick velocity. Two people's difference needs a calmer one.
    weight = min(dt / min(dt / 2 + model.smoothing_seconds, t - track.born), 1.0)
    track.smooth_vx += weight * (track.vx - track.smooth_vx)
    track.smooth_vy += weight * (track.vy - track.smooth_vy)
