"""Whether it is within a rule's hours and days."""

from collections.abc import Sequence
from datetime import datetime

from streamact.config.hours import Schedule
from streamact.config.rules import Rule
from streamact.config.site import Site
from streamact.core.errors import Refusal
from streamact.core.event import is_unix_time

_FURTHEST = 5e10  # seconds either side of 1970 for which `datetime` has a year


class Calendar:
    epoch: float | None = None  # the Unix time at which the feed's t was 0

    def reload(self, site: Site, rules: Sequence[Rule]) -> None:
        self._timezone = site.timezone
        self._schedules = {r.name: Schedule(r.hours, r.days) for r in rules if r.hours or r.days}
        self._minute: float | None = None
        self._off: set[str] = set()

    def require_time(self, t: float) -> None:
        """Refuse a feed that cannot tell the time of day to rules that need it."""
        if self._schedules and self.epoch is None and not is_unix_time(t):
            raise Refusal(
                f"rule {next(iter(self._schedules))!r} has hours or days, but the feed's t is not "
                "epoch time: say when t was 0, with --start-time or `Engine.epoch`"
            )

    def includes(self, rule: Rule, t: float) -> bool:
        """Should the time of day become unknown, every rule is on, so that none misses anything."""
        if rule.name not in self._schedules:
            return True
        if not is_unix_time(t) and self.epoch is None:
            return True
        now = t if is_unix_time(t) else t + (self.epoch or 0.0)
        if now // 60 != self._minute:
            self._minute, self._off = now // 60, set()
            if abs(now) < _FURTHEST:
                local = datetime.fromtimestamp(now, self._timezone)
                self._off = {
                    n for n, schedule in self._schedules.items() if not schedule.includes(local)
                }
        return rule.name not in self._off
