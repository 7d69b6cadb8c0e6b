"""What a replay says at its end."""

from collections import Counter
from collections.abc import Iterator

from streamact.stats import Stats


def summary(stats: Stats, skipped: Counter[str], started: Counter[str]) -> Iterator[str]:
    """Yield one feed's totals, and then each kind of fault that it had, by cause."""
    yield f"{stats.frames:,} frames; events: {_listed(started) or 'none'}"
    faults = {
        "frames rejected": stats.frames_rejected,
        "rows skipped": stats.rows_skipped + skipped,
        "tracks broken": stats.tracks_broken,
    }
    for title, counts in faults.items():
        if counts.total():
            yield f"{counts.total():,} {title}: {_listed(counts)}"
    if stats.clock_resets:
        yield f"clock resets: {stats.clock_resets:,}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common() if count)
