"""Says one rule's alerts, and keeps its cooldown."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from streamact.config.rules import Rule
from streamact.core.event_log import EventLog
from streamact.core.sighting import Person
from streamact.rules.matches import Match
from streamact.rules.wording import duration
from streamact.tracking.clock import ROUNDING

_MOST_NAMED = 100  # of the people whom a cooldown held back, which bounds a long one's memory


@dataclass(slots=True, eq=False)
class Episode:
    """A stretch of time in which a condition has held, but for short gaps."""

    since: float
    last_true: float
    match: Match  # as last described, which may be a while ago if it still holds
    is_holding: bool = True
    lapsed_for: float = 0.0  # seconds, in all
    gap_began: float = 0.0  # later than `last_true` if someone has come out of hiding since
    hidden: tuple[Person, ...] = ()
    due: float = -math.inf  # nothing can happen before this while it goes on holding
    is_waiting: bool = False  # to learn whether its people are someone already alerted on
    is_held_back: bool = False
    is_told: bool = False  # as part of another's alert, at the end of a cooldown
    alert: str | None = None
    others: tuple[Person, ...] = ()  # those whom its alert tells of as well
    remark: str = ""
    lasted: float | None = None  # seconds, where `since` reaches back to the others


class Announcer:
    def __init__(self, rule: Rule, log: EventLog, held_back: Counter[str]) -> None:
        self.quiet_until = -math.inf
        self.missed: Episode | None = None  # the latest that came and went in the cooldown
        self._rule, self._log, self._held_back = rule, log, held_back
        self._missed_count, self._missed_since = 0, math.inf
        self._missed_people: dict[Person, None] = {}

    def start(self, episode: Episode, t: float, episodes: Iterable[Episode] = ()) -> None:
        """Start an alert, unless the cooldown holds it back. It tells of all that were."""
        if t < self.quiet_until - ROUNDING:
            self._held_back[self._rule.name] += not episode.is_held_back
            episode.is_held_back = True
            return
        if self._rule.cooldown_seconds:
            self.quiet_until = t + self._rule.cooldown_seconds
            self._tell_of_others(episode, episodes)
        rule, since = self._rule, min(episode.since, self._log.t)
        episode.alert = self._log.start(
            "alert",
            rule.name,
            since=since,
            zone=rule.zone,
            line=rule.line,
            severity=rule.severity,
            **self._fields(episode),
        )

    def update(self, episode: Episode) -> bool:
        """Restate an alert if its people have changed, and return whether they had."""
        assert episode.alert
        fields = self._fields(episode)
        if changed := set(fields["people"]) != set(self._log.people[episode.alert]):
            self._log.update(episode.alert, **fields)
        return changed

    def end(self, episode: Episode, reason: str) -> None:
        if episode.alert:
            until = min(episode.last_true, self._log.t)
            self._log.end(episode.alert, reason, until, **self._fields(episode))
        elif episode.is_held_back and not episode.is_told and reason != "merged":
            self._note_missed(episode)
            self.missed = episode

    def tell_of_missed(self, t: float, episodes: Iterable[Episode] = ()) -> None:
        """Once the cooldown is over, give one alert for all that came and went within it."""
        if (latest := self.missed) and t >= self.quiet_until - ROUNDING:
            self._missed_count -= 1
            latest.remark = " during the cooldown"
            latest.lasted, latest.since = latest.last_true - latest.since, self._missed_since
            self.start(latest, t, episodes)
            self.end(latest, "cleared")

    def shift(self, seconds: float) -> None:
        """Carry a running cooldown over to a clock that has been reset."""
        self.quiet_until += seconds
        self._missed_since += seconds
        if self.missed:
            self.missed.since += seconds
            self.missed.last_true += seconds

    def _note_missed(self, episode: Episode) -> None:
        episode.is_told = True
        self._missed_count += 1
        self._missed_since = min(self._missed_since, episode.since)
        room = _MOST_NAMED - len(self._missed_people)
        self._missed_people |= dict.fromkeys(episode.match.people[:room])

    def _tell_of_others(self, episode: Episode, episodes: Iterable[Episode]) -> None:
        for other in episodes:
            if other.is_held_back and not (other is episode or other.is_told or other.alert):
                self._note_missed(other)
        if count := self._missed_count:
            episode.remark = f", and {count} more during the cooldown"
        episode.others = tuple(self._missed_people)
        self.missed, self._missed_people = None, {}
        self._missed_count, self._missed_since = 0, math.inf

    def _fields(self, episode: Episode) -> dict[str, Any]:
        people, position, detail, p, _ = episode.match
        if episode.others:  # a tracker may have given one id to two of them in turn
            people = tuple({person.id: person for person in (*episode.others, *people)}.values())
        lasted = episode.last_true - episode.since if episode.lasted is None else episode.lasted
        if lasted >= 1 - ROUNDING and not self._rule.is_about_feed:
            detail += f" for {duration(lasted)}"
        return {"people": people, "position": position, "p": p, "detail": detail + episode.remark}
