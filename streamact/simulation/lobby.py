"""An office lobby, 24 m by 15 m: traffic between four doors, meetings, a queue and runners."""

from itertools import count

from streamact.simulation.formations import QUEUE_SPACING, move_up
from streamact.simulation.geometry import anywhere
from streamact.simulation.script import Person, Script

PEOPLE_IN_VIEW = 15
DOORS = {"street": 11 + 0j, "lifts": 14 + 15j, "cafe": 24 + 6j, "stairs": 0 + 8j}
# Each route is a curve from door to door that leans towards a third point.
ROUTES = {
    ("street", "lifts"): 14 + 6j,
    ("lifts", "street"): 10.5 + 9j,
    ("street", "cafe"): 13 + 5j,
    ("cafe", "lifts"): 16 + 8j,
    ("stairs", "street"): 9 + 6.5j,
}
LOUNGE, RECEPTION, WINDOW, TILL = 5 + 12j, 20.5 + 12j, 3.5 + 2.5j, 22.8 + 3j


def stage(script: Script, seconds: float) -> None:
    rng = script.rng
    t = -10.0
    for turn in count():
        if turn % len(ROUTES) == 0:
            order = rng.permutation(len(ROUTES))
        route = [*ROUTES][order[turn % len(ROUTES)]]
        _follow(script, route, int(rng.choice([1, 2, 3], p=[0.6, 0.32, 0.08])), t, "WALK")
        if (t := t + rng.uniform(1.5, 5)) > seconds:
            break
    for start in range(0, int(seconds), 90):
        _gather_in_lounge(script, start + rng.uniform(0, 2))
        _collect_visitor(script, start + rng.uniform(28, 32))
        _follow(script, ("street", "lifts"), 1, start + rng.uniform(20, 26), "RUN")
        _follow(script, ("stairs", "street"), 1, start + rng.uniform(66, 72), "RUN")
        _wander(script, start + rng.uniform(46, 50))
    for start in range(0, int(seconds), 90):
        _queue_for_cafe(script, start + rng.uniform(2, 4))


def _door(script: Script, name: str) -> complex:
    along_wall = 1j if name in ("cafe", "stairs") else 1
    return DOORS[name] + along_wall * script.rng.uniform(-0.9, 0.9)


def _come_in(script: Script, door: str, t: float, size: int = 1) -> list[Person]:
    return script.enter(t, _door(script, door), size, 12 + 7j - DOORS[door])


def _follow(script: Script, route: tuple[str, str], size: int, t: float, gait: str) -> None:
    people = _come_in(script, route[0], t, size)
    for person in people:
        person.route = "-to-".join(route)
    via = ROUTES[route] + anywhere(script.rng, 0, 1.2)
    script.go(people, _door(script, route[1]), t, [via], gait)


def _gather_in_lounge(script: Script, t: float) -> None:
    """Two people meet and a pair joins them. One leaves early, the rest go to the cafe."""
    rng = script.rng
    meeting = script.meeting(LOUNGE + anywhere(rng, 0, 0.6), 4)
    early = _come_in(script, "lifts", t)
    script.join(early, meeting, t)
    script.join(_come_in(script, "stairs", t + 3), meeting, t + 3)
    t = script.join(_come_in(script, "street", t + 6, 2), meeting, t + 6) + rng.uniform(20, 24)
    script.go(early, _door(script, "stairs"), t)
    script.go([*meeting.ring], _door(script, "cafe"), t + rng.uniform(10, 14), [13 + 8j])


def _collect_visitor(script: Script, t: float) -> None:
    """A visitor waits at reception. The host comes down, they talk, and go up together."""
    rng = script.rng
    meeting = script.meeting(RECEPTION + anywhere(rng, 0, 0.5), 2)
    script.join(_come_in(script, "street", t), meeting, t)
    t += rng.uniform(12, 15)
    t = script.join(_come_in(script, "lifts", t), meeting, t) + rng.uniform(16, 20)
    script.go([*meeting.ring], _door(script, "lifts"), t, [15 + 11j])


def _wander(script: Script, t: float) -> None:
    """Someone goes where no route leads, stays a while, and leaves."""
    rng = script.rng
    person = _come_in(script, "street", t)
    t = script.go(person, WINDOW + anywhere(rng, 0, 0.8), t, [9 + 3j]) + rng.uniform(14, 18)
    script.go(person, _door(script, "stairs"), t, [4 + 7j])


def _queue_for_cafe(script: Script, t: float, size: int = 6) -> None:
    """Strangers line up at the till, which opens a little later. Each pays and goes in."""
    rng, line, arrivals = script.rng, [], []
    for place in range(size):
        t += rng.uniform(3, 4.5)
        line.append(_come_in(script, "street", t))
        way = [TILL - size * QUEUE_SPACING - 2, TILL - place * QUEUE_SPACING]
        arrivals.append(script.walk(line[-1], way, t))
    served = (max(arrivals) + rng.uniform(6, 8, size).cumsum()).tolist()
    for turn, ((person,), arrival) in enumerate(zip(line, arrivals, strict=True)):
        person.route = "street-to-cafe"
        since, until = max(arrival, sorted(arrivals)[2]), min(served[turn], served[-3])
        person.collectives.append((since, until, "QUEUE"))
        script.walk([person], [TILL + 2j, DOORS["cafe"]], served[turn])
        move_up(script, line[turn + 1 :], TILL, -1, served[turn])
