"""What matches each kind of lasting rule at one moment.

Only people seen in this frame count. Someone hidden may have left, or be back under another id,
and a rule's gap covers the time until that is known.
"""

from collections.abc import Container, Hashable, Iterable, Mapping
from typing import NamedTuple

from streamact.arrays import Ints
from streamact.event import Event
from streamact.frame import TrackId
from streamact.rules.alarm import Match
from streamact.rules.places import ZoneWatch
from streamact.settings.rules import Point, Rule
from streamact.sighting import Sighting

Matches = dict[Hashable, Match]


class Scene(NamedTuple):
    sighting: Sighting
    slot_of: Mapping[TrackId, int]
    serial: Mapping[int, int]  # by slot; unlike ids and slots, never given out twice


def stays(rule: Rule, scene: Scene, zone: ZoneWatch | None, waiting: Matches) -> Matches:
    """Match everyone in the zone. The `waiting` keep their old match, which nobody reads yet."""
    sighting, matches = scene.sighting, Matches()
    for slot in _present(sighting, zone).tolist():
        track = scene.serial[slot]
        matches[track] = waiting.get(track) or Match(
            (sighting.ids[slot],), _centre(sighting, [slot]), f"in {rule.zone}"
        )
    return matches


def head_count(rule: Rule, scene: Scene, zone: ZoneWatch | None) -> Matches:
    sighting = scene.sighting
    slots = _present(sighting, zone)
    slots = slots[sighting.is_person[slots]]
    if len(slots) < (rule.min_people or 1):
        return {}
    members = tuple(map(sighting.ids.__getitem__, slots.tolist()))
    x, y = sighting.last_xy[slots].mean(axis=0).tolist()
    return {None: Match(members, (x, y), f"{len(slots)} in {rule.zone or 'view'}")}


def open_events(
    rule: Rule,
    scene: Scene,
    zone: ZoneWatch | None,
    events: Iterable[Event],
    matched_before: Container[Hashable],
) -> Matches:
    """Match those of `events` that are big, sure and near enough."""
    sighting, matches = scene.sighting, Matches()
    least = rule.group_size or rule.min_people or 1
    for event in events:
        if len(event.members) < least or event.p < rule.min_probability:
            continue
        if event.phase not in (None, rule.phase):
            continue
        slots = [scene.slot_of[id] for id in event.members if id in scene.slot_of]
        if not any(sighting.last_seen[slot] == sighting.t for slot in slots):
            continue
        # An event's position is as of its last change, but a meeting point is kept current.
        position = (event.phase and event.position) or _centre(sighting, slots)
        if zone is None or zone.holds(position, event.id in matched_before):
            detail = f"{event.label} of {len(event.members)}" + (f" in {rule.zone}" if zone else "")
            tracks = frozenset(scene.serial[slot] for slot in slots)
            matches[event.id] = Match(event.members, position, detail, event.p, tracks)
    return matches


def _present(sighting: Sighting, zone: ZoneWatch | None) -> Ints:
    return sighting.slots[zone.sides()[sighting.slots] > 0] if zone else sighting.slots


def _centre(sighting: Sighting, slots: list[int]) -> Point:
    xy = sighting.last_xy
    x, y = (sum(xy.item(slot, axis) for slot in slots) / len(slots) for axis in (0, 1))
    return x, y
