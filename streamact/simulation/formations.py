"""A scene for each formation, and scenes that look like one but are not."""

from cmath import rect
from collections import deque
from collections.abc import Collection
from itertools import count
from math import inf, pi, sqrt

import numpy as np

from streamact.simulation.geometry import anywhere, ring_radius, turned
from streamact.simulation.script import Meeting, Person, Script

QUEUE_SPACING, MOVING_UP = 0.85, 0.7  # metres, and metres a second
CRUSH_SPACING = 0.55  # metres, which is nearly four people to a square metre
FOLLOWING_METRES = 5


def queue(script: Script, people: int, seconds: float) -> None:
    """A counter at the origin serves about one party in 8 s, and as many join at the back."""
    rng = script.rng
    line = deque(script.enter(0, place * QUEUE_SPACING) for place in range(people))
    joined = dict.fromkeys((party[0] for party in line), 0.0)
    t = 0.0
    while t < seconds:
        t += rng.uniform(6, 10)
        served = line.popleft()
        for person in served:
            person.collectives.append((joined[person], t, "QUEUE"))
        script.walk(served, [-1 + 1j, -1 + 8j], t)
        move_up(script, line, 0, 1, t)
        back = len(line) * QUEUE_SPACING
        party = script.enter(t - 3, back + 9 + 3j, 1 + (rng.random() < 0.25), -1)
        joined |= dict.fromkeys(party, script.walk(party, [back + 2, back], t - 3))
        line.append(party)
    for person in (person for party in line for person in party):
        person.collectives.append((joined[person], inf, "QUEUE"))


def move_up(
    script: Script, line: Collection[list[Person]], head: complex, backwards: complex, t: float
) -> None:
    """The step forward travels back along the line."""
    for place, party in enumerate(line):
        goal = head + place * QUEUE_SPACING * backwards + anywhere(script.rng, 0, 0.1)
        script.walk(party, [goal], t + 0.8 + 3 * place / max(len(line), 8), MOVING_UP)


def crush(script: Script, people: int, seconds: float) -> None:
    """Strangers pack in before a gate at the origin, which opens for the last quarter."""
    rng, side = script.rng, int(sqrt(people)) + 2
    lattice = (
        CRUSH_SPACING * complex(column + row % 2 / 2, (row + 1) * sqrt(3) / 2)
        for row in range(side)
        for column in range(-side, side)
    )
    crowd, arrivals = [], []
    for number, spot in enumerate(sorted(lattice, key=abs)[:people]):
        t = seconds / 4 * number / people
        crowd += script.enter(t, spot + 6 * turned(rng, spot, 0.3))
        arrivals.append(script.walk(crowd[-1:], [spot + anywhere(rng, 0, 0.1)], t))
    departures = np.linspace(0.75 * seconds, seconds, people).tolist()
    begins, ends = (sorted(arrivals)[9], departures[-10]) if people >= 10 else (inf, inf)
    for person, arrival, departure in zip(crowd, arrivals, departures, strict=True):
        person.collectives.append((max(arrival, begins), min(departure, ends), "CROWD"))
        script.walk([person], [0, -6j], departure)


def follow(script: Script, seconds: float) -> None:
    """One person tails another. Far off, two strangers go the same way round one corner."""
    rng, heading = script.rng, 1 + 0j
    path = [complex(metre) for metre in range(FOLLOWING_METRES + 1)]
    leader, follower = script.enter(0, path[-1]), script.enter(0, path[0])
    t = 0.0
    while t < seconds:
        metres = int(rng.integers(6, 11))
        path += [path[-1] + heading * (metre + 1) for metre in range(metres)]
        script.walk(follower, path[-metres - FOLLOWING_METRES : -FOLLOWING_METRES], t, 1.3)
        t = script.walk(leader, path[-metres:], t, 1.3) + 4 * (rng.random() < 0.3)
        heading *= rect(1, rng.choice([-1, 1]) * rng.uniform(1.1, 1.9))
    for person in leader + follower:
        person.collectives.append((0, inf, "FOLLOW"))
    for t in (0, 4):
        script.walk(script.enter(t, 100j), [30 + 100j, 30 + 130j], t, 1.3)


def reception(script: Script, people: int, seconds: float) -> None:
    """Rings of two to seven converse, an arm's length apart. Now and then someone changes ring."""
    rng, rings = script.rng, list[Meeting]()
    while people > 1:
        size = min(int(rng.integers(2, 8)), people)
        people -= size
        for tries in count():
            spot = anywhere(rng, 0, 0.02 * tries + sqrt(len(rings)))
            room = (abs(spot - ring.place) - ring_radius(ring.size) for ring in rings)
            if min(room, default=inf) > ring_radius(size) + 1.0:
                break
        rings.append(script.meeting(spot, size))
        script.enter_waiting(0, rings[-1], size, evenly=True)
    for t in np.arange(15, seconds - 10, 80 / len(rings)).tolist():
        old, new = (rings[k] for k in rng.integers(len(rings), size=2))
        if old is not new and len(old.ring) > 2 and len(new.ring) <= new.size:
            script.join([*old.ring][:1], new, t)
    script.stay(script.people, seconds)


def audience(script: Script, people: int, seconds: float) -> None:
    """One ring stands round a speaker."""
    meeting = script.meeting(0, people)
    script.enter_waiting(0, meeting, people - 1, evenly=True)
    script.enter_at(0, meeting.place, meeting)
    script.stay(script.people, seconds)


def corridor(script: Script, seconds: float) -> None:
    """Strangers stream both ways along a corridor that is 4 m wide."""
    rng, t = script.rng, -20.0
    while (t := t + 0.3 + rng.exponential(0.5)) < seconds:
        way = rng.choice([-1, 1])
        lane = 1j * way * rng.uniform(0.3, 1.8)
        script.walk(script.enter(t, lane - 12 * way), [lane + 12 * way], t)


def platform(script: Script, people: int, seconds: float) -> None:
    """Strangers wait along the edge of a platform, two or three metres apart."""
    rng, waiting = script.rng, list[Person]()
    for x in rng.uniform(2, 3, people).cumsum().tolist():
        t = rng.uniform(-20, seconds / 2)
        waiting += script.enter(t, complex(x + rng.uniform(-6, 6), 7))
        script.walk(waiting[-1:], [x + rect(0.4, rng.uniform(0, pi))], t)
    script.stay(waiting, seconds)
