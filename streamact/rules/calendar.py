"""Whether it is within a rule's hours and days."""

from collections.abc import Sequence
from datetime import datetime

from streamact.config.hours import Schedule
from streamact.config.rules import Rule
from streamact.config.site import Site
from streamact.core.errors import Refusal

_EPOCH_TIMES = 1e9, 1e11  # seconds: from the year 2001, and well short of epoch milliseconds


class Calendar:
    epoch: float | None = None  # the Unix time at which the feed's t was 0

    def reload(self, site: Site, rules: Sequence[Rule]) -> None:
        self._timezone = site.timezone
        self._schedules = {r.name: Schedule(r.hours, r.days) for r in rules if r.hours or r.days}
        self._minute: float | None = None
        self._off: set[str] = set()

    def require_time(self, t: float) -> None:
        """Refuse a feed that cannot tell the time of day to rules that need it."""
        if self._schedules and self.epoch is None and t < _EPOCH_TIMES[0]:
            raise Refusal(
                f"rule {next(iter(self._schedules))!r} has hours or days, but the feed's t is not "
                "epoch time: say when t was 0, with --start-time or `Engine.epoch`"
            )

    def includes(self, rule: Rule, t: float) -> bool:
        """Should the time of day become unknown, every rule is on, so that none misses anything."""
        if rule.name not in self._schedules:
            return True
        earliest, latest = _EPOCH_TIMES
        now = t if t >= earliest or self.epoch is None else self.epoch + t
        if now // 60 != self._minute:
            self._minute, self._off = now // 60, set()
            if (now >= earliest or (self.epoch is not None and now >= 0)) and now < latest:
                local = datetime.fromtimestamp(now, self._timezone)
                self._off = {
                    n for n, schedule in self._schedules.items() if not schedule.includes(local)
                }
        return rule.name not in self._off
