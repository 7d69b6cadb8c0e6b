"""Views: what one camera makes of one person. A scene's people are sets of views that agree.

Cameras disagree by a few tenths of a metre, and by much the same wherever people stand near one
another. So each camera learns its offset in each square of ground, from the people whom it shares.
"""

from math import floor, inf, log, log1p
from typing import NamedTuple

import numpy as np

from streamact.core.arrays import Bools, Floats, Ints
from streamact.core.compiled.jit import kernel, step
from streamact.core.compiled.records import NOBODY, Record, record
from streamact.core.compiled.spatial_hash import Grid, bucket, empty_grid, insert
from streamact.tracking.identity.assignment import assign
from streamact.tracking.identity.line_fit import LINE_FIT, add_point, velocity

MEMORY_SECONDS = 0.6  # of a view's motion
SQUARE_METRES, SQUARES = 4.0, 4096
OFFSET_PRIOR, OFFSET_MEMORY = 10.0, 200.0  # comparisons
APART = 0.2  # metres between two cameras' views of one person, as a standard deviation
UNKNOWN_OFFSET = 0.2  # more metres, until the offset is learned
APART_SPEED = 0.15  # m/s, the same for their velocities
SWERVE = 0.3  # m/s by which a view is off as it ages
MATCH = 4.0  # the log odds that two views in perfect agreement show one person
HOLD = 1.5  # log odds in favour of leaving a view with its person
ALONE = 1.5  # the score of a view's own person, whom no other camera sees
KEPT = 100.0  # a score that nothing outbids
PART_BELOW, LEAST_SCORE = -8.0, 0.1  # A view stays with its person above these log odds.
REACH = 6.0  # metres that someone hidden may have gone
SEARCH_METRES, CHOICES, SCANNED_PER_CELL = 2.0, 5, 48

VIEW = record(
    ("i4", "person", "camera"),  # `person` is NOBODY until it is matched
    ("?", "live", "visible", "is_person"),  # `visible` in its camera's last frame
    ("f8", "t", "arrived"),  # its camera's time at its last row, and the scene's
    ("f8", "held"),  # the seconds for which it has shown its person without a break
    ("f8", "lasts"),  # the seconds for which it counts as seen, until its camera's next frame
    (("f8", 2), "at"),  # metres, less its camera's offset
    (("f8", 3), "noise"),
    (LINE_FIT, "recent"),
)
OFFSET = record(("i8", "key"), (("f8", 2), "by"), ("f8", "weight"))
# A person's position, velocity and their variances, as sums of views weighted by precision. The
# last three are the count of visible views, the longest `held`, and the count that show no person.
X, Y, VX, VY, PRECISION, SPEED_PRECISION, VISIBLE, HELD, OBJECT = range(9)


class State(NamedTuple):
    views: Record
    offsets: Record


@kernel
def observe(
    s: State, camera: int, times: tuple[float, float, float], seen: Ints, xy: Floats, noise: Floats
) -> bool:
    """Take a camera's frame, with `times` as in VIEW. Returns whether a view has appeared."""
    t, arrived, lasts = times
    appeared = False
    for row, index in enumerate(seen):
        view, offset = s.views[index], _offset_at(s, camera, xy[row, 0], xy[row, 1])
        appeared |= not view.visible
        dt = t - view.t if view.live else inf
        view.live, view.camera = True, camera
        view.at[0], view.at[1] = xy[row, 0] - offset.by[0], xy[row, 1] - offset.by[1]
        add_point(view.recent, 2, 1 / (1 + dt / MEMORY_SECONDS), min(dt, lasts / 2), t, view.at)
        view.held = view.held + dt if view.visible else 0.0
        view.t, view.arrived, view.lasts = t, arrived, lasts
        for k in range(3):
            view.noise[k] = noise[row, k]
    for view in s.views:
        if view.camera == camera:
            view.visible = view.live and view.t == t
    return appeared


@kernel
def match(s: State, camera: int, t: float, seen: Ints, born_at: Floats, in_full: bool) -> Ints:
    """Return the person of each of a camera's views, or NOBODY for someone new.

    `born_at` has the order in which people were first seen. Of two who turn out to be one, the
    older remains. Unless `in_full`, only the views that have just appeared can change person.
    """
    # Only those in or near this camera's part of the scene need be looked at.
    matters, low, high = np.zeros(len(born_at), np.bool_), np.full(2, inf), np.full(2, -inf)
    for index in seen:
        view = s.views[index]
        if view.held and not in_full:
            continue
        if view.person != NOBODY:
            matters[view.person] = True
        for k in range(2):
            low[k], high[k] = min(low[k], view.at[k] - REACH), max(high[k], view.at[k] + REACH)
    others = np.zeros((len(born_at), OBJECT + 1))
    for view in s.views:
        is_near = low[0] < view.at[0] < high[0] and low[1] < view.at[1] < high[1]
        is_other = view.live and view.person != NOBODY and view.camera != camera
        if is_other and (is_near or matters[view.person]):
            _add_view(others[view.person], view, t)
    grid = empty_grid(len(born_at), SEARCH_METRES)
    for person, sums in enumerate(others):
        if sums[PRECISION]:
            insert(grid, person, sums[X] / sums[PRECISION], sums[Y] / sums[PRECISION])
    choices, scores = np.zeros((len(seen), CHOICES), np.int64), np.zeros((len(seen), CHOICES))
    for row, index in enumerate(seen):
        if s.views[index].held and not in_full:
            choices[row, 0], scores[row, 0] = s.views[index].person, KEPT
        else:
            _look(s, s.views[index], t, grid, others, born_at, choices[row], scores[row])
    people = assign(choices, scores, len(born_at))
    for row, index in enumerate(seen):
        if in_full and people[row] != NOBODY:
            _learn_offset(s, s.views[index], others[people[row]], t)
    return people


@kernel
def fuse(s: State, now: float, source: Ints, is_new: Bools) -> tuple[Ints, Floats, Floats]:
    """Return who is seen, where, and with what noise. `source` keeps a visible view of each.

    Someone new counts as seen even if they have vanished again, so that everyone has a first place.
    """
    sums = np.zeros((len(source), 6))
    for index, view in enumerate(s.views):
        if _is_seen(view, now) or (view.live and view.person != NOBODY and is_new[view.person]):
            own, weight = sums[view.person], 1 / (APART**2 + view.noise[0] + view.noise[2])
            for axis in range(2):
                own[axis] += weight * (view.at[axis] + velocity(view.recent, axis) * (now - view.t))
            for k in range(3):
                own[2 + k] += weight * view.noise[k]
            own[5] += weight
            named_by = s.views[source[view.person]]
            if not (named_by.person == view.person and _is_seen(named_by, now)):
                source[view.person] = index
    slots, count = np.empty(len(source), np.int64), 0
    xy, noise = np.empty((len(source), 2)), np.empty((len(source), 3))
    for person, own in enumerate(sums):
        if own[5]:
            slots[count], xy[count, 0], xy[count, 1] = person, own[0] / own[5], own[1] / own[5]
            for k in range(3):
                noise[count, k] = own[2 + k] / own[5]
            count += 1
    return slots[:count], xy[:count], noise[:count]


@step
def _is_seen(view: Record, now: float) -> bool:
    return view.visible and view.person != NOBODY and now - view.arrived <= view.lasts


@step
def _estimate(view: Record, t: float) -> tuple[float, float, float, float, float, float]:
    """Return a view's position and velocity at a time, and the variance of each."""
    fit, age = view.recent, abs(t - view.t)
    vx, vy = velocity(fit, 0), velocity(fit, 1)
    of_speed = APART_SPEED**2 / 2 + SWERVE**2 * age / 2 + 1 / (1 + fit.tt / 0.002)
    of_position = (APART**2 + view.noise[0] + view.noise[2]) / 2 + of_speed * age**2
    return fit.at[0] + vx * (t - fit.t), fit.at[1] + vy * (t - fit.t), vx, vy, of_position, of_speed


@step
def _add_view(sums: Floats, view: Record, t: float) -> None:
    x, y, vx, vy, of_position, of_speed = _estimate(view, t)
    sums[X] += x / of_position
    sums[Y] += y / of_position
    sums[VX] += vx / of_speed
    sums[VY] += vy / of_speed
    sums[PRECISION] += 1 / of_position
    sums[SPEED_PRECISION] += 1 / of_speed
    sums[VISIBLE] += view.visible
    sums[HELD] = max(sums[HELD], view.held * view.visible)
    sums[OBJECT] += not view.is_person


@step
def _look(
    s: State,
    view: Record,
    t: float,
    grid: Grid,
    others: Floats,
    born_at: Floats,
    choices: Ints,
    scores: Floats,
) -> None:
    """List the people whom a view is likeliest to show. Its person so far comes first."""
    own, alone = view.person, view.person != NOBODY and not others[view.person, VISIBLE]
    if own != NOBODY:
        odds = _log_odds(s, view, others[own], t) if others[own, PRECISION] else -inf
        # Of views that part, the one that has shown the person longest keeps them.
        keeps = alone or view.held > others[own, HELD]
        least = ALONE if keeps else LEAST_SCORE * (odds > PART_BELOW)
        choices[0], scores[0] = own, max(odds + HOLD, least)
    for around in range(9):
        person = grid.first[bucket(grid, view.at[0], view.at[1], around)]
        for _ in range(SCANNED_PER_CELL):
            if person == NOBODY:
                break
            is_older = own == NOBODY or born_at[person] < born_at[own]
            is_alike = view.is_person == (not others[person, OBJECT])
            if person != own and is_alike and (is_older or not alone):
                score, worst = _log_odds(s, view, others[person], t), 1
                for c in range(1, CHOICES):
                    worst = c if scores[c] < scores[worst] else worst
                if score > scores[worst]:
                    choices[worst], scores[worst] = person, score
            person = grid.next[person]


@step
def _log_odds(s: State, view: Record, others: Floats, t: float) -> float:
    """The log odds that a view shows the person whom other cameras see, under Student-t errors."""
    x, y, vx, vy, of_position, of_speed = _estimate(view, t)
    learned = _offset_at(s, view.camera, x, y).weight
    of_position += 1 / others[PRECISION] + UNKNOWN_OFFSET**2 * OFFSET_PRIOR / (
        OFFSET_PRIOR + learned
    )
    of_speed += 1 / others[SPEED_PRECISION]
    apart = (x - others[X] / others[PRECISION]) ** 2 + (y - others[Y] / others[PRECISION]) ** 2
    differ = (vx - others[VX] / others[SPEED_PRECISION]) ** 2
    differ += (vy - others[VY] / others[SPEED_PRECISION]) ** 2
    odds = MATCH - 5 * log1p(apart / of_position / 8) - log(of_position / APART**2)
    return odds - 3 * log1p(differ / of_speed / 4) + log1p(1 / of_speed) / 2


@step
def _learn_offset(s: State, view: Record, others: Floats, t: float) -> None:
    if others[PRECISION] < 1 / APART**2:  # No other camera has a fresh view of them.
        return
    x, y = _estimate(view, t)[:2]
    offset = _offset_at(s, view.camera, x, y)
    offset.weight = min(offset.weight + 1, OFFSET_MEMORY)
    gain = 0.5 / (offset.weight + OFFSET_PRIOR)  # The other cameras move by the other half.
    offset.by[0] += gain * (x - others[X] / others[PRECISION])
    offset.by[1] += gain * (y - others[Y] / others[PRECISION])


@step
def _offset_at(s: State, camera: int, x: float, y: float) -> Record:
    key = (floor(x / SQUARE_METRES) * 1_000_003 + floor(y / SQUARE_METRES)) * 257 + camera
    offset = s.offsets[key % SQUARES]
    if offset.key != key:  # A square that collides with another starts afresh.
        offset.key, offset.weight, offset.by[0], offset.by[1] = key, 0.0, 0.0, 0.0
    return offset
