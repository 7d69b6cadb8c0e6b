"""What matches each kind of lasting rule at one moment.

Only people seen in this frame count. Someone hidden may have left, or be back under another id,
and a rule's gap covers the time until that is known.
"""

from collections.abc import Container, Hashable, Iterable

from streamact.config.rules import Point, Rule
from streamact.core.arrays import Ints
from streamact.core.event import Event
from streamact.core.sighting import GONE, Person, Sighting
from streamact.rules.alerts import Match
from streamact.rules.zones import ZoneSides

Matches = dict[Hashable, Match]


def stays(rule: Rule, sighting: Sighting, zone: ZoneSides | None, waiting: Matches) -> Matches:
    """Match everyone in the zone. The `waiting` keep their old match, which nobody reads yet."""
    matches = Matches()
    for slot in _present(sighting, zone).tolist():
        track = sighting.people[slot]
        matches[track] = waiting.get(track) or Match(
            (sighting.people[slot],), _centre(sighting, [slot]), f"in {rule.zone}"
        )
    return matches


def head_count(rule: Rule, sighting: Sighting, zone: ZoneSides | None) -> Matches:
    slots = _present(sighting, zone)
    slots = slots[sighting.is_person[slots]]
    if len(slots) < (rule.min_people or 1):
        return {}
    members = tuple(map(sighting.people.__getitem__, slots.tolist()))
    x, y = sighting.last_xy[slots].mean(axis=0).tolist()
    return {None: Match(members, (x, y), f"{len(slots)} in {rule.zone or 'view'}")}


def open_events(
    rule: Rule,
    sighting: Sighting,
    zone: ZoneSides | None,
    events: Iterable[tuple[Event, tuple[Person, ...]]],
    matched_before: Container[Hashable],
) -> Matches:
    """Match those of `events` that are big, sure and near enough."""
    matches = Matches()
    least = rule.group_size or rule.min_people or 1
    for event, people in events:
        if len(event.members) < least or event.p < rule.min_probability:
            continue
        if event.phase not in (None, rule.phase):
            continue
        slots = [person.slot for person in people if person.slot != GONE]
        if not any(sighting.last_seen[slot] == sighting.t for slot in slots):
            continue
        # An event's position is as of its last change, but a meeting point is kept current.
        position = (event.phase and event.position) or _centre(sighting, slots)
        if zone is None or zone.holds(position, event.id in matched_before):
            detail = f"{event.label} of {len(event.members)}" + (f" in {rule.zone}" if zone else "")
            tracks = frozenset(sighting.people[slot].name for slot in slots)
            matches[event.id] = Match(people, position, detail, event.p, tracks)
    return matches


def _present(sighting: Sighting, zone: ZoneSides | None) -> Ints:
    return sighting.slots[zone.sides()[sighting.slots] > 0] if zone else sighting.slots


def _centre(sighting: Sighting, slots: list[int]) -> Point:
    xy = sighting.last_xy
    x, y = (sum(xy.item(slot, axis) for slot in slots) / len(slots) for axis in (0, 1))
    return x, y
