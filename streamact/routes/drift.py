"""Notices when a route model no longer fits its site, as after a camera has moved."""

from collections import deque

from streamact.core.event_log import EventLog
from streamact.routes.model import Alarm

LABEL = "routes_outdated"
JOURNEYS = 50  # on routes; so many that one party of visitors does not make up half of them
# When the model was trained, at most a tenth of the journeys on routes fitted poorly.
OUTDATED, RECOVERED = 0.5, 0.25


class DriftMonitor:
    """Some journeys never did follow a route. They are allowed for, and the window is longer."""

    def __init__(self, event_log: EventLog, alarm: Alarm) -> None:
        self._event_log, self._poor_fit = event_log, alarm.poor_fit
        self._window = round(JOURNEYS / (1 - alarm.strays))
        self._latest, self._poor = deque[bool](), 0
        self._event: str | None = None

    @property
    def share(self) -> float:
        """The share of the last JOURNEYS that fitted poorly. Any yet to come count as fitting."""
        return max(1 - (self._window - self._poor) / JOURNEYS, 0.0)

    def add(self, misfit: float) -> None:
        """Count a journey that has ended."""
        self._latest.append(poor := misfit > self._poor_fit)
        self._poor += poor - (len(self._latest) > self._window and self._latest.popleft())
        log, share = self._event_log, self.share
        if share <= RECOVERED:
            self.close("recovered")
        elif share > OUTDATED and not self._event:
            detail = (
                "under half as many journeys as usual fit a route: "
                "if the camera or the site has changed, train the routes again"
            )
            self._event = log.start("feed", LABEL, (), log.t, 1.0, None, detail=detail)

    def close(self, reason: str) -> None:
        if self._event:
            self._event_log.end(self._event, reason, self._event_log.t)
            self._event = None
