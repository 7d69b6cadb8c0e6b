"""When a rule's matches become alerts: how long they must hold, and what does not break that."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

from streamact.config.rules import Rule
from streamact.core.event_log import EventLog
from streamact.core.sighting import GONE, Person, Sighting
from streamact.rules.announcer import Announcer, Episode
from streamact.rules.matches import NOTHING, Match, Matches
from streamact.rules.places.stage import LATELY
from streamact.tracking.clock import ROUNDING

_UPDATE_SECONDS = 5.0  # between updates of one alert, as a crowd's members change all the time
_RECHECK_SECONDS = 1.0  # how often members are compared once an update is allowed
_SAME_SPOT = 1.0  # metres within which someone who appears is who stood there and vanished
_HIDDEN_REACH = 10.0  # metres that someone hidden can have walked


class RuleAlerts:
    """`newcomers` holds the people who are too new for it to be settled who they are."""

    def __init__(
        self, rule: Rule, log: EventLog, held_back: Counter[str], newcomers: Mapping[Person, float]
    ) -> None:
        self.rule = rule
        self.episodes: dict[Hashable, Episode] = {}
        self.announcer = Announcer(rule, log, held_back)
        self.stale: dict[Person, None] = {}  # an episode that begins with only these gives no alert
        self._held_back, self._newcomers = held_back, newcomers
        self._matches, self._checked = NOTHING, -math.inf
        self._due = math.inf

    def observe(self, t: float, matches: Matches, sighting: Sighting, least_gap: float) -> None:
        """Take all that matches at time `t`. It costs little if that is what matched before."""
        before, then, now = self._matches, self._checked, matches.rows
        self._matches, self._checked = matches, t
        gap = max(self.rule.gap_seconds, least_gap) + ROUNDING
        was_watched = t - then <= gap
        if t < self._due and was_watched and now.keys() == before.rows.keys():
            return
        has_lapses = False
        for key, episode in list(self.episodes.items()):
            if episode.is_holding:
                if was_watched and key in now:
                    continue
                episode.is_holding, episode.match = False, before.of(key)
                episode.last_true = episode.gap_began = then
                episode.hidden = () if was_watched else episode.match.people
            is_in_doubt = episode.hidden or episode.gap_began == then or t - episode.gap_began > gap
            if is_in_doubt and _is_over(episode, t, sighting, gap, key in now):
                self._end(self.episodes.pop(key), "cleared")
            has_lapses = True
        if has_lapses:
            self._find_successors(matches)
        for key in now:
            episode = self.episodes.get(key) or self._begin(key, t, matches.of(key))
            if not episode.is_holding:
                self._held_back[self.rule.name] += bool(episode.alert) and episode.last_true < then
                episode.lapsed_for += max(then - episode.last_true, 0.0)
                episode.is_holding = True
            if t >= episode.due:
                if episode.since < t:
                    episode.match, episode.last_true = matches.of(key), t
                self._advance(episode, t, isinstance(key, Person))
        self.announcer.tell_of_missed(t, self.episodes.values())
        self._plan(gap)

    def glimpse(self, t: float, matches: Matches) -> None:
        """Take what matches between two checks, and may be over by the next."""
        for key in matches.rows:
            if key not in self.episodes:
                episode = self._begin(key, t, matches.of(key))
                episode.is_holding, episode.gap_began, self._due = False, t, t
                self._advance(episode, t, isinstance(key, Person))

    def pulse(self, t: float, happened: float, match: Match) -> None:
        """Take something that is over as soon as it happens."""
        episode = Episode(happened, happened, match)
        self.announcer.start(episode, t)
        self.announcer.end(episode, "cleared")

    def hold(self, t: float, matches: Mapping[str, Match], reason: str) -> None:
        """Take conditions of the feed itself, which have no gaps and end for a known reason."""
        for key, episode in list(self.episodes.items()):
            episode.last_true = t
            if key not in matches:
                self._end(self.episodes.pop(key), reason)
        for key, match in matches.items():
            episode = self.episodes.get(key) or self._begin(key, t, match)
            if not episode.alert and t >= episode.due:
                self._advance(episode, t, False)
        self.announcer.tell_of_missed(t, self.episodes.values())

    def hand_over(self, t: float, heirs: Mapping[Person, Person]) -> None:
        """Put down to each heir what the track that is now theirs has lately done."""
        if heirs.keys().isdisjoint(self.episodes) and self.episodes.keys().isdisjoint(
            heirs.values()
        ):
            return
        moved = []
        for person in dict.fromkeys([*heirs, *heirs.values()]):
            if episode := self.episodes.get(person):
                if episode.is_holding:
                    episode.match, episode.last_true = self._matches.of(person), self._checked
                episode.is_holding, episode.gap_began, self._due = False, t, t
                if person in heirs and t - episode.since <= LATELY:
                    moved.append((heirs[person], self.episodes.pop(person)))
        for heir, episode in moved:
            episode.match = episode.match._replace(people=(heir,))
            kept = self.episodes.setdefault(heir, episode)
            if kept is not episode:
                if episode.alert and not kept.alert:
                    kept, episode, episode.since = episode, kept, min(kept.since, episode.since)
                self.announcer.end(episode, "merged")
                self.episodes[heir] = kept
            elif episode.alert:
                self.announcer.update(episode)

    def close(self, reason: str) -> None:
        for key, episode in self.episodes.items():
            if episode.is_holding and key in self._matches.rows:
                episode.match, episode.last_true = self._matches.of(key), self._checked
            self._end(episode, reason)
        self.episodes.clear()
        self._matches = NOTHING

    def _begin(self, key: Hashable, t: float, match: Match) -> Episode:
        episode = self.episodes[key] = Episode(t, t, match)
        if self.stale and match.people and self.stale.keys() >= set(match.people):
            episode.due = math.inf
        return episode

    def _advance(self, episode: Episode, t: float, is_one_person: bool) -> None:
        """Do what is due for an episode that holds, and say when something next can be."""
        if episode.due == math.inf:
            return
        if episode.alert:
            changed = self.announcer.update(episode)
            episode.due = t + (_UPDATE_SECONDS if changed else _RECHECK_SECONDS) - ROUNDING
            return
        if (needed := self.rule.for_seconds) is None:
            needed = self.rule.settling_seconds and self.rule.settling_seconds + episode.lapsed_for
        episode.due = episode.since + needed - ROUNDING
        if t < episode.due:
            return
        episode.is_waiting = self._may_be_someone_hidden(episode)
        if not episode.is_waiting:
            self.announcer.start(episode, t, self.episodes.values())
            if not episode.alert:
                episode.due = self.announcer.quiet_until - ROUNDING
            else:
                episode.due = math.inf if is_one_person else t + _UPDATE_SECONDS - ROUNDING

    def _end(self, episode: Episode, reason: str) -> None:
        if episode.is_waiting:  # it was someone new after all
            self.announcer.start(episode, self._checked, self.episodes.values())
        self.announcer.end(episode, reason)

    def _plan(self, gap: float) -> None:
        self._due = self.announcer.quiet_until - ROUNDING if self.announcer.missed else math.inf
        for episode in self.episodes.values():
            if episode.is_holding:
                self._due = min(self._due, episode.due)
            else:
                self._due = min(self._due, -math.inf if episode.hidden else episode.gap_began + gap)

    def _may_be_someone_hidden(self, episode: Episode) -> bool:
        people, position = episode.match[:2]
        if not position or not people or people[0] not in self._newcomers:
            return False
        return any(
            math.dist(position, other.match.position) < _HIDDEN_REACH
            for other in self.episodes.values()
            if other.hidden and not other.is_holding and other.alert and other.match.position
        )

    def _find_successors(self, matches: Matches) -> None:
        """Keep the timer running when the same people carry on under a new key."""
        new = [key for key in matches.rows if key not in self.episodes]
        lapsed = [key for key in self.episodes if key not in matches.rows] if new else []
        by_person = {p: key for key in lapsed for p in self.episodes[key].match.people}
        for key in new if lapsed else ():
            old = None
            if not isinstance(key, Person):
                old = self._with_same_people(matches.of(key).people, by_person)
            elif key in self._newcomers and self.rule.has_long_gap:
                old = self._vanished_at(matches.of(key), lapsed)
            if old is not None:
                self.episodes[key] = self.episodes.pop(old)

    def _with_same_people(
        self, people: tuple[Person, ...], lapsed: Mapping[Person, Hashable]
    ) -> Hashable:
        for old, shared in Counter(lapsed[p] for p in people if p in lapsed).most_common(1):
            episode = self.episodes.get(old)
            if episode and 2 * shared > min(len(people), len(episode.match.people)):
                return old
        return None

    def _vanished_at(self, match: Match, lapsed: Iterable[Hashable]) -> Hashable:
        """A long `gap_seconds` outlasts the engine's memory of someone who stood and was hidden."""
        for old in lapsed:
            if isinstance(old, Person) and old.slot == GONE and old in self.episodes:
                was = self.episodes[old].match
                if (
                    was.is_still
                    and math.dist(was.position or (), match.position or ()) < _SAME_SPOT
                ):
                    return old
        return None


def _is_over(episode: Episode, t: float, sighting: Sighting, gap: float, holds: bool) -> bool:
    """Time spent hidden is no gap if the person comes back, and all of it is if they do not."""
    seen = sighting.last_seen
    if any(p.slot != GONE and seen[p.slot] == t for p in episode.hidden):
        episode.gap_began = t
    episode.hidden = tuple(p for p in episode.match.people if p.slot != GONE and seen[p.slot] < t)
    return t - episode.gap_began > gap and (holds or not episode.hidden)
