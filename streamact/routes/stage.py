"""Announces each person's route: one event a journey, updated when the decision changes."""

import math
from typing import Any

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.budget import OVERLOAD
from streamact.core.event_log import EventLog
from streamact.core.sighting import Sighting
from streamact.routes.drift import DriftMonitor
from streamact.routes.evidence import FIRST_PLACE, PLACE, RECENT
from streamact.routes.filter import ANOMALOUS, UNDECIDED, RouteFilter
from streamact.routes.grid import corners
from streamact.routes.model import UNUSUAL, RouteModel
from streamact.routes.steps import FEWEST_STEPS

AGAINST = math.cos(math.radians(60))  # the widest angle with a route's reverse for a wrong way
BEATEN_TRACK = -2.0  # the least log density of a place where a route's tracks go


class RouteStage:
    def __init__(self, event_log: EventLog, model: RouteModel) -> None:
        self._event_log = event_log
        self._model = model
        self._filter = RouteFilter(model)
        self._events: dict[int, str] = {}  # by slot
        self._latest: Sighting | None = None
        self._labels = self._every_label = frozenset([*model.names, UNUSUAL])  # to announce
        self._widened = False
        self.drift = DriftMonitor(event_log, model.alarm)

    def announce_only(self, labels: frozenset[str] | None) -> None:
        """Announce only these routes, or all if None.

        If there are none, nobody is followed. Whoever is in view then stays without a route, since
        the rest of a journey can look unlike the whole.
        """
        named = {label.casefold() for label in (self._every_label if labels is None else labels)}
        labels = frozenset(label for label in self._every_label if label.casefold() in named)
        if labels == self._labels:
            return
        self._widened |= bool(labels - self._labels)
        self._labels = labels
        for slot, event in list(self._events.items()):
            if self._event_log.open[event].label not in labels:
                self._event_log.end(self._events.pop(slot), OVERLOAD, self._event_log.t)
        if not labels:
            self._filter.tracks.now["rows"] = 0

    def observe(self, sighting: Sighting) -> None:
        self._latest = sighting
        self._filter.make_room(len(sighting.people))
        if len(sighting.ended) or len(sighting.handovers):
            self._settle(sighting)
        if self._labels:
            changed = self._filter.follow(sighting)
            if self._widened:
                changed, self._widened = np.flatnonzero(sighting.live).tolist(), False
            for slot in changed:
                self._announce(sighting, slot)

    def close(self, reason: str) -> None:
        self.drift.close(reason)
        if self._latest is not None:
            for slot in list(self._events):
                self._end(self._latest, slot, reason)

    def by_name(self, slots: Ints) -> list[dict[str, float]]:
        """Return each route's probability by its name. Someone who is not followed has none."""
        followed = self._filter.tracks.now["rows"][slots].tolist()
        rows = zip(followed, self._posteriors(slots).round(4).tolist(), strict=True)
        return [dict(zip(self._model.names, p, strict=True)) if known else {} for known, p in rows]

    def columns(self, slots: Ints) -> dict[str, list[Any]]:
        posterior, names, tracks = self._posteriors(slots), self._model.names, self._filter.tracks
        route = [names[route] for route in posterior.argmax(axis=1).tolist()]
        p, score = posterior.max(axis=1).round(4).tolist(), tracks.now["score"][slots].round(4)
        unusual = score.tolist()
        for row in (tracks.now["rows"][slots] == 0).nonzero()[0].tolist():
            route[row] = p[row] = unusual[row] = ""
        return {"route": route, "route_p": p, "unusual": unusual}

    def _posteriors(self, slots: Ints) -> Floats:
        if not (latest := self._latest):
            return np.empty((0, len(self._model.names)))
        return self._filter.probabilities(slots, latest.last_seen[slots], latest.last_xy[slots])

    def _settle(self, sighting: Sighting) -> None:
        """End the journeys of those who left, and put right those that were someone else's."""
        mistaken, tracks = sighting.handovers[:, 0].tolist(), self._filter.tracks.now
        rows, misfits = tracks["rows"], tracks["misfit"]
        for slot in (ended := sighting.ended.tolist()):
            if slot in self._events:
                self._end(sighting, slot, "merged" if slot in mistaken else "left")
            if slot not in mistaken and rows.item(slot) > FEWEST_STEPS:
                self.drift.add(misfits.item(slot))
        for slot in mistaken:
            if slot not in ended:
                self._filter.roll_back(slot, sighting.t)
                self._announce(sighting, slot)

    def _announce(self, sighting: Sighting, slot: int) -> None:
        """Bring a slot's event into line with the filter's decision."""
        tracks, event = self._filter.tracks.now, self._events.get(slot)
        decision = tracks["decision"].item(slot) if tracks["rows"].item(slot) else UNDECIDED
        if decision == UNDECIDED:
            if event:
                self._end(sighting, slot, "retracted")
            return
        label = UNUSUAL if decision == ANOMALOUS else self._model.names[decision]
        if label not in self._labels:
            if event:
                self._end(sighting, slot, OVERLOAD)
            return
        if event and self._event_log.open[event].label == label:
            return
        detail = self._why_unusual(slot) if label == UNUSUAL else None
        p, position = round(tracks["p"].item(slot), 3), _position(sighting, slot)
        if event:
            self._event_log.update(event, label=label, p=p, position=position, detail=detail)
        else:
            people, since = (sighting.people[slot],), tracks["since"].item(slot)
            self._events[slot] = self._event_log.start(
                "route", label, people, since, p, position, detail=detail
            )

    def _why_unusual(self, slot: int) -> str:
        now, evidence, checkpoints, _ = self._filter.tracks
        records = now[slot], checkpoints[self._filter.older_checkpoint(slot)]
        here, before = (np.array([at["x"], at["y"]]) for at in records)
        fields, places = self._model.densities.motions, evidence[slot, RECENT + PLACE]
        if places.max() < BEATEN_TRACK:
            began_on_route = evidence[slot, FIRST_PLACE].max() > BEATEN_TRACK
            return "detour" if began_on_route else "where nobody goes"
        branch, nodes = places.argmax(), list(corners(fields.grid, *here)[0])
        headings = fields.motion[nodes][:, fields.used[branch], :2]
        flow = np.einsum("nk,nki->i", self._model.usage[nodes, branch], headings)
        against = flow @ (before - here) > AGAINST * math.hypot(*flow) * math.dist(before, here)
        return "wrong way" if against else "detour"

    def _end(self, sighting: Sighting, slot: int, reason: str) -> None:
        event, until = self._events.pop(slot), sighting.last_seen.item(slot)
        p = round(self._filter.tracks.now["p"].item(slot), 3)
        self._event_log.end(event, reason, until, None, position=_position(sighting, slot), p=p)


def _position(sighting: Sighting, slot: int) -> tuple[float, float]:
    return round(sighting.last_xy.item(slot, 0), 3), round(sighting.last_xy.item(slot, 1), 3)
