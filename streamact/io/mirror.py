"""What is open in a running service, as far as one can tell from its events. No I/O."""

import logging
from collections import defaultdict
from typing import Any

log = logging.getLogger(__name__)

EventMap = dict[str, Any]


def ending(event: EventMap, reason: str, t: float) -> EventMap:
    """Make the end of an open event, for when the engine that started it cannot."""
    t = max(t, event["t"])
    return event | {"change": "end", "reason": reason, "t": t, "until": max(t, event["since"])}


class OpenEvents(dict[str, EventMap]):
    """One feed's open events by id, each as it last stood."""

    def apply(self, event: EventMap) -> EventMap:
        if event["change"] == "end":
            del self[event["id"]]
        else:
            self[event["id"]] = event
        return event


class Mirror:
    """Repairs a stream with holes, so that each id has one start and, in time, one end."""

    def __init__(self) -> None:
        self.run: str | None = None
        self.open: defaultdict[str, OpenEvents] = defaultdict(OpenEvents)  # by feed
        self.missed = 0
        self.restarts = 0
        self._seq: dict[str, int] = {}
        self._with_gaps: set[str] = set()
        self._offered_run: str | None = None
        self._offered: dict[str, dict[str, Any]] = {}

    @property
    def has_gaps(self) -> bool:
        return bool(self._with_gaps)

    def offer(self, state: dict[str, Any]) -> None:
        """Take note of an answer from /state.

        It is used only once the stream has passed it or gone quiet. Events that are still on
        their way may hold something short, which the state no longer shows.
        """
        if self._offered and self._offered_run == state["run"]:
            # A reader that is always behind would never reach a state that keeps being replaced.
            self._offered = state["feeds"] | self._offered
        else:
            self._offered_run, self._offered = state["run"], dict(state["feeds"])

    def accept(self, event: EventMap) -> list[EventMap]:
        """Return what to tell a consumer, given the next event from the wire."""
        told = self._enter(event["run"])
        feed, seq = event["feed"], event["seq"]
        offered = self._offered.get(feed) if self._offered_run == self.run else None
        if offered is not None and offered["seq"] < seq:
            told += self._adopt(feed)
        if seq <= self._seq.get(feed, 0):
            return told
        if self._advance(feed, seq - 1):
            self._with_gaps.add(feed)
        self._seq[feed] = seq

        if event["id"] not in self.open[feed] and event["change"] != "start":
            start = {key: value for key, value in event.items() if key not in ("reason", "until")}
            told.append(self.open[feed].apply(start | {"change": "start", "recovered": True}))
            if event["change"] == "update":
                return told
        return [*told, self.open[feed].apply(event)]

    def settle(self) -> list[EventMap]:
        """Return what the offered state adds, now that nothing more is on its way."""
        if self._offered_run is None:
            return []
        told = self._enter(self._offered_run)
        for feed in list(self._offered):
            told += self._adopt(feed)
        self._offered_run = None
        return told

    def _enter(self, run: str) -> list[EventMap]:
        if run == self.run:
            return []
        if self.run is not None:
            self.restarts += 1
            log.warning("the engine has restarted")
        if self._offered_run != run:
            self._offered_run, self._offered = None, {}
        self.run, self._seq, self._with_gaps = run, {}, set()
        orphans = [event for events in self.open.values() for event in events.values()]
        return [self._end(event, "restarted", event["t"]) for event in orphans]

    def _adopt(self, feed: str) -> list[EventMap]:
        state = self._offered.pop(feed)
        if state["seq"] < self._seq.get(feed, 0):
            return []
        self._advance(feed, state["seq"])
        self._with_gaps.discard(feed)
        ours, theirs = self.open[feed], {event["id"]: event for event in state["open"]}
        over = [event for id, event in ours.items() if id not in theirs]
        told = [self._end(event, "missed", state["t"] or event["t"]) for event in over]
        for id, event in theirs.items():
            if id not in ours or ours[id]["seq"] < event["seq"]:
                change = "update" if id in ours else "start"
                told.append(ours.apply(event | {"change": change, "recovered": True}))
        return told

    def _advance(self, feed: str, seq: int) -> int:
        """Skip to `seq`, and return over how many. Events before one joined are not missed."""
        skipped = seq - self._seq.get(feed, 0)
        if skipped and feed in self._seq:
            self.missed += skipped
            log.warning("missed %d events of feed %r", skipped, feed)
        self._seq[feed] = seq
        return skipped

    def _end(self, event: EventMap, reason: str, t: float) -> EventMap:
        return self.open[event["feed"]].apply(ending(event, reason, t) | {"recovered": True})
