"""The way from a tracker's messages to sightings, for the live engine and for hindsight alike."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import numpy as np

from streamact.config.feeds import settings_for
from streamact.config.site import Site
from streamact.core.arrays import Ints
from streamact.core.message import Message
from streamact.core.sighting import GONE, Sighting
from streamact.core.stats import Stats
from streamact.tracking.adapters import message_of
from streamact.tracking.clock import Clock, Taken
from streamact.tracking.ground.intake import Intake
from streamact.tracking.roster import Roster


class TrackingStage:
    """`admit` says which frames to believe, and `see` then takes each of those in turn."""

    def __init__(self, site: Site, feed: str, stats: Stats, first_number: int = 1) -> None:
        self.intake = Intake(settings_for(site.feeds, feed), stats.rows_skipped)
        self.clock = Clock(site.engine.occlusion_seconds, stats.frames_rejected)
        self._stats = stats
        self._numbers = count(first_number)
        self.roster = self._new_roster()

    def admit(self, message: Message) -> list[Taken]:
        return self.clock.admit(self.intake.rows(message), self.roster.knows_any)

    def see(self, taken: Taken) -> Sighting:
        if taken.after_reset:
            self.roster = self._new_roster()
        self._stats.frames += 1
        return self.roster.see(taken.rows, taken.patience)

    def row_slots(self, taken: Taken) -> Ints:
        """Return the slot of each row in the message that was last seen, or GONE if skipped."""
        if taken.rows.kept is None:
            return self.roster.row_slots
        slots = np.full(len(taken.rows.message.ids), GONE)
        slots[taken.rows.kept] = self.roster.row_slots
        return slots

    def follow(self, frames: Iterable[Any]) -> Iterator[tuple[Taken, Sighting]]:
        """Take a whole feed."""
        for frame in frames:
            for taken in self.admit(message_of(frame)):
                yield taken, self.see(taken)
        for taken in self.clock.flush():
            yield taken, self.see(taken)

    def _new_roster(self) -> Roster:
        return Roster(self._stats.rows_skipped, self._stats.tracks_broken, self._numbers)


def sightings(frames: Iterable[Any], site: Site | None = None) -> Iterator[Sighting]:
    """Follow one feed's frames as the engine does. Each sighting is valid until the next."""
    for _, sighting in TrackingStage(site or Site(), "default", Stats()).follow(frames):
        yield sighting
