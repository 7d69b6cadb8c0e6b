"""A busy campus: squares side by side, crossed in all directions by ever-new people."""

from collections.abc import Callable
from math import ceil, pi, sqrt

import numpy as np

from streamact.simulation.geometry import anywhere, turned
from streamact.simulation.script import Person, Script

PEOPLE_PER_SQUARE = 40
RADIUS = 9.0
HEADINGS = 12


def stage(script: Script, people: int, seconds: float) -> None:
    """Keep about `people` in view: whenever a party leaves, another of its size comes in."""
    rng = script.rng
    columns = ceil(sqrt(people / PEOPLE_PER_SQUARE))
    squares = ceil(people / PEOPLE_PER_SQUARE)
    seated = 0
    while seated < people:
        size = min(int(rng.choice([1, 2, 3, 4], p=[0.7, 0.2, 0.07, 0.03])), people - seated)
        row, column = divmod(seated * squares // people, columns)
        centre = 2 * RADIUS * complex(column, row)
        t = -rng.uniform(5, 30)
        while t < seconds:
            t = _episode(script, size)(script, centre, size, t)
        seated += size


def _episode(script: Script, size: int) -> Callable[[Script, complex, int, float], float]:
    if script.rng.random() > (0.04 if size == 1 else 0.14):
        return _cross
    return _linger if size == 1 else _meet


def _come_in(script: Script, centre: complex, size: int, t: float) -> list[Person]:
    gate = anywhere(script.rng, RADIUS, RADIUS)
    return script.enter(t, centre + gate, size, -gate)


def _cross(script: Script, centre: complex, size: int, t: float) -> float:
    """Walk, or rarely run, to the far side. The route is the heading, as on a clock face."""
    rng = script.rng
    people = _come_in(script, centre, size, t)
    goal = centre + RADIUS * turned(rng, centre - people[0].point, 1.3)
    hour = round(np.angle(1j / (goal - people[0].point)) / (2 * pi) * HEADINGS) % HEADINGS
    for person in people:
        person.route = f"heading-{hour or HEADINGS}"
    return script.go(people, goal, t, gait="RUN" if size == 1 and rng.random() < 0.03 else "WALK")


def _linger(script: Script, centre: complex, size: int, t: float) -> float:
    rng = script.rng
    people = _come_in(script, centre, size, t)
    t = script.go(people, centre + anywhere(rng, 2, RADIUS - 3), t) + rng.uniform(15, 40)
    return script.go(people, centre + anywhere(rng, RADIUS, RADIUS), t)


def _meet(script: Script, centre: complex, size: int, t: float) -> float:
    """Two parties come in, stand and talk, and leave together or apart."""
    rng = script.rng
    meeting = script.meeting(centre + anywhere(rng, 2, RADIUS - 3), size)
    first = int(rng.integers(1, size))
    parties = [_come_in(script, centre, part, t) for part in (first, size - first)]
    t = max(script.join(party, meeting, t) for party in parties) + rng.uniform(15, 45)
    if rng.random() < 0.5:
        parties = [[*meeting.ring]]
    return max(script.go(party, centre + anywhere(rng, RADIUS, RADIUS), t) for party in parties)
