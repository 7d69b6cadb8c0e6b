"""A constant-velocity Kalman filter for each track. It is all that runs on every frame."""

from math import sqrt

from streamact.activity.grammar import TICK_SECONDS
from streamact.config.grammar import GAITS
from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.compiled.spatial_hash import length
from streamact.core.limits import FASTEST_CROWD, SLOWEST_MOVING

POSITION_VARIANCE = 0.1**2  # m², of a tick's worth of frames from the best of trackers
FIRST_VELOCITY_VARIANCE = 2.0**2
VELOCITY_KNOWN_AFTER, SETTLED_AFTER = 0.15, 0.5  # seconds
UNSEEN_AFTER = 0.75 * TICK_SECONDS
# A miss of more than these together is the tracker's jump to someone else, and no movement.
JUMP_METRES, JUMP_DEVIATIONS, JUMP_SPEED = 0.6, 4.0, 2.5
SPRINT, VEHICLE_SECONDS = 12.0, 1.0  # m/s; whatever keeps up more for so long is no person
JOG = 2.5  # m/s; the same limit where most tracks are vehicles, so that a slow car is no runner
LEAD_FOR_TRAFFIC, LONGEST_LEAD = 8, 20  # tracks

# What a handover passes from one slot to another.
MOTION = record(
    ("f8", "t", "began"),  # seconds since the epoch: the last frame and the first
    ("f8", "x", "y", "vx", "vy"),
    ("f8", "smooth_vx", "smooth_vy"),  # gaits need a quick velocity, and pairs a steady one
    (("f8", 2), "var_x", "cov_xv", "var_v"),  # along the error's long axis, and across it
    ("f8", "speeding"),  # seconds spent above the speed limit
    ("f8", "error"),  # metres: the standard deviation of a position along the long axis
    ("f8", "excess_error"),  # the part of that beyond the error across it, as a box's depth has
    ("f8", "axis_x", "axis_y"),
)
TRACK = record(  # by slot
    (MOTION, "motion"),
    ("?", "live", "aside"),  # aside: not to be followed, under overload
    ("i8", "row", "cluster"),
    ("f8", "born", "classified", "wanted_until"),  # seconds since the epoch
    (("f8", len(GAITS)), "belief"),
)
FEED = record(
    ("f8", "agility", "smoothing_seconds", "noise_gain"),  # the model's numbers
    ("i8", "vehicle_lead"),  # by how many the tracks too fast for people have lately led the others
)


@kernel
def track_motion(
    tracks: Record, feeds: Record, t: float, slots: Ints, xy: Floats, noise: Floats, human: Bools
) -> tuple[int, int]:
    """Take in a frame, and return how many people it shows, and how many of them are new."""
    feed, seen, new = feeds[0], 0, 0
    for k in range(len(slots)):
        track = tracks[slots[k]]
        motion = track.motion
        if not human[slots[k]] or (track.live and is_vehicle(motion)):
            continue
        seen += 1
        across = _note_error(motion, noise[k, 0], noise[k, 1], noise[k, 2])
        if not track.live:
            new += 1
            begin(track, t)
            _start_filter(feed, motion, t, xy[k, 0], xy[k, 1], across)
        elif t > motion.t:
            seconds = t - motion.t
            _filter(feed, motion, t, xy[k, 0], xy[k, 1], across)
            _check_speed(feed, motion, seconds)
    return seen, new


@step
def begin(track: Record, t: float) -> None:
    track.live, track.born, track.classified = True, t, t
    track.cluster = track.row = NOBODY
    track.aside, track.wanted_until = False, -1.0


@step
def has_velocity(motion: Record) -> bool:
    return motion.t - motion.began >= VELOCITY_KNOWN_AFTER and not motion.speeding


@step
def is_vehicle(motion: Record) -> bool:
    return motion.speeding >= VEHICLE_SECONDS


@step
def _note_error(motion: Record, xx: float, xy: float, yy: float) -> float:
    """Find the long axis of a position's error, and return the variance across it."""
    if xy == 0 and xx == yy:
        motion.error, motion.excess_error, motion.axis_x, motion.axis_y = sqrt(xx), 0.0, 1.0, 0.0
        return xx
    half = length((xx - yy) / 2, xy)
    along = (xx + yy) / 2 + half
    x, y = (along - yy, xy) if xx > yy else (xy, along - xx)
    motion.error, motion.axis_x, motion.axis_y = sqrt(along), x / length(x, y), y / length(x, y)
    motion.excess_error = sqrt(2 * half)
    return along - 2 * half


@step
def _variance(feed: Record, motion: Record, axis: int, across: float) -> float:
    return max(POSITION_VARIANCE, feed.noise_gain * (across if axis else motion.error**2))


@step
def _start_filter(
    feed: Record, motion: Record, t: float, x: float, y: float, across: float
) -> None:
    motion.began, motion.t, motion.x, motion.y = t, t, x, y
    motion.vx = motion.vy = motion.smooth_vx = motion.smooth_vy = motion.speeding = 0.0
    for axis in range(2):
        motion.var_x[axis], motion.cov_xv[axis] = _variance(feed, motion, axis, across), 0.0
        motion.var_v[axis] = FIRST_VELOCITY_VARIANCE


@step
def _filter(feed: Record, motion: Record, t: float, x: float, y: float, across: float) -> None:
    """Do one Kalman step along each axis of the error.

    Tracker noise is correlated between close frames, so a frame is trusted in proportion to its
    duration. The filter then responds alike at every frame rate.
    """
    dt, settled = t - motion.t, motion.t - motion.began > SETTLED_AFTER
    motion.t, motion.x, motion.y = t, motion.x + motion.vx * dt, motion.y + motion.vy * dt
    miss_x, miss_y = x - motion.x, y - motion.y
    jump = JUMP_METRES + JUMP_DEVIATIONS * motion.error + JUMP_SPEED * dt
    if settled and miss_x**2 + miss_y**2 > jump**2 and dt < 2 * TICK_SECONDS:
        motion.x, motion.y = x, y
        return

    drift = feed.agility * POSITION_VARIANCE * TICK_SECONDS * dt
    frames = max(TICK_SECONDS / dt, 1.0)
    ux, uy = motion.axis_x, motion.axis_y
    for axis in range(2):
        var_v = motion.var_v[axis]
        var_x = motion.var_x[axis] + dt * (2 * motion.cov_xv[axis] + dt * (var_v + drift / 3))
        cov_xv = motion.cov_xv[axis] + dt * (var_v + drift / 2)
        scale = 1 / (var_x + frames * _variance(feed, motion, axis, across))
        gain_x, gain_v, miss = var_x * scale, cov_xv * scale, miss_x * ux + miss_y * uy
        motion.x, motion.y = motion.x + gain_x * miss * ux, motion.y + gain_x * miss * uy
        motion.vx, motion.vy = motion.vx + gain_v * miss * ux, motion.vy + gain_v * miss * uy
        motion.var_x[axis], motion.cov_xv[axis] = var_x * (1 - gain_x), cov_xv * (1 - gain_x)
        motion.var_v[axis] = var_v + drift - gain_v * cov_xv
        ux, uy = -uy, ux
    weight = min(dt / min(dt / 2 + feed.smoothing_seconds, t - motion.began), 1.0)
    motion.smooth_vx += weight * (motion.vx - motion.smooth_vx)
    motion.smooth_vy += weight * (motion.vy - motion.smooth_vy)


@step
def _check_speed(feed: Record, motion: Record, seconds: float) -> None:
    squared = motion.vx**2 + motion.vy**2
    if (
        motion.t - seconds < motion.began + SETTLED_AFTER <= motion.t
        and squared > SLOWEST_MOVING**2
    ):
        vote = 1 if squared > FASTEST_CROWD**2 else -1
        feed.vehicle_lead = min(max(feed.vehicle_lead + vote, 0), LONGEST_LEAD)
    limit = JOG if feed.vehicle_lead >= LEAD_FOR_TRAFFIC else SPRINT
    motion.speeding = motion.speeding + seconds if squared > limit**2 else 0.0
