"""Five-person scenes after the descriptions of SYNTH1 and SYNTH2 in Brau et al., section 5.2."""

from collections.abc import Sequence

from streamact.simulation.geometry import anywhere, turned
from streamact.simulation.script import Meeting, Person, Script


def exchange(script: Script) -> None:
    """Two meetings at a time, which swap members, break up and form again elsewhere."""
    rng = script.rng
    centre, axis = anywhere(rng, 0, 20), anywhere(rng, 5, 7)
    larger, smaller = script.meeting(centre + axis, 3), script.meeting(centre - axis, 3)
    t = max(
        _convene(script, larger, [[1, 2], [2, 1], [1, 1, 1]][rng.integers(3)], axis),
        _convene(script, smaller, [1, 1], -axis),
    )
    changes = ["cross", "regroup", *rng.choice(["cross", "regroup"], rng.integers(1, 3))]
    for change in rng.permutation(changes):
        t += rng.uniform(8, 14)
        if change == "cross":
            t = script.join([[*larger.ring][rng.integers(3)]], smaller, t)
            larger, smaller = smaller, larger
            continue
        axis = rng.uniform(5, 7) * turned(rng, axis * rng.choice([1j, -1j]), 0.3)
        old = [sorted(m.ring, key=lambda p: -(p.point / axis).real) for m in (larger, smaller)]
        larger, smaller = script.meeting(centre + axis, 3), script.meeting(centre - axis, 3)
        # The pair leaves first. Were it the last to go, its meeting would nest in the next one.
        t = max(
            script.join(old[0][:2], larger, t),
            script.join(old[0][2:], smaller, t + rng.uniform(0, 1.5)),
            script.join(old[1][:1], larger, t + rng.uniform(0, 2)),
            script.join(old[1][1:], smaller, t + rng.uniform(0, 2)),
        )
    t += rng.uniform(8, 14)
    _disperse(script, larger, t + rng.uniform(0, 3))
    _disperse(script, smaller, t + rng.uniform(0, 3))


def nested(script: Script) -> None:
    """Four people meet on the side, then go on together to meet a fifth."""
    rng = script.rng
    place, aside = anywhere(rng, 0, 20), anywhere(rng, 9, 15)
    main = script.meeting(place, 5)
    side = script.meeting(place + aside, 4, parent=main)
    parties = [[2, 2], [2, 2], [1, 1, 2], [2, 1, 1], [1, 3]][rng.integers(5)]
    t = _convene(script, side, parties, aside) + rng.uniform(8, 14)
    if rng.random() < 0.5:
        script.enter_waiting(0, main)
        arrival = 0.0
    else:
        fifth = script.enter(0, place - rng.uniform(8, 13) * turned(rng, aside, 1.2))
        arrival = script.join(fifth, main, t + rng.uniform(-6, 2))
    arrival = max(arrival, script.join([*side.ring], main, t))
    _disperse(script, main, arrival + rng.uniform(10, 16))


def _convene(script: Script, meeting: Meeting, parties: Sequence[int], clear: complex) -> float:
    """Gather parties of these sizes from the side that is `clear`. Return when all are there."""
    rng, arrival = script.rng, 0.0
    for number, size in enumerate(parties):
        if number == 0 and rng.random() < 0.5:
            script.enter_waiting(0, meeting, size)
            continue
        bearing = turned(rng, clear * 1j ** (2 * number / (len(parties) - 1) - 1), 0.3)
        setting_off = rng.uniform(2, 4) if size == 1 and rng.random() < 0.6 else 0
        people = script.enter(0, meeting.place + rng.uniform(7, 13) * bearing, size, -bearing)
        arrival = max(arrival, script.join(people, meeting, setting_off))
    return arrival


def _disperse(script: Script, meeting: Meeting, t: float) -> None:
    """Everyone walks off their own way, though two neighbours may leave together."""
    rng = script.rng
    first, *others = meeting.ring
    others.sort(key=lambda person: abs(person.point - first.point))
    company = int(len(others) > 1 and rng.random() < 0.5)
    parties: list[list[Person]] = [[first, *others[:company]], *([p] for p in others[company:])]
    for party in parties:
        outward = sum(person.point - meeting.place for person in party)
        script.go(party, meeting.place + rng.uniform(7, 11) * turned(rng, outward, 0.15), t)
        t += rng.uniform(0, 0.7)
