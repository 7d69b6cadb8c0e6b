"""What a replay says at its end."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from streamact.core.event import Event
from streamact.core.sighting import Sighting
from streamact.core.stats import Stats

# The share of all movement above which so much running is more likely a wrong clock.
_MOST_RUNNING = 1 / 3
_ENOUGH_RUNNING = 10.0  # seconds, of all people together


class FeedSummary:
    """Follows one engine's events."""

    def __init__(self) -> None:
        self.rows = 0
        self.time_fault: str | None = None  # what the engine last said of the unit of time
        self._started: Counter[str] = Counter()
        self._alerts: Counter[str] = Counter()  # by rule
        self._moving = {"WALK": 0.0, "RUN": 0.0}  # seconds, of all people together
        self._frames = self._frames_at_fault = 0
        self._at_fault = False
        self._now, self._seconds = math.inf, 0.0  # the engine's clock, and how long it has run

    def add_frame(self, rows: int, sighting: Sighting | None) -> None:
        if sighting:
            self._seconds += max(sighting.t - self._now, 0)
            self._now = sighting.t
        self.rows += rows
        self._frames += 1
        self._frames_at_fault += self._at_fault

    def add(self, events: list[Event]) -> None:
        for event in events:
            if event.change == "start":
                self._started[event.type] += 1
                if event.type == "alert":
                    self._alerts[event.label] += 1
            elif event.until and event.type == "activity" and event.label in self._moving:
                self._moving[event.label] += (event.until - event.since) * len(event.members)
            if event.type == "feed" and event.label == "time_unit":
                self.time_fault, self._at_fault = event.detail, event.change != "end"

    def has_wrong_time_unit(self, stats: Stats) -> bool:
        """Whether the unit was in doubt for most of the feed, and not just after a stray time."""
        stray = 0 < stats.frames_rejected.total() < stats.frames
        return self._frames_at_fault >= self._frames / 2 and not stray

    def has_used_rows(self, stats: Stats) -> bool:
        return stats.frames > 0 and stats.rows_skipped.total() < self.rows

    def frame_rate_doubt(self) -> str | None:
        """A frame rate that is too high makes runners of walkers, and shows in no other way."""
        running, moving = self._moving["RUN"], sum(self._moving.values())
        if running < max(_ENOUGH_RUNNING, _MOST_RUNNING * moving):
            return None
        return (
            f"{running / moving:.0%} of all movement was running: "
            "if the tracker skipped frames, check --fps and --vid-stride"
        )

    def lines(self, stats: Stats, rules: Iterable[str]) -> Iterator[str]:
        """Yield the totals, each kind of fault, and how often each rule fired."""
        yield f"frames: {stats.frames:,}; events: {_listed(self._started) or 'none'}"
        yield from faults(stats)
        if mended := Counter(kind for _, kind in stats.ids_mended.elements()):
            yield f"ids mended: {_listed(mended)}"
        if self.time_fault:
            yield f"{self.time_fault} (see --time-unit)"
        for rule in sorted(rules, key=lambda rule: -self._alerts[rule]):
            count = self._alerts[rule]
            rate = f", {count * 3600 / self._seconds:,.1f} an hour" if self._seconds else ""
            yield f"rule {rule}: {count:,} {'alert' if count == 1 else 'alerts'}{rate}"


def faults(stats: Stats) -> Iterator[str]:
    by_cause = {
        "frames rejected": stats.frames_rejected,
        "rows skipped": stats.rows_skipped,
        "tracks broken": stats.tracks_broken,
    }
    for title, counts in by_cause.items():
        if counts.total():
            yield f"{title}: {_listed(counts)}"
    if stats.clock_resets:
        yield f"clock resets: {stats.clock_resets:,}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common() if count)
