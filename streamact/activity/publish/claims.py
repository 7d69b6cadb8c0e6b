"""From summaries on people to claims about groups and activities."""

from collections import defaultdict, namedtuple
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

from streamact.activity.grammar import TICK_SECONDS
from streamact.activity.publish.summary import SUMMARY
from streamact.activity.recogniser import Recogniser
from streamact.config.grammar import is_gathering
from streamact.core.records import NOBODY
from streamact.core.sighting import Person

Summary = Any
summary_from = namedtuple("Summary", SUMMARY.names or ())._make  # type: ignore[attr-defined]
Point = tuple[float, float]

# A person is in at most one claim of each layer. The first three nest, outermost first.
GATHERING, ACTIVITY, GAIT, GROUP = LAYERS = range(4)


@dataclass(slots=True, eq=False)
class Claim:
    label: str
    p: float
    people: list[Summary]
    rows: list[int]
    members: tuple[Person, ...]
    position: Point
    phase: Literal["forming", "gathered"] | None = None
    eta: float | None = None


def claims_by_layer(
    recogniser: Recogniser, summaries: Iterable[Summary], persons: Sequence[Person]
) -> list[list[Claim]]:
    groups: dict[int, list[Summary]] = defaultdict(list)
    meetings: dict[int, list[list[Summary]]] = defaultdict(list)
    for summary in summaries:
        if summary.slot != NOBODY:
            groups[summary.group].append(summary)

    layers: list[list[Claim]] = [[] for _ in LAYERS]
    for group in groups.values():
        first = group[0]
        meetings[first.meeting].append(group)
        who = group, *_named(group, persons), (first.x, first.y)
        if len(group) > 1:
            layers[GROUP].append(Claim("GROUP", first.p_company, *who))
        if first.state != NOBODY:
            activity, gait = recogniser.states[first.state]
            layers[GAIT].append(Claim(gait, first.p_gait, *who))
            enough = len(group) >= recogniser.grammar[activity].min_people
            if enough and not first.gathers:
                layers[ACTIVITY].append(Claim(activity, first.p_activity, *who))
    for meeting in meetings.values():
        if len(meeting) > 1 or len(meeting[0]) > 1:
            layers[GATHERING] += _gathering(recogniser, meeting, persons)
    return layers


def _gathering(
    recogniser: Recogniser, meeting: list[list[Summary]], persons: Sequence[Person]
) -> list[Claim]:
    """It is where its largest standing group is, or else where its people's paths cross."""
    standing = [group for group in meeting if group[0].gathers]
    if not standing and len(meeting) == 1:
        return []
    people = sorted([summary for group in meeting for summary in group])
    who = people, *_named(people, persons)
    core = max(standing, key=len, default=[])
    label = recogniser.states[core[0].state].activity if core else _forecast_label(recogniser)
    if len(core) > 1:
        p = round(core[0].p_activity * core[0].p_company, 3)
        return [Claim(label, p, *who, (core[0].x, core[0].y), "gathered")]
    approacher = max((v for v in people if v.is_approaching), key=lambda v: v.p_approach)
    place = (core[0].x, core[0].y) if core else (approacher.goal_x, approacher.goal_y)
    return [
        Claim(
            label,
            approacher.p_approach,
            *who,
            place,
            "forming",
            round(recogniser.t + approacher.eta, 2),
        )
    ]


def _forecast_label(recogniser: Recogniser) -> str:
    return next(label for label in recogniser.grammar if is_gathering(recogniser.grammar, label))


def _named(
    people: list[Summary], persons: Sequence[Person]
) -> tuple[list[int], tuple[Person, ...]]:
    if len(people) == 1:  # by far the commonest
        return [people[0].row], (persons[people[0].slot],)
    return [v.row for v in people], tuple([persons[v.slot] for v in people])


def seconds_held(layer: int, people: list[Summary]) -> float:
    """How long the chain's tree has borne a new claim out."""
    longest = 0
    for v in people:
        ticks = (v.company & v.activity, v.activity, v.gait, v.company)[layer]
        unbroken = (ticks ^ (ticks + 1)).bit_length() - 1
        if layer in (ACTIVITY, GAIT) and v.regrouped < unbroken:
            unbroken = v.regrouped
        if unbroken > longest:
            longest = unbroken
    return longest * TICK_SECONDS


def seconds_since_held(layer: int, people: list[Summary]) -> float:
    """How long ago the tree last bore a lapsed claim out. Infinite if not within the window."""
    ages = []
    for v in people:
        # A journey that ends in standing ended when the standing began.
        journey = v.was_activity & ~v.gait if v.gathers else v.was_activity
        if ticks := (v.company & v.was_activity, journey, v.was_gait, v.company)[layer]:
            ages.append((ticks & -ticks).bit_length() - 1)
    return max(ages) * TICK_SECONDS if ages else inf
