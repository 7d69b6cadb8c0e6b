"""Who came with whom. A visit is one person, or several who spent most of their stay together."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from streamact.core.sighting import Person
from streamact.rules.places.stage import Place

TOGETHER_SHARE = 0.3  # of the time from the first one's arrival to the last one's leaving
TOGETHER_SECONDS = 1.0
LARGEST_GROUP = 20  # a larger one is a gathering, and says nothing of who came with whom


class Visit(NamedTuple):
    """One person's row of `--visits`. docs/counts.md defines the fields."""

    feed: str
    person: str
    visit: str
    size: int
    first: float
    last: float
    route: str
    waited: float
    zones: dict[str, float]


@dataclass(slots=True)
class Stay:
    """Someone's latest time in a zone or a queue."""

    since: float
    until: float | None = None
    left_at: float | None = None  # when `until` took effect, which is later if it was learnt late
    is_counted: bool = False


@dataclass(slots=True, eq=False)
class Visitor:
    """What is kept of a person from their first sighting until shortly after their last."""

    person: Person
    first: float
    frame_seconds: float  # from the frame before to their first
    last: float | None = None
    route: str = ""
    waited: float = 0.0
    has_queued: bool = False
    zones: dict[str, float] = field(default_factory=dict)  # seconds, in order of first entry
    last_zone: str | None = None
    stays: dict[Place, Stay] = field(default_factory=dict)
    passed: dict[tuple[Place, int], float] = field(default_factory=dict)  # when, by place and side
    together: dict[Visitor, float] = field(default_factory=dict)  # seconds, in groups that ended
    company: dict[Visitor, float] = field(default_factory=dict)  # since when, in the present group
    party: list[Visitor] = field(default_factory=list)  # shared by those known to be in one visit
    latest_event: dict[str, str] = field(default_factory=dict)  # the id of their group and queue
    corrected_at: float = -math.inf
    is_settled: bool = False
    is_dismissed: bool = False

    def regroup(self, group: list[Visitor], t: float) -> None:
        """Be with exactly these people from `t` on."""
        for other in [other for other in self.company if other not in group]:
            seconds = max(t - self.company.pop(other), 0.0)
            self.together[other] = self.together.get(other, 0.0) + seconds
        for other in group:
            if other is not self:
                self.company.setdefault(other, max(t, self.first, other.first))

    def companions(self, now: float) -> list[Visitor]:
        """Return those who, by all that is known so far, came with this person."""
        if not self.together and not self.company:
            return []
        return [other for other in self.together | self.company if self._came_with(other, now)]

    def _came_with(self, other: Visitor, now: float) -> bool:
        lasts = [now if visitor.last is None else visitor.last for visitor in (self, other)]
        seconds = self.together.get(other, 0.0)
        if other in self.company:
            seconds += min(lasts) - self.company[other]
        stay = max(lasts) - min(self.first, other.first)
        return seconds >= max(TOGETHER_SHARE * stay, TOGETHER_SECONDS)

    def row(self, feed: str, visit: str) -> Visit:
        zones = {zone: round(seconds, 2) for zone, seconds in self.zones.items()}
        times = self.first, self.first if self.last is None else self.last
        waited = round(self.waited, 2)
        return Visit(
            feed, self.person.name, visit, len(self.party), *times, self.route, waited, zones
        )

    def dismiss(self) -> None:
        """Give no row, and count no more entries, for what was a stray box or someone else."""
        self.is_settled = self.is_dismissed = True
        self.forget_pairs()

    def forget_pairs(self) -> None:
        for other in self.together | self.company:
            other.together.pop(self, None)
            other.company.pop(self, None)
        self.together, self.company = {}, {}


def settle(visitor: Visitor, now: float) -> list[Visitor]:
    """Judge who came with someone who has left. Returns the people of a visit that is complete."""
    party = visitor.party = visitor.party or [visitor]
    for other in visitor.companions(now):
        if other.party is not party:
            for member in other.party or [other]:
                member.party = party
                party.append(member)
    visitor.is_settled = True
    is_complete = all(member.is_settled for member in party)
    return sorted(party, key=lambda member: member.first) if is_complete else []
