"""Scenes for rules and counts: a tracker's faults, and sightings that are written by hand."""

import zlib
from collections import Counter

import numpy as np

from streamact.analytics.stage import AnalyticsStage
from streamact.core.event_log import EventLog
from streamact.core.frame import Frame
from streamact.core.sighting import GONE, Person, Sighting
from streamact.rules.places.stage import PlaceStage
from streamact.rules.stage import RuleStage
from tests.engine.feeds import PLACES

CLASSES = PLACES + 'feeds.default.classes = ["person", "forklift", "bag"]\n'


def tracked(where, seconds, every=4.0, hidden_for=0.6, start=0.0, fps=10):
    """Film `where(t) -> {name: (x, y)}` through a tracker that wobbles and keeps losing people.

    Each comes back under a new id. A name such as "forklift-2" gives the class.
    """
    rng, frames = np.random.default_rng(0), []
    for t in np.arange(round(seconds * fps)) / fps:
        ids, xy, classes = [], [], []
        for name, place in where(t).items():
            phase = zlib.crc32(str(name).encode()) % 100 / 100 * (every - hidden_for - 1)
            spell, into = divmod(t + phase, every)
            if into < every - hidden_for:
                ids.append(f"{name}#{spell:.0f}")
                xy.append(rng.normal(place, 0.02))
                classes.append(name.partition("-")[0] if isinstance(name, str) else "person")
        frames.append(Frame(start + t, ids, xy, classes=classes))
    return frames


def names(alert):
    """Return an alert's members as `tracked` was given them."""
    return sorted(member.partition("#")[0] for member in alert.members)


class Bench:
    """The places, the rules and the counts, with no tracker and no model in front of them.

    A person is their slot, and is named "p" and that number.
    """

    SLOTS = 40

    def __init__(self, site, route_names=()):
        self.log = EventLog("default")
        self.places = PlaceStage(site.places_for("default"))
        self.rules = RuleStage(site, self.log, self.places, route_names, Counter())
        self.analytics = AnalyticsStage("default", self.places, site.grammar, 60, "v")
        self.people = [Person(f"p{slot}", slot, GONE) for slot in range(self.SLOTS)]
        self.events, self.t = [], -0.1
        self._live, self._seen = np.zeros(self.SLOTS, bool), np.zeros(self.SLOTS)
        self._xy = np.zeros((self.SLOTS, 2))

    def see(self, positions, ended=(), handovers=(), put_back=None, noise=0.0):
        """Take the next frame, a tenth of a second on. Whoever is live and left out is hidden."""
        self.log.t = self.t = round(self.t + 0.1, 6)
        slots = np.array(list(positions), np.int64)
        xy = np.array(list(positions.values()), float).reshape(-1, 2)
        born = slots[~self._live[slots]]
        self._live[slots], self._live[list(ended)] = True, False
        self._seen[slots], self._xy[slots] = self.t, xy
        for slot, (t, place) in (put_back or {}).items():
            self._seen[slot], self._xy[slot] = t, place
        for slot, person in enumerate(self.people):
            person.slot = slot if self._live[slot] else GONE
        changes = np.array(ended, np.int64), np.array(handovers, np.int64).reshape(-1, 2)
        by_slot = self.people, self._live, np.ones(self.SLOTS, bool), self._seen, self._xy
        noises = np.tile([noise**2, 0, noise**2], (len(slots), 1))
        sighting = Sighting(self.t, slots, xy, noises, born, *changes, *by_slot)
        self.places.observe(sighting)
        self.analytics.observe(sighting)
        self._listen()
        self.rules.observe(sighting, 0.1)

    def run(self, where, until):
        """Take frames of `where(t)` up to, and not including, a time."""
        while self.t + 0.1 < until - 1e-6:
            self.see(where(round(self.t + 0.1, 6)))

    def open(self, type, label, slots, p=0.9, position=(0, 5), **fields):
        people = tuple(self.people[slot] for slot in slots)
        return self.log.start(type, label, people, self.t, p, position, **fields)

    def close(self):
        """Return the alerts that have started, and each place's totals."""
        self.places.end_scene()
        self.rules.end_scene("closed")
        self._listen()
        self.analytics.end_scene()
        started = [e for e in self.events if (e.type, e.change) == ("alert", "start")]
        return started, {tally.place: tally for tally in self.analytics.totals()}

    def _listen(self):
        said = self.log.drain()
        self.rules.read(said)
        self.analytics.read(said)
        self.events += said
