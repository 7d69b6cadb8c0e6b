"""The `feed` events: silence, resets and faults of the clock."""

from streamact.ledger import Ledger
from streamact.tracking.clock import ROUNDING, Fault

_RECOVERY_SECONDS = 5.0  # so that a fault that comes and goes is one event


class Health:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._silence: str | None = None
        self._faults: dict[str, tuple[str, float]] = {}  # label -> event id, when last shown

    @property
    def silent(self) -> bool:
        return self._silence is not None

    def fall_silent(self, seconds: float) -> None:
        self._silence = self._start("silent", f"no frame for {seconds:.3g} s")

    def observe(self, fault: Fault | None) -> None:
        """Note that a frame came, and what it showed of the clock."""
        t = self._ledger.t
        if self._silence:
            self._ledger.end(self._silence, "resumed", t)
            self._silence = None
        if fault:
            known = self._faults.get(fault.label)
            self._faults[fault.label] = known[0] if known else self._start(*fault), t
        elif self._faults:
            for label, (id, shown) in list(self._faults.items()):
                if t - shown > _RECOVERY_SECONDS + ROUNDING:
                    self._ledger.end(id, "recovered", shown)
                    del self._faults[label]

    def reset(self, old: float, new: float) -> None:
        id = self._start("clock_reset", f"t went back from {old:.15g} to {new:.15g}")
        self._ledger.end(id, "resumed", self._ledger.t)

    def close(self, reason: str) -> None:
        for id in filter(None, [self._silence, *(id for id, _ in self._faults.values())]):
            self._ledger.end(id, reason, self._ledger.t)
        self._silence = None
        self._faults.clear()

    def _start(self, label: str, detail: str) -> str:
        return self._ledger.start("feed", label, (), self._ledger.t, 1.0, None, detail=detail)
