"""What the grammar says of a script, in the columns of `--states`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from streamact.simulation.script import Meeting, Person, Spell

Spans = dict[Meeting, tuple[float, float]]


class State(NamedTuple):
    gait: str
    group: str  # also set for someone who turns out to be alone in it
    activities: str
    party: str
    route: str


def meeting_spans(people: Sequence[Person]) -> Spans:
    """Say when each meeting begins and ends.

    It begins when its first approacher sets off, when a second person is seen standing there, or
    when a meeting nested in it begins. It ends when the last but one of its people leaves.
    """
    setting_off: dict[Meeting, list[float]] = defaultdict(list)
    standing: dict[Meeting, list[float]] = defaultdict(list)
    leaving: dict[Meeting, list[float]] = defaultdict(list)
    for person in people:
        for spell, until in _timed_spells(person):
            if spell.meeting and spell.trip:
                setting_off[spell.meeting].append(spell.since)
            elif spell.meeting:
                standing[spell.meeting].append(spell.since)
                leaving[spell.meeting].append(until)
    since = {m: min(setting_off[m] + sorted(standing[m])[1:2]) for m in standing}
    for meeting in standing:
        for outer in _lineage(meeting):
            since[outer] = min(since[outer], since[meeting])
    return {meeting: (since[meeting], sorted(leaving[meeting])[-2]) for meeting in standing}


def timeline(person: Person, spans: Spans) -> Iterator[tuple[float, State]]:
    """Yield each of a person's states with the time from which it holds."""
    starts, states = zip(*_own_timeline(person, spans), strict=True)
    bounds = (t for span in person.collectives for t in span[:2] if starts[0] < t < inf)
    for t in sorted({*starts, *bounds}):
        state = states[bisect_right(starts, t) - 1]
        outer = [label for since, until, label in person.collectives if since <= t < until]
        yield t, state._replace(activities="/".join(filter(None, [*outer, state.activities])))


def _own_timeline(person: Person, spans: Spans) -> Iterator[tuple[float, State]]:
    for spell, until in _timed_spells(person):
        alone = State(spell.gait, "", "", "", person.route)
        meetings = _lineage(spell.meeting)
        labels = ["MEET"] * len(meetings) + ["MOVE_TO"] * bool(spell.trip)
        numbers = [meeting.number for meeting in meetings] + [spell.trip] * bool(spell.trip)
        begins, ends = spans[spell.meeting] if spell.meeting else (-inf, inf)
        if not numbers or spell.since < begins:
            yield spell.since, alone
        if numbers and begins < until:
            state = (f"g{numbers[-1]}", "/".join(labels), f"a{numbers[0]}")
            yield max(spell.since, begins), State(spell.gait, *state, person.route)
        if ends < until:
            yield max(spell.since, ends), alone


def _timed_spells(person: Person) -> Iterator[tuple[Spell, float]]:
    ends = [spell.since for spell in person.spells[1:]] + [person.t]
    for spell, until in zip(person.spells, ends, strict=True):
        if until > spell.since:
            yield spell, until


def _lineage(meeting: Meeting | None) -> list[Meeting]:
    """Return a meeting and those around it, outermost first."""
    return [*_lineage(meeting.parent), meeting] if meeting else []
