"""When a rule's condition becomes an alert: minimum duration, gaps and cooldown."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from streamact.config.rules import Point, Rule
from streamact.core.event_log import EventLog
from streamact.core.sighting import Person
from streamact.tracking.clock import ROUNDING

_UPDATE_SECONDS = 5.0  # between updates of one alert, as a crowd's members change all the time


class Match(NamedTuple):
    """One instance of a rule's condition, true now."""

    people: tuple[Person, ...]
    position: Point | None
    detail: str
    p: float = 1.0
    tracks: frozenset[str] = frozenset()  # by which a match under a new key is recognised


@dataclass(slots=True)
class _Episode:
    """A stretch of time in which a condition has held, but for short gaps."""

    match: Match
    since: float
    last_true: float
    in_gap: bool = False
    held_back: bool = False
    alert: str | None = None
    last_said: float = 0.0


class RuleAlerts:
    """The alerts of one rule."""

    def __init__(self, rule: Rule, event_log: EventLog, held_back: Counter[str]) -> None:
        self.rule = rule
        self.episodes: dict[Hashable, _Episode] = {}
        self._event_log = event_log
        self._held_back = held_back
        self._quiet_until = -math.inf

    def observe(self, t: float, matches: Mapping[Hashable, Match], least_gap: float) -> None:
        """Take everything that matches at time `t`."""
        gap = max(self.rule.gap_seconds, least_gap) + ROUNDING
        for key in [key for key, episode in self.episodes.items() if t - episode.last_true > gap]:
            self._end(self.episodes.pop(key), "cleared")
        self._hand_over(matches)
        for key, episode in self.episodes.items():
            episode.in_gap |= key not in matches
        for key, match in matches.items():
            if key not in self.episodes:
                self.episodes[key] = _Episode(match, t, t)
            self._extend(self.episodes[key], match, t)

    def waiting(self, t: float) -> dict[Hashable, Match]:
        """Return the last match of each episode that is too young to give an alert at time `t`."""
        return {key: s.match for key, s in self.episodes.items() if not self._has_lasted(s, t)}

    def pulse(self, t: float, match: Match) -> None:
        """Take something that is over as soon as it happens."""
        episode = _Episode(match, t, t)
        self._start(episode, t)
        self._end(episode, "cleared")

    def hold(self, t: float, match: Match) -> None:
        """Take a condition that began with the last frame and lasts until `close`."""
        episode = self.episodes.setdefault(
            None, _Episode(match, self._event_log.t, self._event_log.t)
        )
        if episode.alert is None:
            self._start(episode, t)

    def close(self, reason: str, until: float | None = None) -> None:
        for episode in self.episodes.values():
            self._end(episode, reason, until)
        self.episodes.clear()

    def shift(self, seconds: float) -> None:
        """Carry a running cooldown over to a clock that has been reset."""
        self._quiet_until += seconds

    def _hand_over(self, matches: Mapping[Hashable, Match]) -> None:
        """Keep the timer running when mostly the same people carry on under a new event."""
        if not (
            new := [key for key, m in matches.items() if m.tracks and key not in self.episodes]
        ):
            return
        lapsed = {
            track: key
            for key, episode in self.episodes.items()
            if key not in matches
            for track in episode.match.tracks
        }
        for key in new:
            tracks = matches[key].tracks
            votes = Counter(lapsed[track] for track in sorted(tracks) if track in lapsed)
            for old, shared in votes.most_common(1):
                episode = self.episodes.get(old)
                if episode and 2 * shared > min(len(tracks), len(episode.match.tracks)):
                    self.episodes[key] = self.episodes.pop(old)

    def _has_lasted(self, episode: _Episode, t: float) -> bool:
        return t - episode.since >= self.rule.for_seconds - ROUNDING

    def _extend(self, episode: _Episode, match: Match, t: float) -> None:
        episode.match, episode.last_true = match, t
        if episode.alert is None:
            if self._has_lasted(episode, t):
                self._start(episode, t)
        elif episode.in_gap:
            self._held_back[self.rule.name] += 1
        elif t - episode.last_said >= _UPDATE_SECONDS - ROUNDING and (
            set(match.people) != set(self._event_log.people[episode.alert])
        ):
            episode.last_said = t
            self._event_log.update(episode.alert, **_fields(match))
        episode.in_gap = False

    def _start(self, episode: _Episode, t: float) -> None:
        rule = self.rule
        if t < self._quiet_until - ROUNDING:
            self._held_back[rule.name] += not episode.held_back
            episode.held_back = True
            return
        self._quiet_until = t + rule.cooldown_seconds if rule.cooldown_seconds else -math.inf
        episode.last_said = t
        episode.alert = self._event_log.start(
            "alert", rule.name, since=episode.since, zone=rule.zone, **_fields(episode.match)
        )

    def _end(self, episode: _Episode, reason: str, until: float | None = None) -> None:
        if episode.alert:
            until = episode.last_true if until is None else until
            self._event_log.end(episode.alert, reason, until, **_fields(episode.match))


def _fields(match: Match) -> dict[str, Any]:
    return {
        "people": match.people,
        "position": match.position,
        "p": match.p,
        "detail": match.detail,
    }
