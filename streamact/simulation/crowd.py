"""A busy campus: squares side by side, crossed in all directions by ever-new people."""

from math import ceil, inf, pi, sqrt

import numpy as np

from streamact.simulation.geometry import anywhere, turned
from streamact.simulation.script import Person, Script

PEOPLE_PER_SQUARE = 40
RADIUS = 9.0
HEADINGS = 12
PRIVACY = 3.0  # metres that strangers leave between the places where they stand


def stage(script: Script, people: int, seconds: float) -> None:
    """Keep about `people` in view: whenever a party leaves, another of its size comes in."""
    rng, count = script.rng, ceil(people / PEOPLE_PER_SQUARE)
    places = (divmod(number, ceil(sqrt(count))) for number in range(count))
    squares = [Square(script, 2 * RADIUS * complex(column, row)) for row, column in places]
    seated = 0
    while seated < people:
        size = min(int(rng.choice([1, 2, 3, 4], p=[0.7, 0.2, 0.07, 0.03])), people - seated)
        square = squares[seated * count // people]
        t = -rng.uniform(5, 30)
        while t < seconds:
            if size == 1:
                t = square.linger(t) if rng.random() < 0.04 else square.cross(size, t)
            else:
                t = square.meet(size, t) if rng.random() < 0.14 else square.cross(size, t)
        seated += size


class Square:
    """Each kind of visit starts at `t`, and returns when its people have left."""

    def __init__(self, script: Script, centre: complex) -> None:
        self._script, self._rng, self._centre = script, script.rng, centre
        self._spots: list[tuple[float, complex]] = []  # when each was made for, and where it is

    def cross(self, size: int, t: float) -> float:
        """Walk, or rarely run, to the far side. The route is the heading, as on a clock face."""
        people = self._come_in(size, t)
        goal = self._centre + RADIUS * turned(self._rng, self._centre - people[0].point, 1.3)
        hour = round(np.angle(1j / (goal - people[0].point)) / (2 * pi) * HEADINGS) % HEADINGS
        for person in people:
            person.route = f"heading-{hour or HEADINGS}"
        runs = size == 1 and self._rng.random() < 0.03
        return self._script.go(people, goal, t, gait="RUN" if runs else "WALK")

    def linger(self, t: float) -> float:
        people = self._come_in(1, t)
        t = self._script.go(people, self._free_spot(t), t) + self._rng.uniform(15, 40)
        return self._script.go(people, self._gate(), t)

    def meet(self, size: int, t: float) -> float:
        """Two parties come in, stand and talk, and leave together or apart."""
        script, rng = self._script, self._rng
        meeting = script.meeting(self._free_spot(t), size)
        first = int(rng.integers(1, size))
        parties = [self._come_in(part, t) for part in (first, size - first)]
        t = max(script.join(party, meeting, t) for party in parties) + rng.uniform(15, 45)
        if rng.random() < 0.5:
            parties = [[*meeting.ring]]
        return max(script.go(party, self._gate(), t) for party in parties)

    def _gate(self) -> complex:
        return self._centre + anywhere(self._rng, RADIUS, RADIUS)

    def _come_in(self, size: int, t: float) -> list[Person]:
        gate = self._gate()
        return self._script.enter(t, gate, size, self._centre - gate)

    def _free_spot(self, t: float) -> complex:
        taken = [spot for when, spot in self._spots if abs(when - t) < 50]

        def room(spot: complex) -> float:
            return min(min((abs(spot - other) for other in taken), default=inf), PRIVACY)

        spot = max(
            (self._centre + anywhere(self._rng, 1, RADIUS - 2.5) for _ in range(12)), key=room
        )
        self._spots.append((t, spot))
        return spot
