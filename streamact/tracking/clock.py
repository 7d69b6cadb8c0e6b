"""Which frames to believe, going by their times."""

import math
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from streamact.core.limits import MAX_FRAME_INTERVAL, MAX_FRAME_RATE, MAX_SHED_INTERVAL
from streamact.core.message import Ids
from streamact.tracking.ground.rows import Rows

FIRST_PERIOD = 0.1  # seconds between frames, assumed until a feed has shown its own
ROUNDING = 1e-4  # seconds; an epoch time is rounded more coarsely than a time near zero

_LAST_SECOND = 1e11  # the year 5138, while epoch milliseconds passed it in 1973
_SHORTEST_STEP = 0.9 / MAX_FRAME_RATE
_LATEST = 2.0  # seconds; a frame further behind than this may be on a new clock
_STEPS_FOR_PERIOD = 5
_FRAMES_FOR_A_PATTERN = 3
_FRAMES_FOR_STUCK = 250  # more than a fast camera with whole-second stamps repeats


class Taken(NamedTuple):
    rows: Rows
    patience: float  # how long a track may have gone unseen by this frame
    after_reset: bool
    scene_time: float = math.nan  # that of its scene's foremost camera, as of this frame


class Fault(NamedTuple):
    """Something wrong with a feed's clock that its owner has to mend."""

    label: str
    detail: str
    camera: str = ""  # if it is one of a scene's


class Clock:
    """Follows a feed's time.

    One frame cannot tell a stray time from a reset or a long gap, so a frame in doubt is held
    until the next one shows which it was.
    """

    def __init__(self, occlusion: float, rejected: Counter[str]) -> None:
        self.now = math.nan
        self.period = 0.0  # the usual time between frames, lately
        self.patience = occlusion
        self.thinned = False  # frames are being shed, so a long step is nobody's absence
        self.fault: Fault | None = None  # shown by the last frame offered
        self._occlusion = occlusion
        self._rejected = rejected
        self._steps: deque[float] = deque(maxlen=_STEPS_FOR_PERIOD)
        self._held: Rows | None = None
        self._offered = math.nan
        self._rejected_run = self._short_run = self._long_run = 0

    @property
    def stuck(self) -> bool:
        """Whether frames keep coming and time does not move."""
        return self._rejected_run >= _FRAMES_FOR_STUCK

    def admit(self, rows: Rows, knows_any: Callable[[Ids], bool]) -> list[Taken]:
        """Return the frames to act on: this one, a held one that it bears out, both or neither."""
        self.fault = None
        if cause := self._unusable(rows.t):
            self._reject(cause)
            return []
        taken = self._settle(self._held, rows.t) if self._held else []
        step = rows.t - self.now
        longest_usual = self.patience if self._steps else MAX_FRAME_INTERVAL + ROUNDING
        if step < -max(_LATEST, self.patience) - ROUNDING:
            self._held = rows
        elif step < _SHORTEST_STEP:
            self._reject("late" if step < 0 else "repeated")
        elif (
            step > longest_usual
            and not (taken or self._long_run)
            and _in_doubt(rows, step, knows_any)
        ):
            self._held = rows
        else:
            self._watch_for_long_steps(step > MAX_FRAME_INTERVAL and knows_any(rows.ids), step)
            taken.append(self._take(rows))
        return taken

    def flush(self) -> list[Taken]:
        """Decide on a held frame when no other is coming: a gap is likely, a reset is useless."""
        if self._held is None:
            return []
        believable = self._held.t > self.now and not self._in_other_unit(self._held.t)
        return self._settle(self._held, self._held.t if believable else self.now)

    def _unusable(self, t: float) -> str | None:
        """Name what is wrong with a time, wherever the clock stands."""
        if not math.isfinite(t):
            return "bad_time"
        if abs(t) > _LAST_SECOND:
            unit = "milli" if abs(t) < 1e14 else "micro" if abs(t) < 1e17 else "nano"
            self.fault = Fault("time_unit", f"t={t:.15g} looks like {unit}seconds, not seconds")
            return f"time_in_{unit}seconds"
        step, self._offered = t - self._offered, t
        if step == 0:
            return "repeated"
        if not 0 < step < _SHORTEST_STEP:
            self._short_run = 0
            return None
        self._short_run += 1
        if self._short_run >= _FRAMES_FOR_A_PATTERN or not self._steps:
            detail = f"frames are {step:.2g} s apart: were seconds taken for milliseconds?"
            self.fault = Fault("time_unit", detail)
        return "too_frequent"

    def _settle(self, held: Rows, next_t: float) -> list[Taken]:
        self._held = None
        if held.t < next_t < self.now - ROUNDING:
            return [self._take(held)]
        if held.t > self.now and next_t > (self.now + held.t) / 2:
            self._watch_for_long_steps(held.t - self.now > MAX_FRAME_INTERVAL, held.t - self.now)
            return [self._take(held)]
        if self._in_other_unit(held.t):
            detail = f"t={held.t:.15g} follows t={self.now:.15g}: milliseconds mixed with seconds"
            self.fault = Fault("time_unit", detail)
            self._reject("time_in_milliseconds")
        else:
            self._reject("stray_time")
        return []

    def _in_other_unit(self, t: float) -> bool:
        return any(0 <= t * scale - self.now <= self.patience for scale in (1e-3, 1e3))

    def _watch_for_long_steps(self, is_long: bool, step: float) -> None:
        """Milliseconds counted from zero show only as the same people in frames far apart."""
        self._long_run = self._long_run + 1 if is_long else 0
        if self._long_run >= _FRAMES_FOR_A_PATTERN:
            detail = f"frames are {step:.6g} s apart: is t in milliseconds, not seconds?"
            self.fault = Fault("time_unit", detail)

    def _take(self, rows: Rows) -> Taken:
        step, self.now = round(rows.t - self.now, 5), rows.t  # alike on a clock of any origin
        self._rejected_run = 0
        longest = (MAX_SHED_INTERVAL if self.thinned else MAX_FRAME_INTERVAL) + ROUNDING
        if 0 < step <= longest:
            # However slow the feed, a track survives one missed frame.
            self._steps.append(step)
            median = sorted(self._steps)[(len(self._steps) - 1) // 2]
            self.period = max(median, step) if self.thinned else median
            self.patience = max(self._occlusion, 2.5 * self.period) + ROUNDING
        if step > longest:
            return Taken(rows, min(self.patience, MAX_FRAME_INTERVAL), False)
        return Taken(rows, self.patience, step < 0)

    def _reject(self, cause: str) -> None:
        self._rejected[cause] += 1
        self._rejected_run += 1
        if self.stuck and self.fault is None:
            self.fault = Fault("clock_stuck", f"frames keep coming with unusable times ({cause})")


def _in_doubt(rows: Rows, step: float, knows_any: Callable[[Ids], bool]) -> bool:
    """New people explain a gap. The same people do not, and empty frames should leave none."""
    return knows_any(rows.ids) if len(rows.ids) else step > MAX_FRAME_INTERVAL + ROUNDING
