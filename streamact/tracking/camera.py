"""One tracker's way from messages to the people whom it sees."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from streamact.config.feeds import settings_for
from streamact.config.site import Site
from streamact.core.arrays import Ints
from streamact.core.frame import TrackId
from streamact.core.message import SECONDS, Message
from streamact.core.sighting import GONE, Sighting
from streamact.core.stats import Stats
from streamact.tracking.assembly import FrameAssembler
from streamact.tracking.clock import Clock, Fault, Taken
from streamact.tracking.ground.exclusion import Exclusion
from streamact.tracking.ground.intake import Intake
from streamact.tracking.identity.mender import Mender
from streamact.tracking.tracks.ids import track_id
from streamact.tracking.tracks.roster import Roster


class Camera:
    """`admit` says which frames to believe, and `see` then takes each of those in turn."""

    def __init__(self, site: Site, feed: str, stats: Stats, names: Callable[[], str]) -> None:
        settings = settings_for(site.feeds, feed)
        self.feed = feed
        self._intake = Intake(settings, stats.rows_skipped, Exclusion(site, feed))
        self._clock = Clock(site.engine.occlusion_seconds, stats.frames_rejected)
        self._assembler = FrameAssembler(SECONDS[settings.time_unit])
        self._roster = Roster(stats.rows_skipped, stats.tracks_broken)
        name_for = _name_of_tag if settings.fixed_ids else lambda _: names()
        self._mender = Mender(self._roster, name_for, settings.fixed_ids)
        self.people = self._mender.people
        self.thinned = False  # Frames are being shed, so a long step is nobody's absence.
        self._stats = stats
        self._seq: int | None = None
        self._seen: tuple[Message, Ints | None, Ints] | None = None  # its rows kept, their slots

    @property
    def now(self) -> float:
        return self._clock.now

    @property
    def period(self) -> float:
        return self._clock.period

    @property
    def patience(self) -> float:
        return self._clock.patience

    @property
    def stuck(self) -> bool:
        return self._clock.stuck

    @property
    def fault(self) -> Fault | None:
        return self._clock.fault

    def admit(self, message: Message) -> list[Taken]:
        self._clock.fault, self._clock.thinned = None, self.thinned
        return self._admit(self._assembler.take(message))

    def flush(self) -> list[Taken]:
        """Decide on what is held, since no more is coming."""
        return self._admit(self._assembler.flush()) + self._clock.flush()

    def see(self, taken: Taken) -> Sighting:
        rows, message, mender = taken.rows, taken.rows.message, self._mender
        self._stats.frames += len(message.parts) or 1
        if taken.after_reset:
            self.end_all()
        elif message.seq is not None and self._seq is not None and message.seq < self._seq:
            mender.forget_ids()  # The tracker has restarted, and hands its ids out anew.
        self._seq = message.seq
        tracks = self._roster.see(rows, mender.memory(taken.patience), taken.patience, mender.slack)
        if tracks.rows is not None:
            rows = rows.take(tracks.rows)
        sighting = mender.see(rows, tracks.slots, taken.patience, self.period)
        self._seen = message, rows.kept, sighting.slots
        return sighting

    def slots_of(self, message: Message) -> Ints:
        """Return who is in each row of the latest message, or GONE for a row that was skipped."""
        if self._seen and self._seen[0] is message:
            _, kept, seen = self._seen
            if kept is None:
                return seen
            slots = np.full(len(message.ids), GONE)
            slots[kept] = seen
            return slots
        if self._assembler.is_split or (self._seen and message in self._seen[0].parts):
            return np.array([self._mender.slot_of(track_id(id)) for id in message.ids], np.int64)
        return np.full(len(message.ids), GONE)

    def end_all(self) -> None:
        self._roster.forget_ids()
        self._mender.end_all()
        self._seen = None

    def silent_cameras(self) -> dict[str, float]:
        return {}

    def take_notice(self) -> str | None:
        return self._intake.take_notice()

    def reload(self, site: Site) -> None:
        self._intake.exclusion = Exclusion(site, self.feed)

    def repairs(self) -> Counter[tuple[str, str]]:
        return Counter({(self.feed, kind): n for kind, n in self._mender.repairs().items()})

    def _admit(self, frames: list[Message]) -> list[Taken]:
        taken = []
        for frame in frames:
            taken += self._clock.admit(self._intake.rows(frame), self._roster.knows_any)
        return taken


def _name_of_tag(id: TrackId) -> str:
    return f"p-{id}"
