"""The tracking stage on its own, for tests of what comes after it."""

from streamact.config.site import Site
from streamact.core.sighting import Person
from streamact.core.stats import Stats
from streamact.tracking.adapters import message_of
from streamact.tracking.stage import tracking_for


class Tracking:
    """Takes frames one at a time, and leaves the tracker's ids as they are."""

    def __init__(self, occlusion_seconds=1.5):
        site = Site(
            engine={"occlusion_seconds": occlusion_seconds},
            feeds={"default": {"scale": 1, "fixed_ids": True}},
        )
        self.stats = Stats()
        self._stage = tracking_for(site, "default", self.stats)
        self.last = None

    def see(self, frame):
        """Return the frame's sighting. The clock is not allowed to hold a frame back."""
        stage = self._stage
        (taken,) = stage.admit(message_of(frame)) + stage.flush()
        self.last = stage.see(taken)
        return self.last

    def people(self, ids):
        """Return the people who now have these ids."""
        by_id = {p.id: p for p, live in zip(self.last.people, self.last.live, strict=True) if live}
        return tuple(by_id[id] for id in ids)


def people(*ids):
    """Make up people, for events that are written by hand."""
    return tuple(Person(f"p{id}", id, slot) for slot, id in enumerate(ids))
