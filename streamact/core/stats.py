"""What an engine has counted."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(slots=True)
class Stats:
    """Totals since the engine was made, except for `people` and `open_events`, which are current.

    docs/events.md lists the causes.
    """

    frames: int = 0  # acted on; rejected ones are not among them
    frames_rejected: Counter[str] = field(default_factory=Counter)  # by cause
    rows_skipped: Counter[str] = field(default_factory=Counter)  # by cause
    tracks_broken: Counter[str] = field(default_factory=Counter)  # by cause
    ids_mended: Counter[tuple[str, str]] = field(default_factory=Counter)  # by camera and kind
    clock_resets: int = 0
    route_misfit: float = 0.0  # the share of the latest journeys that fit no route well
    people: int = 0
    open_events: Counter[tuple[str, str]] = field(default_factory=Counter)  # by type and label
    alerts_held_back: Counter[str] = field(default_factory=Counter)  # by rule
    move_counts: dict[str, tuple[int, int]] = field(default_factory=dict)  # proposed, accepted
    stage_seconds: dict[str, float] = field(default_factory=dict)  # only with a timer
