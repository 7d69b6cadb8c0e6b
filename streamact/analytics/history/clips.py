"""Cuts a short clip of the nearby tracks around each alert."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from streamact.core.arrays import Floats
from streamact.core.event import Event
from streamact.core.sighting import Person, Sighting

SECONDS_EITHER_SIDE = 10.0
SAMPLE_SECONDS = 0.19  # five samples a second, despite jitter
RADIUS = 15.0  # metres
MAX_TRACKS = 50
MAX_PENDING = 20  # so a feed gets two clips a second at most, however many alerts it has
MAX_CROWD = 20_000  # a larger one's samples would take over 50 MB
_SAMPLES_PER_SEARCH = 10  # nobody passes through the circle unnoticed in two seconds


class _Sample(NamedTuple):
    t: float
    people: list[Person]  # by slot
    xy: Floats  # by slot, and NaN for those not seen


class ClipCutter:
    def __init__(self) -> None:
        self._samples: deque[_Sample] = deque()
        self._pending: deque[tuple[Event, dict[Person, int]]] = deque()  # with members' slots

    def observe(self, sighting: Sighting, alerts: list[Event]) -> dict[str, dict[str, Any]]:
        """Take a frame and the alerts that it started. Returns finished clips, by alert id."""
        samples, t = self._samples, sighting.t
        clips = self.finish() if samples and t < samples[-1].t else {}  # the clock was reset
        if len(sighting.slots) > MAX_CROWD:
            return clips
        for alert in alerts[: MAX_PENDING - len(self._pending)]:
            names = set(alert.persons[:MAX_TRACKS])
            members = {p: slot for slot, p in enumerate(sighting.people) if p.name in names}
            self._pending.append((alert, members))
        if samples and t < samples[-1].t + SAMPLE_SECONDS:
            return clips
        while self._pending and t > self._pending[0][0].t + SECONDS_EITHER_SIDE:
            clips |= self._cut(*self._pending.popleft())
        while samples and samples[0].t < t - 2 * SECONDS_EITHER_SIDE:
            samples.popleft()
        xy = np.full((len(sighting.people), 2), np.nan)
        xy[sighting.slots] = sighting.xy
        samples.append(_Sample(t, list(sighting.people), xy))
        return clips

    def finish(self) -> dict[str, dict[str, Any]]:
        """Return what there is of the clips still being made."""
        clips: dict[str, dict[str, Any]] = {}
        while self._pending:
            clips |= self._cut(*self._pending.popleft())
        self._samples.clear()
        return clips

    def _cut(self, alert: Event, members: dict[Person, int]) -> dict[str, dict[str, Any]]:
        samples = [s for s in self._samples if abs(s.t - alert.t) <= SECONDS_EITHER_SIDE]
        chosen = [*(members | _nearby(samples, alert.position)).items()][:MAX_TRACKS]
        slots = np.array([slot for _, slot in chosen], np.int64)
        xy = np.full((len(samples), len(chosen), 2), np.nan)
        for row, (_, people, places) in zip(xy, samples, strict=True):
            # A slot may have been someone else's, earlier or later.
            count = len(people)
            own = [k for k, (p, slot) in enumerate(chosen) if slot < count and people[slot] is p]
            row[own] = places[slots[own]]
        times, tracks = np.array([sample.t for sample in samples]).round(3), []
        for (person, _), x, y in zip(chosen, *xy.round(2).T, strict=True):
            if (seen := ~np.isnan(x)).any():
                who = {"person": person.name, "id": person.id, "member": person in members}
                tracks.append(who | {"t": times[seen], "x": x[seen], "y": y[seen]})
        return {alert.id: {"t": alert.t, "tracks": tracks}}


def _nearby(samples: list[_Sample], centre: tuple[float, float] | None) -> dict[Person, int]:
    """Return the slots of those who came within the radius, the nearest first."""
    if centre is None:
        return {}
    found: list[tuple[float, int, Person]] = []
    for sample in samples[::-_SAMPLES_PER_SEARCH]:
        distances = np.hypot(*(sample.xy - centre).T)
        near = np.flatnonzero(distances <= RADIUS)
        near = near[distances[near].argsort()[:MAX_TRACKS]].tolist()
        found += [(distances[slot], slot, sample.people[slot]) for slot in near]
    return {person: slot for _, slot, person in sorted(found, key=lambda entry: entry[0])}
