"""Announces each track's route: one event a track, updated when the decision changes."""

from typing import Any

import numpy as np

from streamact.core.arrays import Floats, Ints
from streamact.core.budget import OVERLOAD
from streamact.core.event_log import EventLog
from streamact.core.sighting import Sighting
from streamact.routes.filter import ANOMALOUS, UNDECIDED, RouteFilter
from streamact.routes.model import UNUSUAL, RouteModel


class RouteStage:
    def __init__(self, event_log: EventLog, model: RouteModel) -> None:
        self._event_log = event_log
        self._model = model
        self._filter = RouteFilter(model)
        self._events: dict[int, str] = {}  # by slot
        self._latest: Sighting | None = None
        self._labels = self._every_label = frozenset([*model.names, UNUSUAL])  # to announce
        self.resting = False

    def announce_only(self, labels: frozenset[str] | None) -> None:
        """Announce only these routes, or all if None. If there are none, follow nobody."""
        named = {label.casefold() for label in (self._every_label if labels is None else labels)}
        labels = frozenset(label for label in self._every_label if label.casefold() in named)
        if labels == self._labels:
            return
        self._labels = labels
        for slot, event in list(self._events.items()):
            if self._event_log.open[event].label not in labels:
                self._event_log.end(self._events.pop(slot), OVERLOAD, self._event_log.t)
        decisions, said = self._filter.tracks.decision, list(self._events)
        kept = decisions[said]
        # The others are decided again at their next step.
        decisions[:], decisions[said] = UNDECIDED, kept

    def observe(self, sighting: Sighting) -> None:
        self._latest = sighting
        if len(sighting.ended):
            for slot in sighting.ended.tolist():
                if slot in self._events:
                    self._end(sighting, slot, "left")
        if not self._labels:
            self.resting = True
            return
        if self.resting:  # the way that anyone came is not known
            sighting, self.resting = sighting._replace(born=np.arange(len(sighting.people))), False
        for slot in self._filter.follow(sighting):
            self._announce(sighting, slot)

    def close(self, reason: str) -> None:
        if self._latest is not None:
            for slot in list(self._events):
                self._end(self._latest, slot, reason)

    def probabilities(self, slots: Ints) -> Floats:
        """Return (slots, routes), in the order of the model's names."""
        xy = self._latest.last_xy[slots] if self._latest else np.empty((0, 2))
        return self._filter.probabilities(slots, xy)

    def columns(self, slots: Ints) -> dict[str, list[Any]]:
        posterior, names = self.probabilities(slots), self._model.names
        return {
            "route": [names[route] for route in posterior.argmax(axis=1).tolist()],
            "route_p": posterior.max(axis=1).round(4).tolist(),
            "unusual": np.round(self._filter.tracks.score[slots], 3).tolist(),
        }

    def _announce(self, sighting: Sighting, slot: int) -> None:
        tracks = self._filter.tracks
        decision = tracks.decision.item(slot)
        if decision == UNDECIDED:
            if slot in self._events:
                self._end(sighting, slot, "retracted")
            return
        if decision == ANOMALOUS:
            label, p = UNUSUAL, 1 - self._model.alarm.false_alarms
        else:
            label, p = self._model.names[decision], tracks.posterior.item(slot, decision)
        if label not in self._labels:
            if slot in self._events:
                self._end(sighting, slot, OVERLOAD)
            return
        p, position = round(p, 3), _position(sighting, slot)
        if slot in self._events:
            self._event_log.update(self._events[slot], label=label, p=p, position=position)
        else:
            members, since = (sighting.people[slot],), tracks.since.item(slot)
            self._events[slot] = self._event_log.start("route", label, members, since, p, position)

    def _end(self, sighting: Sighting, slot: int, reason: str) -> None:
        event = self._events.pop(slot)
        label, final = self._event_log.open[event].label, {}
        if label != UNUSUAL:
            route = self._model.names.index(label)
            final["p"] = round(self._filter.tracks.posterior.item(slot, route), 3)
        until = sighting.last_seen.item(slot)
        self._event_log.end(event, reason, until, None, position=_position(sighting, slot), **final)


def _position(sighting: Sighting, slot: int) -> tuple[float, float]:
    return round(sighting.last_xy.item(slot, 0), 3), round(sighting.last_xy.item(slot, 1), 3)
