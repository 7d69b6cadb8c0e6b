"""Notices when a route model no longer fits its site, as after a camera has moved."""

from collections import deque

from streamact.core.event_log import EventLog

LABEL = "routes_outdated"
JOURNEYS = 50  # so many that one party of visitors does not make up half of them
# When the model was trained, at most a tenth of the journeys fitted poorly.
OUTDATED, RECOVERED = 0.5, 0.25


class DriftMonitor:
    def __init__(self, event_log: EventLog, poor_fit: float) -> None:
        self._event_log, self._poor_fit = event_log, poor_fit
        self._poor = deque[bool](maxlen=JOURNEYS)
        self._event: str | None = None

    @property
    def share(self) -> float:
        """The share of the last JOURNEYS that fitted poorly. Any yet to come count as fitting."""
        return self._poor.count(True) / JOURNEYS

    def add(self, misfit: float) -> None:
        """Count a journey that has ended."""
        self._poor.append(misfit > self._poor_fit)
        log, share = self._event_log, self.share
        if share <= RECOVERED:
            self.close("recovered")
        elif share > OUTDATED and not self._event:
            detail = (
                f"over half of the last {JOURNEYS} journeys fit no route well: "
                "if the camera or the site has changed, train the routes again"
            )
            self._event = log.start("feed", LABEL, (), log.t, 1.0, None, detail=detail)

    def close(self, reason: str) -> None:
        if self._event:
            self._event_log.end(self._event, reason, self._event_log.t)
            self._event = None
