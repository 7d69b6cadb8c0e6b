"""The `feed` events: silence, faults of the clock, and rules that overload has degraded."""

from collections.abc import Mapping

from streamact.core.event_log import EventLog
from streamact.tracking.clock import ROUNDING, Fault

_RECOVERY_SECONDS = 5.0  # so that a fault that comes and goes is one event


class FeedEvents:
    def __init__(self, event_log: EventLog) -> None:
        self._event_log = event_log
        self._silence: str | None = None
        self._degraded: str | None = None
        # By label and camera: each fault's event, and when it was last shown.
        self._faults: dict[tuple[str, str], tuple[str, float]] = {}
        self._silent_cameras: dict[str, str] = {}

    @property
    def silent(self) -> bool:
        return self._silence is not None

    def fall_silent(self, seconds: float) -> None:
        self._silence = self._start("silent", f"no frame for {seconds:.3g} s")

    def observe(self, fault: Fault | None) -> None:
        """Note that a frame came, and what it showed of the clock."""
        t = self._event_log.t
        if self._silence:
            self._event_log.end(self._silence, "resumed", t)
            self._silence = None
        if fault:
            self.flag(*fault)
        for key, (id, shown) in list(self._faults.items()) if self._faults else ():
            if t - shown > _RECOVERY_SECONDS + ROUNDING:
                self._event_log.end(id, "recovered", shown)
                del self._faults[key]

    def flag(self, label: str, detail: str, camera: str = "") -> None:
        """Start a fault's event, or keep it open for a few seconds more."""
        known = self._faults.get((label, camera))
        id = known[0] if known else self._start(label, detail, camera)
        self._faults[label, camera] = id, self._event_log.t

    def watch_cameras(self, silences: Mapping[str, float], limit: float) -> None:
        """Take the seconds for which each of a scene's cameras has sent nothing."""
        for camera in [name for name in self._silent_cameras if silences.get(name, 0) < limit]:
            self._event_log.end(self._silent_cameras.pop(camera), "resumed", self._event_log.t)
        for camera, seconds in silences.items():
            if seconds >= limit and camera not in self._silent_cameras:
                detail = f"no frame for {seconds:.3g} s"
                self._silent_cameras[camera] = self._start("silent", detail, camera)

    def degrade(self, rules: tuple[str, ...]) -> None:
        """Say which rules may miss things, or that none does."""
        if not rules and self._degraded is None:
            return
        detail = f"overloaded: these rules may miss things: {', '.join(rules)}"
        if self._degraded is None:
            self._degraded = self._start("degraded", detail)
        elif not rules:
            self._event_log.end(self._degraded, "recovered", self._event_log.t)
            self._degraded = None
        elif detail != self._event_log.open[self._degraded].detail:
            self._event_log.update(self._degraded, detail=detail)

    def reset(self, old: float, new: float) -> None:
        id = self._start("clock_reset", f"t went back from {old:.15g} to {new:.15g}")
        self._event_log.end(id, "resumed", self._event_log.t)

    def close(self, reason: str) -> None:
        faults = [*(id for id, _ in self._faults.values()), *self._silent_cameras.values()]
        for id in filter(None, [self._silence, self._degraded, *faults]):
            self._event_log.end(id, reason, self._event_log.t)
        self._silence = self._degraded = None
        self._faults.clear()
        self._silent_cameras.clear()

    def _start(self, label: str, detail: str, camera: str = "") -> str:
        told = {"detail": f"{camera}: {detail}", "camera": camera} if camera else {"detail": detail}
        return self._event_log.start("feed", label, (), self._event_log.t, 1.0, None, **told)
