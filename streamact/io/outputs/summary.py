"""What a replay says at its end."""

from collections import Counter
from collections.abc import Iterator

from streamact.core.event import Event
from streamact.core.stats import Stats


class FeedSummary:
    """Follows one feed's events."""

    def __init__(self) -> None:
        self.time_fault: str | None = None  # what the engine last said of the unit of time
        self._started: Counter[str] = Counter()
        self._frames = self._frames_at_fault = 0
        self._at_fault = False

    def has_wrong_time_unit(self, stats: Stats) -> bool:
        """Whether the unit was in doubt for most of the feed, and not just after a stray time."""
        stray = 0 < stats.frames_rejected.total() < stats.frames
        return self._frames_at_fault >= self._frames / 2 and not stray

    def add_frame(self, events: list[Event]) -> None:
        self.add(events)
        self._frames += 1
        self._frames_at_fault += self._at_fault

    def add(self, events: list[Event]) -> None:
        for event in events:
            if event.change == "start":
                self._started[event.type] += 1
            if event.type == "feed" and event.label == "time_unit":
                self.time_fault, self._at_fault = event.detail, event.change != "end"

    def lines(self, stats: Stats) -> Iterator[str]:
        """Yield the totals, and then each kind of fault that there was, by cause."""
        yield f"frames: {stats.frames:,}; events: {_listed(self._started) or 'none'}"
        faults = {
            "frames rejected": stats.frames_rejected,
            "rows skipped": stats.rows_skipped,
            "tracks broken": stats.tracks_broken,
        }
        for title, counts in faults.items():
            if counts.total():
                yield f"{title}: {_listed(counts)}"
        if stats.clock_resets:
            yield f"clock resets: {stats.clock_resets:,}"
        if self.time_fault:
            yield f"{self.time_fault} (see --time-unit)"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common() if count)
