"""What is known of each person at the newest tick, read from their track."""

from math import sqrt

from streamact.activity.evidence.gait import credible_speed, speed_evidence
from streamact.activity.evidence.motion import UNSEEN_AFTER, has_velocity
from streamact.activity.grammar import STAND, TICK_SECONDS
from streamact.activity.window import INNOVATION, RING, Window, add_evidence
from streamact.config.grammar import GAITS
from streamact.core.budget import OVERLOAD
from streamact.core.compiled.jit import step
from streamact.core.compiled.records import Record, record
from streamact.core.compiled.spatial_hash import length

FIRST_JITTER = 0.08  # (m/s)²; a track's first velocities are rough whatever the tracker
GLITCH = 1.5  # metres a second gained in one tick; a Gaussian would read more as running
THREE_TICKS = 0b111
REASONS = ("left", "merged", OVERLOAD, "over", "retracted")  # for which people and events end
LEFT, MERGED, SET_ASIDE, OVER, RETRACTED = range(len(REASONS))

OBSERVED = record(  # by row
    ("f8", "x", "y", "vx", "vy", "smooth_vx", "smooth_vy"),
    ("i8", "slot", "cluster", "area"),  # the slot is NOBODY once they have left
    ("i8", "seen"),  # a set of ticks
    ("?", "has_velocity", "was_there"),  # was_there: in view when the feed began
    (("f8", len(GAITS)), "belief"),  # the gait detector's
    ("f8", "born", "age"),  # seconds since the epoch, and since then
    ("f8", "error", "speed"),  # metres, and m/s less the jitter
    (("f8", 2), "step", "last_step"),  # the last two displacements, as velocities
    (("f8", 2), "last_change"),  # of the step
    ("f8", "reversal"),  # (m/s)²: how far the newest change undid the one before
    ("f8", "last_seen"),  # once they have left: seconds since the epoch
    ("i8", "fate"),  # and one of the reasons
)


@step
def is_standing(observed: Record) -> bool:
    return observed.belief[STAND] > 0.5


@step
def observe(w: Window, person: Record, observed: Record, track: Record, t: float) -> None:
    """Read a track at the tick's time, unless it is hidden."""
    motion = track.motion
    seen = t - motion.t < UNSEEN_AFTER
    observed.seen |= seen
    observed.cluster, observed.age = track.cluster, max(t - observed.born, 0.0)
    if not seen and person.present > 1:
        return
    observed.vx, observed.vy, observed.error = motion.vx, motion.vy, motion.error
    observed.smooth_vx, observed.smooth_vy = motion.smooth_vx, motion.smooth_vy
    observed.has_velocity = has_velocity(motion)
    for gait in range(len(GAITS)):
        observed.belief[gait] = track.belief[gait]
    ahead = t - motion.t
    _move(w, person, observed, motion.x + motion.vx * ahead, motion.y + motion.vy * ahead)


@step
def predict_hidden(w: Window, everyone: Record, row: int) -> None:
    """Move a hidden person by the Gaussian process's mean, given the companions who are seen.

    They share their group's velocity. With nobody to go by, their own decays by `inertia`.
    """
    person, hidden = w.people[row], everyone[row]
    guides, vx, vy, dx, dy = 0, 0.0, 0.0, 0.0, 0.0
    for k in range(person.degree):
        guide = everyone[person.neighbours[k]]
        if w.pairs[person.links[k]].together & guide.seen & guide.seen >> 1 & 1:
            guides, vx, vy = guides + 1, vx + guide.smooth_vx, vy + guide.smooth_vy
            dx, dy = dx + guide.step[0], dy + guide.step[1]
    if guides:
        vx, vy, dx, dy = vx / guides, vy / guides, dx / guides, dy / guides
    elif not is_standing(hidden):
        dx = vx = w.model.inertia * hidden.smooth_vx
        dy = vy = w.model.inertia * hidden.smooth_vy
    hidden.vx = hidden.smooth_vx = vx
    hidden.vy = hidden.smooth_vy = vy
    _move(w, person, hidden, hidden.x + dx * TICK_SECONDS, hidden.y + dy * TICK_SECONDS)


@step
def _move(w: Window, person: Record, observed: Record, x: float, y: float) -> None:
    steps, last = observed.step, observed.last_step
    last[0], last[1] = steps[0], steps[1]
    steps[0], steps[1] = (x - observed.x) / TICK_SECONDS, (y - observed.y) / TICK_SECONDS
    observed.x, observed.y = x, y
    person.path[w.chain.tick & (RING - 1), 0], person.path[w.chain.tick & (RING - 1), 1] = x, y

    change_x, change_y = steps[0] - last[0], steps[1] - last[1]
    observed.reversal = -change_x * observed.last_change[0] - change_y * observed.last_change[1]
    observed.last_change[0], observed.last_change[1] = change_x, change_y
    innovation = 0.0
    if observed.seen & THREE_TICKS == THREE_TICKS and length(change_x, change_y) < GLITCH:
        person.measured |= 1
        for axis in range(2):
            innovation += (steps[axis] - w.model.inertia * last[axis]) ** 2
    add_evidence(w, person, INNOVATION, innovation)


@step
def weigh_speed(w: Window, person: Record, observed: Record, motion: Record, jitter: float) -> None:
    """As much speed as the tracker's jitter could account for is no evidence of moving."""
    jitter = max(jitter, FIRST_JITTER * (person.present <= THREE_TICKS))
    squared = credible_speed(w.model, motion) ** 2 - w.model.jitter_margin * jitter
    observed.speed = sqrt(max(squared, 0.0))
    evidence = speed_evidence(w.model, observed.speed)
    for gait in range(len(GAITS)):
        add_evidence(w, person, gait, evidence[gait] * (observed.seen & observed.has_velocity))
